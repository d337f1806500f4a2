"""Reads tables that have a row for each answer, by finding the task, worker and label columns."""

from dataclasses import replace

import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.crowd import names
from pacwire.files.crowd.answer_columns import AnswerColumn, find_answer_columns
from pacwire.files.crowd.exports import PLAIN, Export, detect_export
from pacwire.files.crowd.names import find_usual_columns, match_columns
from pacwire.files.crowd.options import GOLD, UNASKED, AnswerRows, LabelOptions
from pacwire.files.table import Table
from pacwire.files.text import fold

ROW_ORDER = "row"  # --latest row: a later row is a later answer
MAX_REPEATED_ANSWERS = 0.2  # the share of rows that may repeat a task and its worker


def read_long(table: Table, request: LabelOptions, file_worker: str | None) -> AnswerRows:
    """`file_worker` gave every answer, if no column names a worker."""
    export = detect_export(table.rows.columns)
    table = _unpack(table, export)
    source = table.rows
    table = table.without(request.drop)
    worker = _find_worker(table, export, request, file_worker)
    task = _find_task(table, export, request, worker)
    questions, notes = find_answer_columns(table, export, request, task, worker)
    if any(len({each.task.name, worker.name, each.label.name}) < 3 for each in questions):
        raise InputError("The task, the worker and the label must be three different columns.")

    roles = {str(worker.name): "worker"}
    for each in questions:
        task_columns = [each.task.name] if each.task.name in source else each.task.name.split(" + ")
        roles |= dict.fromkeys(task_columns, "task")
        roles |= dict.fromkeys(each.sources or [str(each.label.name)], "label")
    table.require_unambiguous(list(roles))
    parts = [_question_rows(table, export, request, worker, each, roles) for each in questions]

    origins = {
        "task": ", ".join(dict.fromkeys(str(each.task.name) for each in questions)),
        "worker": str(worker.name),
        "label": ", ".join(str(each.label.name) for each in questions),
    }
    notes = [*table.notes, *notes, *_check_resent_inputs(table, export, request, questions)]
    statuses = _filled_columns(source, match_columns(source, list(export.withdrawn)))
    if export.note_without_statuses and not statuses:
        notes.append(export.note_without_statuses)
    return AnswerRows(
        pd.concat(parts), export.name, origins, source, roles, notes, export.joined_by
    )


def _unpack(table: Table, export: Export) -> Table:
    try:
        return replace(table, rows=export.unpack(table.rows)) if export.unpack else table
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{table.name} has the columns of {export.name}, but its JSON is laid out otherwise. "
            "Export it again, or as CSV."
        ) from error


def _find_worker(
    table: Table, export: Export, request: LabelOptions, file_worker: str | None
) -> pd.Series:
    rows = table.rows
    if request.worker:
        return rows[table.column(request.worker)]
    found = _filled_columns(rows, match_columns(rows, export.worker)) or find_usual_columns(
        rows, names.WORKER
    )
    if found and request.layout != "per-worker":
        return rows[found[0]]
    if file_worker is None and export is not PLAIN:
        raise InputError(
            f"{table.name} is {export.name}, but does not say who gave each answer. Name a file "
            f"for each worker, or give one of {some_of(rows)} as --worker."
        )
    if file_worker is None:
        raise InputError(
            f"{table.name}: which of {some_of(rows)} is the worker? Give --worker, or name a file "
            "for each worker."
        )
    return pd.Series(file_worker, rows.index, "str", "the file's name")


def _find_task(table: Table, export: Export, request: LabelOptions, worker: pd.Series) -> pd.Series:
    rows = table.rows
    if request.task and "*" not in request.task:
        is_one = request.task in rows or "+" not in request.task
        given = [request.task] if is_one else request.task.split("+")
        return _join_columns(rows[[table.column(each.strip(), export.inputs) for each in given]])
    if found := _filled_columns(rows, match_columns(rows, export.task)):
        return rows[found[0]]
    if found := find_usual_columns(rows, names.TASK_OR_ID):
        return rows[found[0] if len(found) == 1 else _likeliest_task(table, found, worker)]
    if inputs := match_columns(rows, export.inputs):
        return _join_columns(rows[sorted(inputs)])
    raise InputError(f"{table.name}: which of {some_of(rows)} is the task? Give --task.")


