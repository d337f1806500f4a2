"""Tables with a cell for each answer."""

import re

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd import names
from pacwire.files.crowd.request import UNASKED, Request, Rows
from pacwire.files.table import Table
from pacwire.files.text import fold
from pacwire.files.values import BLANKS

_SUMMARY = r"(majority|consensus|gold|(ground)?truth|true|final|adjudicated)(label|vote|answer)?"
_ROW_FOR_EACH = {"task": "worker", "worker": "task"}


def read_wide(table: Table, request: Request, row: str) -> Rows:
    """`row` is "task" or "worker": what each row stands for."""
    column = _ROW_FOR_EACH[row]
    shape = f"a row for each {row} and a column for each {column}"
    request.refuse(shape, column, "label", "latest")
    table = table.without(request.drop)
    rows = table.rows
    key = _key_column(table, getattr(request, row), row)
    numbers = pd.Series(range(1, len(rows) + 1), rows.index).astype("str")
    cells = rows.drop(columns=key or []).set_axis(rows[key] if key else numbers)
    notes = list(table.notes)
    if not key:
        notes.append(f"No column names the {row}s, so they are numbered from 1.")
    if strangers := _strangers(cells) if row == "task" else _strangers(cells, summaries=False):
        notes.append(
            f"Left out {some_of(strangers)}, which did not look like a {column}'s answers. "
            "--drop leaves out others."
        )
        cells = cells.drop(columns=strangers)
    if _are_counts(cells):
        doubt = (
            f"The rows of {table.name} have nearly the same sum, so they look like counts of votes "
            "for each class. Those cannot say who answered what."
        )
        if request.layout is None:
            raise InputError(f"{doubt} If they are answers, give --layout wide.")
        notes.append(doubt)
    if request.layout is None and cells.shape[1] > 2 * len(cells):
        notes.append("Each column was taken as a worker. If a row is one, give --layout by-worker.")
    origins = {row: key or "the row's number", column: "the column's name", "label": "the cell"}
    return Rows(_stacked(cells, row, column), shape, origins, notes)


def read_matrix(grid: Table, request: Request) -> Rows:
    shape = "a row for each task, a column for each worker, and no header"
    request.refuse(shape, "task", "worker", "label", "latest")
    cells = numbered_columns(grid).without(request.drop).rows
    cells = cells.set_axis((cells.index - cells.index[0] + 1).astype("str"))
    origins = {"task": "the row's number", "worker": "the column's number", "label": "the cell"}
    return Rows(_stacked(cells, "task", "worker"), shape, origins, grid.notes)


def numbered_columns(grid: Table) -> Table:
    rows = grid.rows[grid.rows.index > 0]  # row 0 is a DataFrame's own header
    return Table(grid.name, rows.set_axis([str(c + 1) for c in rows], axis=1), grid.notes)


def _key_column(table: Table, given: str | None, row: str) -> str | None:
    rows = table.rows
    if given:
        return table.column(given)
    if usual := names.usual(rows, names.TASK_OR_ID if row == "task" else (*names.WORKER, "")):
        return usual
    answers = set(rows.iloc[:, 1:].to_numpy().ravel())
    return None if set(rows.iloc[:, 0]) <= answers else str(rows.columns[0])


def _strangers(cells: pd.DataFrame, *, summaries: bool = True) -> list[str]:
    """Columns that sum up the others, or whose values no other column has."""
    values = {name: set(map(fold, set(column))) - BLANKS for name, column in cells.items()}
    holders = pd.Series([value for own in values.values() for value in own]).value_counts()
    alone = set(holders.index[holders == 1])
    found = [
        name
        for name, own in values.items()
        if len(own & alone) > 0.9 * len(own)
        or (summaries and re.fullmatch(_SUMMARY, re.sub(r"[\W_]", "", fold(name))))
    ]
    return found if len(values) - len(found) >= 2 else []


def _are_counts(cells: pd.DataFrame) -> bool:
    """Workers agree, so their sums vary more than their columns do. Counts' sums hardly vary."""
    if len(cells) < 3 or not all(v.isdecimal() or not v for v in set(cells.to_numpy().ravel())):
        return False
    counts = cells.replace("", "0").map(float)
    allowed = 0.2 if len(cells) >= 20 else 1e-9
    return bool(
        counts.sum(axis=1).var() < allowed * counts.var().sum() and (counts == 0).any(axis=None)
    )


def _stacked(cells: pd.DataFrame, row: str, column: str) -> pd.DataFrame:
    long = cells.rename_axis(index=row, columns=column).stack().rename("label").reset_index()
    long.loc[long["label"].str.lower().isin(BLANKS), "label"] = ""
    # An empty cell is no answer at all, and so not a skipped one.
    long["status"] = pd.Series(UNASKED, long.index).where(long["label"] == "", "")
    return long
