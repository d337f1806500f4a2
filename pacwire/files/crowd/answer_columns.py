"""Finds the columns that hold the answers, in a table with a row for each answer."""

import re
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.cells import as_cell
from pacwire.files.crowd import names
from pacwire.files.crowd.exports import PLAIN, Export
from pacwire.files.crowd.names import find_usual_columns, match_columns
from pacwire.files.crowd.nested import spread
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.table import Table
from pacwire.files.text import fold

TICKED = ("true", "1", "1.0")
UNTICKED = ("false", "0", "0.0", "")

# Compiled, because Arrow's own expressions cannot look ahead.
_AROUND_A_CHOICE = re.compile(r"^(answer|output)\W(.*\.(?!on$))?|\.on$", re.IGNORECASE)


class AnswerColumn(NamedTuple):
    """One question's labels, and the task of each. Both series are named after their columns.

    `sources` lists the columns that the labels were put together from, if there were several.
    """

    task: pd.Series
    label: pd.Series
    sources: tuple[str, ...] = ()


def find_answer_columns(
    table: Table, export: Export, request: LabelOptions, task: pd.Series, worker: pd.Series
) -> tuple[list[AnswerColumn], list[str]]:
    """The answers, and notes. There are several columns where one row answers several tasks."""
    others = table.rows.drop(columns=[task.name, worker.name], errors="ignore")
    if "*" in (request.task or "") and "*" not in (request.label or ""):
        raise InputError("A * in --task goes with a * in --label, as in --label 'Answer.ripe*'.")
    if request.layout == "one-hot":
        request.refuse("a column for each class", "label")
        return [_read_one_hot(table.name, task, others[_find_tick_boxes(others)])], []
    if request.label and "*" in request.label and request.label not in others:
        return _read_numbered(table, request.label, request.task, task), []
    if request.label:
        return [AnswerColumn(task, _find_named(table, export, request.label))], []
    if export is PLAIN:
        return [AnswerColumn(task, _find_usual(table.name, others))], []

    found = [
        c
        for c in match_columns(others, export.answers)
        if c not in match_columns(others, export.never)
    ]
    found = [column for column in found if (others[column] != "").any()]
    if patterns := _match_numbering(found, match_columns(others, export.inputs)):
        answers, inputs = patterns
        return _read_numbered(table, answers, None if request.task else inputs, task), []
    if len(found) > 1 and _are_radio_buttons(others[found]):
        return [_read_one_hot(table.name, task, others[found])], []
    return _choose_answer(table.name, others[found], export, task)


def _find_named(table: Table, export: Export, label: str) -> pd.Series:
    """The column that --label names. COLUMN.KEY names a key of the JSON in a column."""
    column = label.rpartition(".")[0]
    if column in table.rows and label not in table.rows:
        table = replace(table, rows=spread(table.rows, column, f"{column}."))
    elif len(inner := match_columns(table.rows, [f"{label}.*"])) == 1 and label not in table.rows:
        return table.rows[inner[0]]
    return table.rows[table.column(label, export.answers)]


def _find_usual(name: str, others: pd.DataFrame) -> pd.Series:
    """The column with a usual name. "label_id" is the last choice, and none if it counts rows."""
    found = find_usual_columns(others, names.LABEL)
    is_id = {column: fold(column).endswith("id") for column in found}
    found = [
        c for c in sorted(found, key=is_id.__getitem__) if not (is_id[c] and others[c].is_unique)
    ]
    if found:
        return others[found[0]]
    if others.shape[1] == 0:
        raise InputError(f"{name} has no column for the label, beside the task and the worker.")
    one_hot = ", or --layout one-hot" if len(_find_tick_boxes(others)) > 1 else ""
    raise InputError(f"{name}: which of {some_of(others)} is the label? Give --label{one_hot}.")


