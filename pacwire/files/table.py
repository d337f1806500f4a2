"""Reads a file of any supported format as a table of text with named columns."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from pacwire.errors import InputError, count_of, some_of, suggest
from pacwire.files.arrays import Pair
from pacwire.files.cells import NAMES_ROW, IsHeader, as_text, check_size, frame_to_grid
from pacwire.files.delimited import read_delimited
from pacwire.files.headers import find_header, is_number, starts_with_values
from pacwire.files.ml_formats import is_arff, is_libsvm, read_arff, read_libsvm
from pacwire.files.parquet import is_parquet, read_parquet
from pacwire.files.records import JSON_SUFFIXES, is_json, read_json
from pacwire.files.text import (
    AUTO_DETECT,
    TextFormat,
    fold,
    is_total,
    read_text,
    strip_code_fence,
    suffix_of,
)
from pacwire.files.uris import as_path, is_uri, local_copy, without_keys
from pacwire.files.workbooks import WORKBOOK_SUFFIXES, read_workbook

TableSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"


@dataclass(frozen=True, eq=False)
class Table:
    """A table of text.

    Attributes:
        name: The source's name, for messages.
        rows: The cells, without surrounding spaces. The index is each row's number in the source.
            Only `read_examples` leaves columns of numbers here.
        notes: What the user should know about how the table was read.
        has_header: False if the source has no header, so that the columns are named "1", "2", ...
        repeated_names: The names that the header gave to several different columns.
    """

    name: str
    rows: pd.DataFrame
    notes: tuple[str, ...] = ()
    has_header: bool = True
    repeated_names: tuple[str, ...] = ()

    def column(self, wanted: str, families: Sequence[str] = ()) -> str:
        """The column's name as the table spells it. `families`, like "Input.*", are tried first."""
        names = [*(family.replace("*", wanted) for family in families if "*" in family), wanted]
        for name in names:
            if name in self.rows:
                return name
            for column in self.rows:
                if fold(column) == fold(name):
                    return str(column)
        advice = suggest(wanted, self.rows)
        if not self.has_header:
            advice = (
                "It seems to have no header, so give a column's number, from "
                f"{self.rows.columns[0]} to {self.rows.columns[-1]}, or add a row of names."
            )
        raise InputError(f"{self.name} has no column {wanted!r}. {advice}")

    def without(self, columns: Sequence[str]) -> "Table":
        return replace(self, rows=self.rows.drop(columns=list(map(self.column, columns))))

    def with_note(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def require_unambiguous(self, columns: Sequence[str]) -> None:
        """Raise if the header gave one of these names to several different columns."""
        for name in self.repeated_names:
            twin_is_wanted_too = f"{name}.1" in columns
            if fold(name) in map(fold, columns) and not twin_is_wanted_too:
                raise InputError(
                    f"{self.name} has two columns named {name!r}, with different values. Rename "
                    "the one that should not be used."
                )

    def is_numeric(self, column: str) -> bool:
        return bool(self.rows[column].dtype.kind in "iuf")

    def text(self, column: str) -> pd.Series:
        """The column as text, even if it was kept as numbers."""
        return as_text(self.rows[[column]])[0] if self.is_numeric(column) else self.rows[column]

    def place(self, column: str, value: str | float) -> str:
        """Where a value first appears, for a message."""
        return f"{self.name}, row {self._first_row_with(column, value)}, column {column!r}"

    def _first_row_with(self, column: str, value: str | float) -> str:
        cells = self.text(column) if isinstance(value, str) else self.rows[column]
        return str((cells == value).idxmax())

    def digest(self) -> str:
        """A hash of the names and the cells, which does not depend on the file's format."""
        hashed = pd.util.hash_pandas_object(self.rows, index=False).to_numpy().tobytes()
        return hashlib.sha256(repr(list(self.rows)).encode() + hashed).hexdigest()


def read_table(
    source: TableSource,
    expected: Sequence[str] = (),
    text_format: TextFormat = AUTO_DETECT,
    name: str | None = None,
) -> Table:
    """Read a file, a URI or a DataFrame, which messages call `name` if that is given.

    The names of `expected` columns help to find the header.
    """
    # A number may be a column's position, and any row of values may hold it.
    wanted = {fold(column) for column in expected if not column.isdecimal()}

    def is_header(row: Sequence[str]) -> bool:
        return bool(wanted) and wanted <= set(map(fold, row))

    grid = read_grid(source, is_header, text_format, name)
    top = find_header(grid.rows, is_header)
    from_top = replace(grid, rows=grid.rows.iloc[top:])
    first_row = from_top.rows.iloc[0]
    named_by_number = bool(expected) and not wanted
    if starts_with_values(from_top.rows, by_majority=named_by_number):
        if not is_header(first_row):
            return _drop_totals(number_columns(from_top)).with_note(
                f"{grid.name} seems to have no header, so its columns are numbered from 1. If row "
                f"{first_row.name} is a header, change a name in it to a word."
            )
        if any(map(is_number, first_row)):
            grid = grid.with_note(
                f"Read row {first_row.name} of {grid.name} as the header, although it looks like "
                "a row of values. If the file has no header, name columns by number, from 1."
            )
    table = with_header(grid, top)
    table.require_unambiguous(expected)
    return table


def read_grid(
    source: TableSource,
    is_header: IsHeader,
    text_format: TextFormat = AUTO_DETECT,
    name: str | None = None,
) -> Table:
    """All of the source's cells, in columns numbered from 0, without empty rows or columns."""
    name = name or name_of(source)
    notes: list[str] = []
    if isinstance(source, pd.DataFrame):
        check_size(name, source.size)
        grid = frame_to_grid(source)
    else:
        with local_copy(source) as path:
            grid = _read_cells(path, is_header, text_format, notes)
        if is_uri(source):
            notes = [note.replace(str(path), name) for note in notes]
    grid = grid.fillna("").apply(lambda column: column.str.strip())
    filled = grid != ""
    if not filled.any(axis=None):
        raise InputError(f"{name} is empty.")
    if not filled.all(axis=None):
        grid = grid.loc[filled.any(axis=1), filled.any()]
    return Table(name, grid, tuple(notes))


def _read_cells(
    path: Path, is_header: IsHeader, text_format: TextFormat, notes: list[str]
) -> pd.DataFrame:
    """Binary formats are known by the file's name, and text formats by how the text starts."""
    if is_parquet(path):
        return frame_to_grid(read_parquet(path))
    if suffix_of(path) in WORKBOOK_SUFFIXES:
        return read_workbook(path, is_header, notes)
    text = strip_code_fence(read_text(path, text_format.encoding, notes))
    if suffix_of(path) in JSON_SUFFIXES or is_json(text):
        return frame_to_grid(read_json(path, text, is_header))
    if is_arff(text):
        return frame_to_grid(read_arff(path, text))
    if text_format.separator is None and is_libsvm(text):
        return frame_to_grid(read_libsvm(path, text, notes))
    return read_delimited(path, text, text_format.delimiter, notes)


def name_of(source: TableSource) -> str:
    if isinstance(source, Pair):
        return "(x, y)"
    return "the DataFrame" if isinstance(source, pd.DataFrame) else without_keys(os.fspath(source))


def require_applicable(text_format: TextFormat, source: TableSource) -> None:
    """Raise if the user gave an encoding or a separator that this source cannot have."""
    path = None if isinstance(source, pd.DataFrame | Pair) else as_path(source)
    if path is None or is_parquet(path) or suffix_of(path) in WORKBOOK_SUFFIXES:
        text_format.refuse(name_of(source), "not a text file")
    elif suffix_of(path) in JSON_SUFFIXES:
        text_format.refuse(name_of(source), "JSON", is_text=True)


def number_columns(grid: Table) -> Table:
    """The grid as a table with no header, whose columns are named "1", "2", and so on."""
    rows = grid.rows[grid.rows.index != NAMES_ROW]
    names = [str(position + 1) for position in rows]
    return Table(grid.name, rows.set_axis(names, axis=1), grid.notes, has_header=False)


def with_header(grid: Table, header: int) -> Table:
    """The rows below position `header`, in columns named by that row."""
    names = grid.rows.iloc[header]
    body = grid.rows.iloc[header + 1 :]
    notes = list(grid.notes)
    named = names != ""
    after_last_name = ~named[::-1].cummax()[::-1]
    overflows = (body.loc[:, after_last_name] != "").any(axis=1)
    if overflows.any():
        raise InputError(
            f"{grid.name}, row {overflows.idxmax()}: more values than the header has names. "
            "Is a name missing, or a separator inside a value unquoted?"
        )
    if unnamed := int((body.loc[:, ~named] != "").any().sum()):
        notes.append(f"Left out {count_of(unnamed, 'column')} with no name.")
    repeats_header = (body == names).all(axis=1)
    if repeats_header.any():
        notes.append(f"Skipped {count_of(repeats_header.sum(), 'repeat')} of the header.")
        body = body[~repeats_header]
    rows = body.loc[:, named].set_axis(names[named].tolist(), axis=1)
    if rows.empty:
        raise InputError(f"{grid.name} has a header and no rows.")
    table = Table(grid.name, rows, tuple(notes))
    table = _make_names_unique(table) if rows.columns.has_duplicates else table
    return _drop_totals(table) if len(rows) > 1 else table


def _drop_totals(table: Table) -> Table:
    """Without a last row that says "Total", and otherwise holds only numbers."""
    last = table.rows.iloc[-1]
    filled = last[last != ""]
    is_totals = (
        len(filled) > 1 and is_total(filled.iloc[0]) and all(map(is_number, filled.iloc[1:]))
    )
    if not is_totals or (table.rows[filled.index[0]] == filled.iloc[0]).sum() > 1:
        return table
    table = replace(table, rows=table.rows.iloc[:-1])
    return table.with_note(f"Skipped row {last.name} of {table.name}, which holds totals.")


def _make_names_unique(table: Table) -> Table:
    """Drop a column that copies another of its name. Rename the others as pandas does: x, x.1."""
    columns: dict[str, pd.Series] = {}
    copies = []
    renamed = {}
    for name, column in table.rows.items():
        if name not in columns:
            columns[name] = column
        elif column.equals(columns[name]):
            copies.append(name)
        else:
            numbered = (f"{name}.{number}" for number in count(1))
            new_name = next(n for n in numbered if n not in columns and n not in table.rows)
            columns[new_name] = column
            renamed[new_name] = name
    table = replace(table, rows=pd.DataFrame(columns), repeated_names=tuple(renamed.values()))
    if copies:
        table = table.with_note(f"Left out a second, identical column named {some_of(copies)}.")
    if renamed:
        table = table.with_note(
            f"{table.name} repeats a column's name, so the later ones were named "
            f"{some_of(renamed)}."
        )
    return table
