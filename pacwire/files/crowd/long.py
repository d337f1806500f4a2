"""Tables with a row for each answer: which column is the task, the worker and the label."""

import re
from dataclasses import replace

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd import names
from pacwire.files.crowd.exports import PLAIN, Export, export_of
from pacwire.files.crowd.names import all_usual, matching
from pacwire.files.crowd.questions import Question, questions
from pacwire.files.crowd.request import GOLD, UNASKED, Request, Rows
from pacwire.files.table import Table
from pacwire.files.text import fold

ROW_ORDER = "row"


def read_long(table: Table, request: Request, file_worker: str | None) -> Rows:
    """`file_worker` gave every answer, if no column names a worker."""
    export = export_of(table.rows.columns)
    table = _unpacked(table, export)
    table = table.without(request.drop)
    worker = _worker(table, export, request, file_worker)
    task = _task(table, export, request, worker)
    asked, notes = questions(table, export, request, task, worker)
    if any(len({str(each.task.name), worker.name, str(each.label.name)}) < 3 for each in asked):
        raise InputError("The task, the worker and the label must be three different columns.")
    parts = [_rows(table, export, request, worker, each) for each in asked]
    origins = {
        "task": ", ".join(dict.fromkeys(str(each.task.name) for each in asked)),
        "worker": str(worker.name),
        "label": ", ".join(str(each.label.name) for each in asked),
    }
    notes = [*table.notes, *notes, *_sent_out_again(table, export, request, asked)]
    return Rows(pd.concat(parts), export.name, origins, notes, export.joined_by)


def _unpacked(table: Table, export: Export) -> Table:
    try:
        return replace(table, rows=export.unpack(table.rows)) if export.unpack else table
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{table.name} has the columns of {export.name}, but its JSON is laid out otherwise. "
            "Export it again, or as CSV."
        ) from error


def _worker(table: Table, export: Export, request: Request, file_worker: str | None) -> pd.Series:
    rows = table.rows
    if request.worker:
        return rows[table.column(request.worker)]
    found = _filled(rows, matching(rows, export.worker)) or all_usual(rows, names.WORKER)
    if found and request.layout != "per-worker":
        return rows[found[0]]
    if file_worker is None:
        raise InputError(
            f"{table.name}: which of {some_of(rows)} is the worker? Give --worker, or name a file "
            "for each worker."
        )
    return pd.Series(file_worker, rows.index, "str", "the file's name")


def _task(table: Table, export: Export, request: Request, worker: pd.Series) -> pd.Series:
    rows = table.rows
    if request.task and "*" not in request.task:
        is_one = request.task in rows or "+" not in request.task
        given = [request.task] if is_one else request.task.split("+")
        return _joined(rows[[table.column(each.strip(), export.inputs) for each in given]])
    if found := _filled(rows, matching(rows, export.task)):
        return rows[found[0]]
    if found := all_usual(rows, names.TASK_OR_ID):
        return rows[found[0] if len(found) == 1 else _likeliest_task(table, found, worker)]
    if inputs := matching(rows, export.inputs):
        return _joined(rows[sorted(inputs)])
    raise InputError(f"{table.name}: which of {some_of(rows)} is the task? Give --task.")


def _likeliest_task(table: Table, found: list[str], worker: pd.Series) -> str:
    """Workers share a task, and each answers it once."""
    rows = table.rows
    shared = [column for column in found if not rows[column].is_unique] or found
    for column in shared:
        if pd.concat([rows[column], worker], axis=1).duplicated().mean() < 0.2:
            return column
    if len(varied := [column for column in found if rows[column].nunique() > 1]) > 1:
        raise InputError(
            f"{table.name}: any of {some_of(varied)} could be the task. Give --task, with a + "
            "between columns that name it together."
        )
    return (varied or found)[0]


def _filled(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    return [column for column in columns if (rows[column] != "").any()]


def _joined(columns: pd.DataFrame) -> pd.Series:
    first, *others = (column for _, column in columns.items())
    return first.str.cat(others, sep=" | ").rename(" + ".join(columns)) if others else first


def _rows(
    table: Table, export: Export, request: Request, worker: pd.Series, asked: Question
) -> pd.DataFrame:
    rows = table.rows
    long = pd.DataFrame({"task": asked.task, "worker": worker, "label": asked.label})
    status = pd.Series("", rows.index, "str")
    if export is not PLAIN:
        status[(worker == "") & (asked.label == "")] = UNASKED
    for column in matching(rows, [export.marks_gold] if export.marks_gold else []):
        marked = rows[column].str.lower() == "true"
        if not marked[status == ""].all():  # old releases of Label Studio marked every answer
            status[marked] = GOLD
    for pattern, reasons in export.withdrawn.items():
        for column in matching(rows, [pattern]):
            if column != asked.label.name:
                status = rows[column].str.lower().map(reasons).astype("str").fillna(status)
    long["status"] = status
    if export.gold:
        question = re.sub("^output:", "", fold(str(asked.label.name)))
        for column in (c for c in rows if fold(c) == fold(export.gold.format(question))):
            long["gold"] = rows[column]
    if request.latest and request.latest != ROW_ORDER:
        long["time"] = rows[table.column(request.latest)]
    return long


def _sent_out_again(
    table: Table, export: Export, request: Request, asked: list[Question]
) -> list[str]:
    inputs = matching(table.rows, export.inputs)
    if request.task or not inputs or asked[0].task.name not in matching(table.rows, export.task):
        return []
    again = asked[0].task.groupby(_joined(table.rows[inputs])).nunique() > 1
    note = (
        f"{again.sum():,} input(s) were sent out under several values of {asked[0].task.name!r}, "
        f"so their answers never meet. To join them, give --task {'+'.join(inputs)}."
    )
    return [note] if again.any() else []
