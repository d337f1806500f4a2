"""Writing CSV that a spreadsheet will not run."""

import os
from pathlib import Path

import pandas as pd

from pacwire.errors import InputError

_FORMULA = r"^(?![+-]?\d+(?:\.\d+)?$)(?=\s*[=+\-@]|[\t\r])"


def write_csv(frame: pd.DataFrame, path: str | os.PathLike[str]) -> None:
    """Text that would start a formula gets a leading apostrophe. Plain numbers are left alone."""
    safe = frame.replace(_FORMULA, "'", regex=True)
    safe.columns = pd.Series(frame.columns, dtype=object).replace(_FORMULA, "'", regex=True)
    try:
        safe.to_csv(path, index=False)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from None


def require_new(path: str | os.PathLike[str]) -> None:
    """Check before any work is spent that `path` can be written, and would replace nothing."""
    try:
        Path(path).touch(exist_ok=False)
        Path(path).unlink()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
