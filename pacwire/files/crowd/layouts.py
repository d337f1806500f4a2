"""Reads one label file by its layout, and checks that tasks and workers are not exchanged."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pacwire.errors import InputError, count_of
from pacwire.files.crowd import names
from pacwire.files.crowd.agreement import agreement_within
from pacwire.files.crowd.detection import detect_layout, is_label_header
from pacwire.files.crowd.exports import refuse_if_unreadable
from pacwire.files.crowd.long import read_long
from pacwire.files.crowd.matrices import read_matrix, read_wide
from pacwire.files.crowd.options import ROLES, AnswerRows, LabelOptions, Layout
from pacwire.files.headers import find_header
from pacwire.files.records import KEYED_TWICE
from pacwire.files.table import (
    Table,
    TableSource,
    number_columns,
    read_grid,
    require_applicable,
    with_header,
)

# One direction agrees clearly better if its agreement is this high, and twice the other's.
MIN_CLEAR_AGREEMENT = 0.1
FEWEST_TASKS_TO_EXCHANGE = 6  # with fewer, agreement is mostly luck

Options = dict[str, Any]


def read_rows(source: TableSource, request: LabelOptions, file_worker: str | None) -> AnswerRows:
    """`file_worker` is who gave the answers, if this turns out to be one worker's file."""
    is_header = partial(is_label_header, request=request)
    require_applicable(request.text_format, source)
    grid = read_grid(source, is_header, request.text_format)
    top = find_header(grid.rows, is_header)
    header = list(grid.rows.iloc[top])
    try:
        from_top = replace(grid, rows=grid.rows.iloc[top:])
        layout = request.layout or detect_layout(from_top, request, file_worker is not None)
        rows = _read_as(layout, grid, top, request, file_worker)
    except InputError:
        refuse_if_unreadable(grid.name, header)
        raise

    ways = _ways_round(layout, header, request)
    if ways is None:
        return rows

    def read_with(options: Options) -> AnswerRows:
        other = options.get("layout", layout)
        return _read_as(other, grid, top, replace(request, **options), file_worker)

    return _check_way_round(rows, *ways, read_with)


def _check_way_round(
    rows: AnswerRows,
    as_read: Options,
    exchanged: Options,
    read_with: Callable[[Options], AnswerRows],
) -> AnswerRows:
    """With more workers than tasks, the file may be transposed. Agreement usually shows it."""
    tasks, workers = (rows.table[role].nunique() for role in ("task", "worker"))
    if workers <= tasks:
        return rows
    better = _role_that_agrees_better(rows)
    if better == "worker" and exchanged and workers >= FEWEST_TASKS_TO_EXCHANGE:
        rows = read_with(exchanged)
        note = (
            "Exchanged tasks and workers: read the usual way round, the file has more workers "
            f"than tasks, and they do not agree. If that is right, give {_as_flags(as_read)}."
        )
    elif better != "task":
        advice = f"give {_as_flags(exchanged)}" if exchanged else "transpose the file"
        note = (
            f"Read {count_of(workers, 'worker')} and only {count_of(tasks, 'task')}. If they are "
            f"the other way round, {advice}."
        )
    else:
        return rows
    return replace(rows, notes=[*rows.notes, note])


def _read_as(
    layout: Layout, grid: Table, top: int, request: LabelOptions, file_worker: str | None
) -> AnswerRows:
    """`top` is the position of the first row below any title."""
    if layout == "matrix":
        return read_matrix(_without_title(grid, top), request)
    if layout == "headerless":
        return _read_headerless(replace(grid, rows=grid.rows.iloc[top:]), request)
    if layout in ("wide", "by-worker"):
        return _read_wide(grid, top, request, row_role="task" if layout == "wide" else "worker")
    if layout == "per-worker":
        request.refuse("one worker's answers", "worker")
    return read_long(with_header(grid, top), request, file_worker)


