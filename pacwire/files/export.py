"""Tables as plain data, and as CSV that a spreadsheet will not run."""

import os
import re
from typing import TYPE_CHECKING, Any

from pacwire.files.writing import write_new

if TYPE_CHECKING:
    import pandas as pd


# Apostrophes before a formula earn one more, so that reading can always take one away.
_FORMULA = r"^(?![+-]?\d+(?:\.\d+)?$|[+-]$)(?='*(?:\s*[=+\-@]|[\t\r]))"
_GUARDED = r"'+(?:\s*[=+\-@]|[\t\r])"
_HARMLESS = r"'[+-](?:\d+(?:\.\d+)?)?"


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as plain data, with None for a missing value."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    write_new({path: as_csv(frame)})


def as_csv(frame: "pd.DataFrame") -> bytes:
    """Text that would start a formula gets a leading apostrophe. Plain numbers are left alone."""
    safe = frame.replace(_FORMULA, "'", regex=True)
    safe.columns = frame.columns.astype(object).to_series().replace(_FORMULA, "'", regex=True)
    text = str(safe.to_csv(index=False, lineterminator="\n"))
    if "\r" in text:  # a cell is quoted only for the characters that end a line
        text = safe.to_csv(index=False, lineterminator="\r\n")
    return text.encode()


def unescaped(column: "pd.Series") -> "pd.Series":
    """Without the apostrophes that `as_csv` would have added."""
    return column.mask(
        column.str.match(_GUARDED) & ~column.str.fullmatch(_HARMLESS), column.str.slice(1)
    )


def unescaped_cell(cell: str) -> str:
    return cell[1:] if re.match(_GUARDED, cell) and not re.fullmatch(_HARMLESS, cell) else cell