def _likeliest_task(table: Table, found: list[str], worker: pd.Series) -> str:
    """Of several usual names, the column whose values workers share and do not answer twice."""
    rows = table.rows
    shared = [column for column in found if not rows[column].is_unique] or found
    for column in shared:
        if pd.concat([rows[column], worker], axis=1).duplicated().mean() < MAX_REPEATED_ANSWERS:
            return column
    if len(varied := [column for column in found if rows[column].nunique() > 1]) > 1:
        raise InputError(
            f"{table.name}: any of {some_of(varied)} could be the task. Give --task, with a + "
            "between columns that name it together."
        )
    return (varied or found)[0]


def _filled_columns(rows: pd.DataFrame, columns: list[str]) -> list[str]:
    return [column for column in columns if (rows[column] != "").any()]


def _join_columns(columns: pd.DataFrame) -> pd.Series:
    """One id from several columns."""
    first, *others = (column for _, column in columns.items())
    return first.str.cat(others, sep=" | ").rename(" + ".join(columns)) if others else first


def _question_rows(
    table: Table,
    export: Export,
    request: LabelOptions,
    worker: pd.Series,
    question: AnswerColumn,
    roles: dict[str, str],
) -> pd.DataFrame:
    """One question's part of `AnswerRows.table`. Other columns that it uses are put in `roles`."""
    rows = table.rows
    long = pd.DataFrame({"task": question.task, "worker": worker, "label": question.label})
    long["status"] = _find_statuses(rows, export, long, roles)
    if export.gold:
        gold_name = export.gold.format(fold(str(question.label.name)).removeprefix("output:"))
        for column in (each for each in rows if fold(each) == fold(gold_name)):
            long["gold"] = rows[column]
            roles[column] = "gold"
    if request.latest and request.latest != ROW_ORDER:
        column = table.column(request.latest)
        long["time"] = rows[column]
        roles[column] = "time"
    for column in (each for each in rows if fold(each) == "confidence"):
        if roles.setdefault(column, "confidence") == "confidence":
            long["confidence"] = rows[column]
    return long


def _find_statuses(
    rows: pd.DataFrame, export: Export, long: pd.DataFrame, roles: dict[str, str]
) -> pd.Series:
    """For each row, why it is no vote, or a blank."""
    status = pd.Series("", rows.index, "str")
    if export is not PLAIN:
        status[(long["worker"] == "") & (long["label"] == "")] = UNASKED
    for column in match_columns(rows, [export.marks_gold] if export.marks_gold else []):
        marked = rows[column].str.lower() == "true"
        if not marked[status == ""].all():  # old releases of Label Studio marked every answer
            status[marked] = GOLD
            roles[column] = "status"
    for pattern, reasons in export.withdrawn.items():
        for column in match_columns(rows, [pattern]):
            if roles.setdefault(column, "status") == "status":
                status = rows[column].str.lower().map(reasons).astype("str").fillna(status)
    return status


def _check_resent_inputs(
    table: Table, export: Export, request: LabelOptions, questions: list[AnswerColumn]
) -> list[str]:
    """A note if the same input has several task ids, as when a batch was published twice."""
    task = questions[0].task
    inputs = match_columns(table.rows, export.inputs)
    if request.task or not inputs or task.name not in match_columns(table.rows, export.task):
        return []
    again = task.groupby(_join_columns(table.rows[inputs])).nunique() > 1
    note = (
        f"Found {count_of(again.sum(), 'input')} under several values of {task.name!r}, so their "
        f"answers are never compared. To join them, give --task {'+'.join(inputs)}."
    )
    return [note] if again.any() else []