def _choose_answer(
    name: str, found: pd.DataFrame, export: Export, task: pd.Series
) -> tuple[list[AnswerColumn], list[str]]:
    """Choose among an export's candidates. A comment is often blank, and an answer seldom is."""
    if found.shape[1] == 0:
        raise InputError(f"{name} is {export.name}, and has no usable answer.")
    notes: list[str] = []
    mixed_with_inputs = found.shape[1] > 1 and export.answers == ("*",)
    candidates = _without_inputs(found, task, notes) if mixed_with_inputs else list(found)
    filled_share = (found[candidates] != "").mean()
    answers = list(filled_share.index[filled_share >= filled_share.max() / 2])
    if len(answers) > 1:
        raise InputError(f"{name} has several answers: {some_of(answers)}. Pick one with --label.")
    if unread := [column for column in candidates if column not in answers]:
        notes.append(f"Left out the answers in {some_of(unread)}, which are mostly blank.")
    return [AnswerColumn(task, found[answers[0]])], notes


def _without_inputs(found: pd.DataFrame, task: pd.Series, notes: list[str]) -> list[str]:
    """What a worker was shown is the same on all of a task's rows, and differs between tasks."""
    varies_within_tasks = found.groupby(task).nunique().max() > 1
    if varies_within_tasks.any():
        return list(found.columns[varies_within_tasks])
    distinct = found.nunique()
    recurring = list(found.columns[(distinct > 1) & (distinct < task.nunique())])
    if len(recurring) != 1:
        return list(found)
    notes.append(
        f"No column shows workers disagreeing. Took {recurring[0]!r} as the label, because its "
        "values recur between tasks. If that is wrong, give --label."
    )
    return recurring


def _match_numbering(answers: list[str], inputs: list[str]) -> tuple[str, str] | None:
    """Patterns such as "Answer.x*" and "Input.y*", if those columns are numbered alike."""

    def families(columns: list[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for column in columns:
            if parts := re.fullmatch(r"(.*?)(\d+)(\D*)", column):
                found.setdefault(f"{parts[1]}*{parts[3]}", set()).add(parts[2])
        return {pattern: numbers for pattern, numbers in found.items() if len(numbers) > 1}

    shown = families(inputs)
    alike = [(a, i) for a, own in families(answers).items() for i in shown if shown[i] == own]
    return alike[0] if len(alike) == 1 else None


def _read_numbered(
    table: Table, label: str, tasks: str | None, task: pd.Series
) -> list[AnswerColumn]:
    """A question for each column that matches `label`, such as Answer.x1 and Answer.x2.

    The text that `*` matched picks the task's column from the pattern `tasks`. With no such
    pattern, it is appended to the row's task.
    """
    before, _, after = map(fold, label.partition("*"))
    asked = []
    for column in match_columns(table.rows, [label]):
        number = fold(column).removeprefix(before).removesuffix(after)
        if tasks and "*" in tasks:
            own = table.rows[table.column(tasks.replace("*", number))]
        else:
            own = (task + f" | {number}").where(task != "", "")
        asked.append(AnswerColumn(own, table.rows[column]))
    if not asked:
        raise InputError(f"{table.name} has no column like {label!r} among {some_of(table.rows)}.")
    return asked


def _find_tick_boxes(rows: pd.DataFrame) -> list[str]:
    return [c for c in rows if set(map(fold, rows[c].unique())) <= {*TICKED, *UNTICKED}]


def _are_radio_buttons(rows: pd.DataFrame) -> bool:
    """Mechanical Turk saves them as one true-or-false column for each choice."""
    marks = rows.apply(lambda column: column.str.lower())
    only_marks = marks.isin(["true", "false", ""]).all(axis=None)
    return bool(only_marks and (marks == "true").sum(axis=1).max() == 1)


def _read_one_hot(name: str, task: pd.Series, boxes: pd.DataFrame) -> AnswerColumn:
    """Each row's label is the list of its ticked columns."""
    if boxes.shape[1] < 2:
        raise InputError(f"{name} needs a column of 0 and 1 for each class, to be one-hot.")
    classes = boxes.columns.str.replace(_AROUND_A_CHOICE, "", regex=True)
    ticked = boxes.apply(lambda column: column.str.lower().isin(TICKED)).to_numpy()
    cells = [as_cell(list(classes[row])) if row.any() else "" for row in ticked]
    labels = pd.Series(cells, boxes.index, "str", f"the ticks in {some_of(boxes)}")
    return AnswerColumn(task, labels, tuple(boxes))