def _without_title(grid: Table, top: int) -> Table:
    """A matrix's first rows may be short for lack of answers. A title holds no answer at all."""
    holds_answer = grid.rows.iloc[:top].isin(set(grid.rows.iloc[top:].to_numpy().ravel()) - {""})
    start = next((i for i, found in enumerate(holds_answer.any(axis=1)) if found), top)
    return replace(grid, rows=grid.rows.iloc[start:])


def _read_wide(grid: Table, top: int, request: LabelOptions, row_role: str) -> AnswerRows:
    header = grid.rows.iloc[top]
    if tuple(header) == KEYED_TWICE:  # JSON, whose outer keys stand for the rows
        task, worker = KEYED_TWICE[:2] if row_role == "task" else KEYED_TWICE[1::-1]
        rows = read_long(with_header(grid, top), replace(request, task=task, worker=worker), None)
        return replace(rows, format=f"JSON keyed by {row_role}")
    repeated = header[(header != "") & header.duplicated()]
    if len(repeated) and (grid.rows.iloc[top + 1 :] == repeated.iloc[0]).any(axis=None):
        raise InputError(
            f"{grid.name} has two columns named {repeated.iloc[0]!r}, which is also an answer. If "
            "it has no header, give --layout matrix."
        )
    rows = grid.rows.copy()
    rows.iloc[top, 0] = header.iloc[0] or row_role  # the corner is often left blank
    return read_wide(with_header(replace(grid, rows=rows), top), request, row_role)


def _read_headerless(grid: Table, request: LabelOptions) -> AnswerRows:
    table = number_columns(grid)
    given = {role: name for role in ROLES if (name := getattr(request, role))}
    if not all(name.isdecimal() for name in given.values()):
        raise InputError("With no header, --task, --worker and --label are column numbers, from 1.")
    columns = table.without(request.drop).rows.columns
    free_roles = [role for role in ROLES if role not in given]
    free_columns = [each for each in columns if each not in (*given.values(), request.latest)]
    if free_roles and len(free_columns) != len(free_roles):
        raise InputError(
            f"{grid.name} has {len(columns)} columns, not task, worker and label. Give their "
            "numbers with --task, --worker and --label."
        )
    found = dict(zip(free_roles, free_columns, strict=False)) | given
    numbered = replace(request, task=found["task"], worker=found["worker"], label=found["label"])
    rows = read_long(table, numbered, None)
    origins = {role: f"column {found[role]}" for role in ROLES}
    return replace(rows, format=f"{rows.format}, with no header", origins=origins)


def _ways_round(
    layout: Layout, header: Sequence[str], request: LabelOptions
) -> tuple[Options, Options] | None:
    """The options for this reading, and for the one with tasks and workers exchanged.

    None if the user or the header has said which is which.
    """
    if request.named_columns:
        return None
    if layout == "headerless" and not request.drop and len(header) == len(ROLES):
        return {"task": "1", "worker": "2"}, {"task": "2", "worker": "1"}
    if request.layout:
        return None
    is_unnamed_wide = layout == "wide" and not names.find_usual_column(header, names.TASK)
    if is_unnamed_wide or tuple(header) == KEYED_TWICE:
        return {"layout": "wide"}, {"layout": "by-worker"}
    return ({"layout": "matrix"}, {}) if layout == "matrix" else None


def _role_that_agrees_better(rows: AnswerRows) -> str | None:
    """Answers to one task should be more alike than answers from one worker. None if unclear."""
    votes = rows.table[rows.table["label"] != ""]
    by_task = agreement_within(votes["task"], votes["label"])
    by_worker = agreement_within(votes["worker"], votes["label"])
    if by_task >= max(MIN_CLEAR_AGREEMENT, 2 * by_worker):
        return "task"
    return "worker" if by_worker >= max(MIN_CLEAR_AGREEMENT, 2 * by_task) else None


def _as_flags(options: Options) -> str:
    return " ".join(f"--{name} {value}" for name, value in options.items())
