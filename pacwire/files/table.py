"""A table of text with named columns, found below any title and among any empty rows."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files import cells, records
from pacwire.files.text import AS_USUAL, Saved, fold, read_text, suffix_of

TableSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"
PARQUET = (".parquet", ".pq")
_WORKBOOK = (".xlsx", ".xlsm")


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` holds stripped text, and its index is each row's number in the source."""

    name: str
    rows: pd.DataFrame
    notes: tuple[str, ...] = ()

    def column(self, wanted: str, families: Sequence[str] = ()) -> str:
        """The column's name as the table spells it. `families`, like "Input.*", are tried first."""
        names = [*(family.replace("*", wanted) for family in families if "*" in family), wanted]
        for name in names:
            if name in self.rows:
                return name
            for column in self.rows:
                if fold(column) == fold(name):
                    return str(column)
        raise InputError(f"{self.name} has no column {wanted!r}. {suggest(wanted, self.rows)}")

    def without(self, columns: Sequence[str]) -> "Table":
        return replace(self, rows=self.rows.drop(columns=list(map(self.column, columns))))

    def place(self, column: str, value: str) -> str:
        """Where a value first appears, for a message."""
        row = (self.rows[column] == value).idxmax()
        return f"{self.name}, row {row}, column {column!r}"

    def digest(self) -> str:
        hashed = pd.util.hash_pandas_object(self.rows, index=False).to_numpy().tobytes()
        return hashlib.sha256(repr(list(self.rows)).encode() + hashed).hexdigest()


def read_table(source: TableSource, expected: Sequence[str] = (), saved: Saved = AS_USUAL) -> Table:
    """Read CSV, JSON, Parquet, xlsx or a DataFrame. `expected` columns help to find the header."""
    wanted = set(map(fold, expected))

    def is_header(row: Sequence[str]) -> bool:
        return bool(wanted) and wanted <= set(map(fold, row))

    grid = read_grid(source, is_header, saved)
    return with_header(grid, find_header(grid.rows, is_header))


def read_grid(source: TableSource, is_header: cells.IsHeader, saved: Saved = AS_USUAL) -> Table:
    """The source's cells, in numbered columns, without empty rows or columns."""
    name = name_of(source)
    notes: list[str] = []
    if isinstance(source, pd.DataFrame):
        cells.check_size(name, source.size)
        grid = cells.from_frame(source)
    elif (suffix := suffix_of(path := Path(source))) in PARQUET:
        grid = cells.parquet(path)
    elif suffix in _WORKBOOK:
        grid = cells.workbook(path, is_header, notes)
    elif suffix in records.SUFFIXES:
        grid = cells.from_json(path, read_text(path, saved.encoding, notes), is_header)
    else:
        text = read_text(path, saved.encoding, notes)
        grid = cells.delimited(path, text, saved.delimiter, is_header)
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = grid != ""
    if not filled.any(axis=None):
        raise InputError(f"{name} is empty.")
    return Table(name, grid.loc[filled.any(axis=1), filled.any()], tuple(notes))


def name_of(source: TableSource) -> str:
    return "the DataFrame" if isinstance(source, pd.DataFrame) else os.fspath(source)


def require_applicable(saved: Saved, source: TableSource) -> None:
    if isinstance(source, pd.DataFrame) or suffix_of(Path(source)) in PARQUET + _WORKBOOK:
        saved.refuse(name_of(source), "not a text file")
    elif suffix_of(Path(source)) in records.SUFFIXES:
        saved.refuse(name_of(source), "JSON", is_text=True)


def find_header(grid: pd.DataFrame, is_header: cells.IsHeader) -> int:
    """The first row with the expected names, or else the first that is too full to be a title."""
    top = grid.head(cells.ROWS_INSPECTED).to_numpy()
    filled = (top != "").sum(axis=1)
    fullish = int((2 * filled > filled.max()).argmax())
    return next((i for i, row in enumerate(top) if is_header(row)), fullish)


def with_header(grid: Table, header: int) -> Table:
    name = grid.name
    names = grid.rows.iloc[header]
    body = grid.rows.iloc[header + 1 :]
    notes = list(grid.notes)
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
