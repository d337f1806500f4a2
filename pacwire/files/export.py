"""Writing files for users, and CSV that a spreadsheet will not run."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pacwire.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^(?![+-]?\d+(?:\.\d+)?$)(?=\s*[=+\-@]|[\t\r])"


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as plain data, with None for a missing value."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    with writing(path):
        Path(path).write_bytes(as_csv(frame))


def as_csv(frame: "pd.DataFrame") -> bytes:
    """Text that would start a formula gets a leading apostrophe. Plain numbers are left alone."""
    safe = frame.replace(_FORMULA, "'", regex=True)
    safe.columns = frame.columns.astype(object).to_series().replace(_FORMULA, "'", regex=True)
    return str(safe.to_csv(index=False)).encode()


@contextmanager
def writing(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def require_new_folder(folder: str | os.PathLike[str], names: Iterable[str]) -> None:
    with writing(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        require_new(Path(folder) / name)


def require_new_csv(path: str | os.PathLike[str]) -> None:
    if Path(path).suffix.lower() in (".gml", ".graphml", ".json", ".parquet", ".xls", ".xlsx"):
        raise InputError(f"{path} would hold CSV, so name it .csv.")
    require_new(path)


def require_new(path: str | os.PathLike[str]) -> None:
    """Check before any work is spent that `path` can be written, and would replace nothing."""
    try:
        Path(path).touch(exist_ok=False)
        Path(path).unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
