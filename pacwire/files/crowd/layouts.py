"""Telling a label file's layout, and reading it by that."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd import names
from pacwire.files.crowd.exports import PLAIN, export_of
from pacwire.files.crowd.long import read_long
from pacwire.files.crowd.matrices import numbered_columns, read_matrix, read_wide
from pacwire.files.crowd.names import usual
from pacwire.files.crowd.request import ROLES, Layout, Request, Rows
from pacwire.files.table import (
    Table,
    TableSource,
    find_header,
    read_grid,
    require_applicable,
    with_header,
)
from pacwire.files.text import fold


def read_rows(source: TableSource, request: Request, file_worker: str | None) -> Rows:
    """`file_worker` is who gave the answers, if this turns out to be one worker's file."""

    def is_header(row: Sequence[str]) -> bool:
        roles = sum(
            bool(usual(row, each)) for each in (names.TASK_OR_ID, names.WORKER, names.LABEL)
        )
        named = {fold(name) for name in request.named if not name.isdecimal()} & set(map(fold, row))
        return roles + len(named) >= 2 or export_of(row) is not PLAIN

    require_applicable(request.saved, source)
    grid = read_grid(source, is_header, request.saved)
    if request.layout == "matrix":
        return read_matrix(grid, request)
    top = find_header(grid.rows, is_header)
    below = replace(grid, rows=grid.rows.iloc[top:])
    known = is_header(below.rows.iloc[0])
    layout = request.layout or _layout(below, request, known, file_worker is not None)
    if layout == "headerless":
        return _headerless(below, request)
    if layout not in ("wide", "by-worker"):
        if layout == "per-worker":
            request.refuse("one worker's answers", "worker")
        return read_long(with_header(grid, top), request, file_worker)
    row = "task" if layout == "wide" else "worker"
    grid.rows.iloc[top, 0] = grid.rows.iloc[top, 0] or row
    if (header := grid.rows.iloc[top])[header != ""].duplicated().any():
        raise InputError(
            f"{grid.name} has two columns named {header[header.duplicated()].iloc[0]!r}. If it has "
            "no header, give --layout matrix."
        )
    return read_wide(with_header(grid, top), request, row)


def _layout(grid: Table, request: Request, known_header: bool, one_of_many: bool) -> Layout:
    first = grid.rows.iloc[0]
    body = grid.rows.iloc[1:]
    by_number = all(name.isdecimal() for name in request.named)
    if by_number and not set(request.named) <= set(first):
        return "headerless"
    is_long = usual(first, names.WORKER) or (one_of_many and usual(first, names.LABEL))
    if (
        request.worker
        or request.label
        or (known_header and is_long)
        or export_of(first) is not PLAIN
    ):
        return "long"
    recurs = (body == first).any()
    if len(first) == 3 and not known_header and (recurs.iloc[[0, 2]].any() or body.empty):
        return "headerless"
    # In a wide matrix every worker's column draws on the same classes.
    values = [set(column) - {""} for _, column in body.iloc[:, 1:].items()]
    holders = pd.Series([value for own in values for value in own], dtype="str").value_counts()
    common = set(holders.index[holders > 1])
    alike = sum(2 * len(own & common) > len(own) for own in values)
    if alike >= 2 and (2 * alike > len(values) or holders[holders > 1].sum() > holders.sum() / 2):
        return "wide"
    raise InputError(
        f"{grid.name}: cannot tell which of {some_of(first)} holds the task, the worker and the "
        "label. Name them with --task, --worker and --label, give --layout headerless, wide or "
        "matrix, or name a file for each worker."
    )


def _headerless(grid: Table, request: Request) -> Rows:
    table = numbered_columns(grid).without(request.drop)
    given = {role: name for role in ROLES if (name := getattr(request, role))}
    if not all(name.isdecimal() for name in given.values()):
        raise InputError("With no header, --task, --worker and --label are column numbers, from 1.")
    rest = [column for column in table.rows if column not in (*given.values(), request.latest)]
    if len(given) < 3 and len(rest) != 3 - len(given):
        raise InputError(
            f"{grid.name} has {table.rows.shape[1]} columns, not task, worker and label. Give "
            "their numbers with --task, --worker and --label."
        )
    columns = dict(zip((role for role in ROLES if role not in given), rest, strict=False)) | given
    numbered = replace(
        request, task=columns["task"], worker=columns["worker"], label=columns["label"], drop=()
    )
    rows = read_long(table, numbered, None)
    notes = list(rows.notes)
    if not given and rows.table["worker"].nunique() > rows.table["task"].nunique():
        notes.append(
            "Column 1 was taken as the task and column 2 as the worker, which gives more workers "
            "than tasks. If it is the other way round, give --task 2 --worker 1."
        )
    origins = {role: f"column {columns[role]}" for role in ROLES}
    return replace(rows, format=f"{rows.format}, with no header", origins=origins, notes=notes)
