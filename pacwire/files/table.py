"""A table of text with named columns, found below any title and among any empty rows."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files import cells
from pacwire.files.text import fold

TableSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` holds stripped text, and its index is each row's number in the source."""

    name: str
    rows: pd.DataFrame
    notes: tuple[str, ...] = ()

    def column(self, wanted: str) -> str:
        """The column's name as the table spells it."""
        if wanted in self.rows:
            return wanted
        for name in self.rows:
            if fold(name) == fold(wanted):
                return str(name)
        raise InputError(f"{self.name} has no column {wanted!r}. {suggest(wanted, self.rows)}")

    def place(self, column: str, value: str) -> str:
        """Where a value first appears, for a message."""
        row = (self.rows[column] == value).idxmax()
        return f"{self.name}, row {row}, column {column!r}"

    def digest(self) -> str:
        hashed = pd.util.hash_pandas_object(self.rows, index=False).to_numpy().tobytes()
        return hashlib.sha256(repr(list(self.rows)).encode() + hashed).hexdigest()


def read_table(source: TableSource, expected: Sequence[str] = ()) -> Table:
    """Read CSV, TSV, Parquet, xlsx or a DataFrame. `expected` columns help to find the header."""
    wanted = set(map(fold, expected))

    def is_header(row: Sequence[str]) -> bool:
        return bool(wanted) and wanted <= set(map(fold, row))

    name, grid = read_grid(source, is_header)
    return with_header(name, grid, find_header(grid, is_header))


def read_grid(source: TableSource, is_header: cells.IsHeader) -> tuple[str, pd.DataFrame]:
    """The source's name, and its cells without empty rows or columns."""
    if isinstance(source, pd.DataFrame):
        name = "the DataFrame"
        cells.check_size(name, source.size)
        grid = cells.from_frame(source)
    else:
        name = os.fspath(source)
        suffix = Path(source).suffix.lower()
        if suffix in (".parquet", ".pq"):
            grid = cells.parquet(Path(source))
        elif suffix in (".xlsx", ".xlsm"):
            grid = cells.workbook(Path(source), is_header)
        else:
            grid = cells.delimited(Path(source), is_header)
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = grid != ""
    if not filled.any(axis=None):
        raise InputError(f"{name} is empty.")
    return name, grid.loc[filled.any(axis=1), filled.any()]


def find_header(grid: pd.DataFrame, is_header: cells.IsHeader) -> int:
    """The first row with the expected names, or else the first that is too full to be a title."""
    top = grid.head(cells.ROWS_INSPECTED).to_numpy()
    filled = (top != "").sum(axis=1)
    fullish = int((2 * filled > filled.max()).argmax())
    return next((i for i, row in enumerate(top) if is_header(row)), fullish)


def with_header(name: str, grid: pd.DataFrame, header: int) -> Table:
    names = grid.iloc[header]
    body = grid.iloc[header + 1 :]
    notes = []
    named = names != ""
    if (repeated := names[named & names.duplicated()]).size:
        raise InputError(f"{name} has two columns named {repeated.iloc[0]!r}.")
    beyond = body.loc[:, ~named[::-1].cummax()[::-1]] != ""
    if beyond.any(axis=None):
        raise InputError(
            f"{name}, row {beyond.any(axis=1).idxmax()}: more values than the header has names. "
            "Is a name missing, or a separator inside a value unquoted?"
        )
    if unnamed := int((body.loc[:, ~named] != "").any().sum()):
        notes.append(f"Left out {unnamed:,} column(s) with no name.")
    if (again := (body == names).all(axis=1)).any():
        notes.append(f"Skipped {again.sum():,} row(s) that repeat the header.")
    rows = body.loc[~again, named].set_axis(names[named].tolist(), axis=1)
    if rows.empty:
        raise InputError(f"{name} has a header and no rows.")
    return Table(name, rows, tuple(notes))
