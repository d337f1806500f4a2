"""Values as they are typed on the command line."""

import re
import tomllib
from typing import Any


def parse_value(text: str) -> Any:
    """A TOML value. A bare word is a string, and .05 is a number."""
    try:
        return tomllib.loads("value = " + re.sub(r"(^|[\[, ])(?=\.\d)", r"\g<1>0", text))["value"]
    except tomllib.TOMLDecodeError:
        return text


def parse_values(text: str) -> list[Any]:
    """Read the values as a TOML list, so that they may be lists too, or else as bare words."""
    if isinstance(values := parse_value(f"[{text}]"), list):
        return values
    return [parse_value(word.strip()) for word in text.split(",")]
