"""Reading a TOML file that a user wrote."""

import tomllib
from pathlib import Path
from typing import Any

from pacwire.errors import InputError
from pacwire.files.text import read_text


def read_toml(name: str, kind: str) -> dict[str, Any]:
    """The file's contents. `kind`, such as "a TOML schema", is what an error says it is not."""
    try:
        return tomllib.loads(read_text(Path(name)))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{name} is not {kind}: {error}.") from None
