"""Tables as plain data, and as CSV that a spreadsheet will not run."""

import os
import re
from typing import TYPE_CHECKING, Any

from pacwire.files.writing import write_new

if TYPE_CHECKING:
    import pandas as pd


# Text that a spreadsheet would run. If it already starts with apostrophes it still gets one more,
# so that reading can always take one away.
_NEEDS_ESCAPE = r"^(?![+-]?\d+(?:\.\d+)?$|[+-]$)(?='*(?:\s*[=+\-@]|[\t\r]))"
_ESCAPED = r"'+(?:\s*[=+\-@]|[\t\r])"
# A sign or a plain number needs no escape, so an apostrophe before one is the user's own.
_NOT_OUR_ESCAPE = r"'[+-](?:\d+(?:\.\d+)?)?"
_FORMULA = r"[=+\-@]"
_SIGNED_NUMBER = r"[+-](?:\d+(?:\.\d+)?(?:e[+-]\d+)?|inf)?"


def records(table: "pd.DataFrame") -> list[dict[str, Any]]:
    """Rows as plain data, with None for a missing value."""
    return list(table.astype(object).where(table.notna(), None).to_dict("records"))


def write_csv(frame: "pd.DataFrame", path: str | os.PathLike[str]) -> None:
    """Write a new CSV file. An existing file is never replaced."""
    write_new({path: as_csv(frame)})


def as_csv(frame: "pd.DataFrame") -> bytes:
    """Text that would start a formula gets a leading apostrophe. Plain numbers are left alone."""
    safe = frame.replace(_NEEDS_ESCAPE, "'", regex=True)
    names = frame.columns.astype(object).to_series()
    safe.columns = names.replace(_NEEDS_ESCAPE, "'", regex=True)
    text = str(safe.to_csv(index=False, lineterminator="\n"))
    if "\r" in text:  # a cell is quoted only for the characters that end a line
        text = safe.to_csv(index=False, lineterminator="\r\n")
    return text.encode()


def is_escaped_column(column: "pd.Series") -> bool:
    """Whether the column has escapes that `as_csv` could have written.

    It never leaves a formula bare. So beside `=a`, the apostrophe of `'=a` is part of the value.
    """
    if not column.str.match(_ESCAPED).any():
        return False
    return not (column.str.match(_FORMULA) & ~column.str.fullmatch(_SIGNED_NUMBER)).any()


def unescape_column(column: "pd.Series") -> "pd.Series":
    """The column without the apostrophes that `as_csv` added."""
    is_escaped = column.str.match(_ESCAPED) & ~column.str.fullmatch(_NOT_OUR_ESCAPE)
    return column.mask(is_escaped, column.str.slice(1))


def is_escaped_text(text: str) -> bool:
    """As `is_escaped_column`, for a whole file of delimited text."""
    if "'" not in text:
        return False
    formulas = re.finditer(rf"(?<![^\s,;|\"]){_FORMULA}[^\s,;|\"]*", text)
    return all(re.fullmatch(_SIGNED_NUMBER, formula[0]) for formula in formulas)


def unescape_cell(cell: str) -> str:
    is_escaped = re.match(_ESCAPED, cell) and not re.fullmatch(_NOT_OUR_ESCAPE, cell)
    return cell[1:] if is_escaped else cell
