"""Reads tables that have a cell for each answer: wide, by-worker and matrix layouts."""

import re

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd import names
from pacwire.files.crowd.options import UNASKED, AnswerRows, LabelOptions
from pacwire.files.crowd.worker_columns import find_worker_columns
from pacwire.files.table import Table, number_columns
from pacwire.files.text import fold
from pacwire.files.values import BLANKS

# Counts of votes have row sums whose variance is under this share of their columns' variance.
MAX_VARIANCE_OF_COUNTS = 0.2
FEWEST_ROWS_FOR_VARIANCE = 20  # with fewer rows, the sums must be equal
_SUMMARY = r"(majority|consensus|gold|(ground)?truth|true|final|adjudicated)(label|vote|answer)?"
_OTHER_ROLE = {"task": "worker", "worker": "task"}


def read_wide(table: Table, request: LabelOptions, row_role: str) -> AnswerRows:
    """`row_role` says what each row stands for: "task" or "worker". The columns are the other."""
    column_role = _OTHER_ROLE[row_role]
    shape = f"a row for each {row_role} and a column for each {column_role}"
    request.refuse(shape, column_role, "label", "latest")
    source = table.rows
    table = table.without(request.drop)
    notes = list(table.notes)
    if key := _find_key_column(table, getattr(request, row_role), row_role):
        cells = table.rows.set_index(key)
    else:
        cells = table.rows.set_axis(pd.RangeIndex(1, len(table.rows) + 1).astype("str"))
        notes.append(
            f"The {row_role}s are numbered from 1. If a column names them, give --{row_role}."
        )
    cells = _drop_metadata(cells, column_role, notes)
    _check_not_counts(table.name, cells, request, notes)

    origins = {
        row_role: key or "the row's number",
        column_role: "the column's name",
        "label": "the cell",
    }
    roles = dict.fromkeys(cells, f"a {column_role}'s answers") | {key or "": row_role}
    return AnswerRows(_stack(cells, row_role), shape, origins, source, roles, notes)


def read_matrix(grid: Table, request: LabelOptions) -> AnswerRows:
    """A wide table with no header. A first column of distinct names, if any, names the tasks."""
    shape = "a row for each task, a column for each worker, and no header"
    request.refuse(shape, "task", "worker", "label", "latest")
    table = number_columns(grid)
    rows = table.without(request.drop).rows
    notes = list(table.notes)
    first = rows.columns[0]
    workers = find_worker_columns(rows)
    key = first if workers and first not in workers and rows[first].is_unique else None
    row_numbers = (rows.index - rows.index[0] + 1).astype("str")
    cells = rows.set_index(key) if key else rows.set_axis(row_numbers)
    cells = _drop_metadata(cells, "worker", notes)
    _check_not_counts(table.name, cells, request, notes)

    origins = {
        "task": f"column {key}" if key else "the row's number",
        "worker": "the column's number",
        "label": "the cell",
    }
    roles = dict.fromkeys(cells, "a worker's answers") | {key or "": "task"}
    return AnswerRows(_stack(cells, "task"), shape, origins, table.rows, roles, notes)


def _find_key_column(table: Table, given: str | None, row_role: str) -> str | None:
    """The column that names the rows: the given one, a usual one, or else the first."""
    if given:
        return table.column(given)
    rows = table.rows
    usual_names = names.TASK_OR_ID if row_role == "task" else (*names.WORKER, "")
    if usual := names.find_usual_column(rows, usual_names):
        return usual
    first_holds_answers = set(rows.iloc[:, 0]) <= set(rows.iloc[:, 1:].to_numpy().ravel())
    return None if first_holds_answers else str(rows.columns[0])


def _drop_metadata(cells: pd.DataFrame, column_role: str, notes: list[str]) -> pd.DataFrame:
    """Without the columns that hold no answers, provided that two columns are left."""
    if column_role == "worker":
        candidates = [name for name in cells if not _is_summary(name)]
        kept = find_worker_columns(cells[candidates]) or candidates
    else:
        kept = _find_task_columns(cells)
    if len(kept) < 2 or len(kept) == cells.shape[1]:
        return cells
    notes.append(
        f"Left out {some_of(cells.columns.drop(kept))}, which did not look like a {column_role}'s "
        "answers. To leave out other columns, give --drop."
    )
    return cells[kept]


def _is_summary(column: str) -> bool:
    return re.fullmatch(_SUMMARY, re.sub(r"[\W_]", "", fold(column))) is not None


def _find_task_columns(cells: pd.DataFrame) -> list[str]:
    """All but the columns that describe the workers, whose values vary and occur nowhere else."""
    values = {name: set(map(fold, set(column))) - BLANKS for name, column in cells.items()}
    columns_with = pd.Series([value for own in values.values() for value in own]).value_counts()
    shared = set(columns_with.index[columns_with > 1])
    return [name for name, own in values.items() if len(own) < 2 or own & shared]


def _check_not_counts(
    name: str, cells: pd.DataFrame, request: LabelOptions, notes: list[str]
) -> None:
    if not _are_counts(cells):
        return
    problem = (
        f"The rows of {name} have nearly the same sum, so they look like counts of votes for each "
        "class. Those cannot say who answered what."
    )
    if request.layout is None:
        raise InputError(
            f"{problem} If they are answers, give --layout wide, or matrix if there is no header."
        )
    notes.append(problem)


def _are_counts(cells: pd.DataFrame) -> bool:
    """Workers agree, so their sums vary more than their columns do. Counts' sums hardly vary."""
    whole_numbers = all(
        cell.isdecimal() or not cell for cell in pd.unique(cells.to_numpy().ravel())
    )
    if len(cells) < 3 or not whole_numbers:
        return False
    counts = cells.replace("", "0").map(float)
    allowed = MAX_VARIANCE_OF_COUNTS if len(cells) >= FEWEST_ROWS_FOR_VARIANCE else 1e-9
    sums_hardly_vary = counts.sum(axis=1).var() < allowed * counts.var().sum()
    return bool(sums_hardly_vary and (counts == 0).any(axis=None))


def _stack(cells: pd.DataFrame, row_role: str) -> pd.DataFrame:
    """A row for each cell."""
    named = cells.rename_axis(index=row_role, columns=_OTHER_ROLE[row_role])
    long = named.stack().rename("label").reset_index()
    long.loc[long["label"].str.lower().isin(BLANKS), "label"] = ""
    # An empty cell is no answer at all, and so not a skipped one.
    long["status"] = pd.Series(UNASKED, long.index).where(long["label"] == "", "")
    return long
