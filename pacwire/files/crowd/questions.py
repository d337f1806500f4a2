"""Which of a table's columns hold the answers."""

import re
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd import names
from pacwire.files.crowd.exports import PLAIN, Export
from pacwire.files.crowd.names import all_usual, matching
from pacwire.files.crowd.nested import spread
from pacwire.files.crowd.request import Request
from pacwire.files.records import as_cell
from pacwire.files.table import Table
from pacwire.files.text import fold

TICKED = ("true", "1", "1.0")
UNTICKED = ("false", "0", "0.0", "")

# Compiled, because Arrow's own expressions cannot look ahead.
_AROUND_A_CHOICE = re.compile(r"^(answer|output)\W(.*\.(?!on$))?|\.on$", re.IGNORECASE)


class Question(NamedTuple):
    """Each is named after its column."""

    task: pd.Series
    label: pd.Series


def questions(
    table: Table, export: Export, request: Request, task: pd.Series, worker: pd.Series
) -> tuple[list[Question], list[str]]:
    """There are several where a row answers several tasks. Also returns notes."""
    others = table.rows.drop(columns=[task.name, worker.name], errors="ignore")
    if "*" in (request.task or "") and "*" not in (request.label or ""):
        raise InputError("A * in --task goes with a * in --label, as in --label 'Answer.ripe*'.")
    if request.layout == "one-hot":
        request.refuse("a column for each class", "label")
        return [Question(task, _ticked(table.name, others[_tick_boxes(others)]))], []
    if request.label and "*" in request.label and request.label not in others:
        return _numbered(table, request.label, request.task, task), []
    if request.label:
        return [Question(task, _named(table, export, request.label))], []
    if export is PLAIN:
        return [Question(task, _usual(table.name, others))], []

    found = [c for c in matching(others, export.answers) if c not in matching(others, export.never)]
    found = [column for column in found if (others[column] != "").any()]
    if numbered := _numbered_alike(found, matching(others, export.inputs)):
        return _numbered(table, numbered[0], None if request.task else numbered[1], task), []
    if len(found) > 1 and _are_radio_buttons(others[found]):
        return [Question(task, _ticked(table.name, others[found]))], []
    return _the_one_answer(table.name, others[found], export, task)


def _named(table: Table, export: Export, label: str) -> pd.Series:
    column = label.rpartition(".")[0]
    if column in table.rows and label not in table.rows:
        table = replace(table, rows=spread(table.rows, column, f"{column}."))
    elif len(inner := matching(table.rows, [f"{label}.*"])) == 1 and label not in table.rows:
        return table.rows[inner[0]]
    return table.rows[table.column(label, export.answers)]


def _usual(name: str, others: pd.DataFrame) -> pd.Series:
    found = all_usual(others, names.LABEL)
    is_id = {column: fold(column).endswith("id") for column in found}
    found = [
        c for c in sorted(found, key=is_id.__getitem__) if not (is_id[c] and others[c].is_unique)
    ]
    if found:
        return others[found[0]]
    if others.shape[1] == 0:
        raise InputError(f"{name} has no column for the label, beside the task and the worker.")
    one_hot = ", or --layout one-hot" if len(_tick_boxes(others)) > 1 else ""
    raise InputError(f"{name}: which of {some_of(others)} is the label? Give --label{one_hot}.")


def _the_one_answer(
    name: str, found: pd.DataFrame, export: Export, task: pd.Series
) -> tuple[list[Question], list[str]]:
    """What a worker was shown is the same on all of a task's rows, and a comment is often blank."""
    if found.shape[1] == 0:
        raise InputError(f"{name} is {export.name}, and has no usable answer.")
    chosen = list(found)
    if len(chosen) > 1 and export.answers == ("*",):
        varies = found.groupby(task).nunique().max() > 1
        chosen = list(varies.index[varies]) or chosen
    answered = (found[chosen] != "").mean()
    usual = list(answered.index[answered >= answered.max() / 2])
    if len(usual) > 1:
        raise InputError(f"{name} has several answers: {some_of(usual)}. Pick one with --label.")
    unread = [column for column in chosen if column not in usual]
    note = f"Left out the answers in {some_of(unread)}, which are mostly blank."
    return [Question(task, found[usual[0]])], [note] if unread else []


def _numbered_alike(answers: list[str], inputs: list[str]) -> tuple[str, str] | None:
    """Patterns for the answers and the inputs, if one family of each has the same numbers."""

    def families(columns: list[str]) -> dict[str, set[str]]:
        found: dict[str, set[str]] = {}
        for column in columns:
            if parts := re.fullmatch(r"(.*?)(\d+)(\D*)", column):
                found.setdefault(f"{parts[1]}*{parts[3]}", set()).add(parts[2])
        return {pattern: numbers for pattern, numbers in found.items() if len(numbers) > 1}

    shown = families(inputs)
    alike = [(a, i) for a, own in families(answers).items() for i in shown if shown[i] == own]
    return alike[0] if len(alike) == 1 else None


def _numbered(table: Table, label: str, tasks: str | None, task: pd.Series) -> list[Question]:
    """What `*` stands for picks the task's column too, or else is added to the row's task."""
    before, _, after = map(fold, label.partition("*"))
    asked = []
    for column in matching(table.rows, [label]):
        number = fold(column).removeprefix(before).removesuffix(after)
        if tasks and "*" in tasks:
            own = table.rows[table.column(tasks.replace("*", number))]
        else:
            own = (task + f" | {number}").where(task != "", "")
        asked.append(Question(own, table.rows[column]))
    if not asked:
        raise InputError(f"{table.name} has no column like {label!r} among {some_of(table.rows)}.")
    return asked


def _tick_boxes(rows: pd.DataFrame) -> list[str]:
    return [c for c in rows if set(map(fold, rows[c].unique())) <= {*TICKED, *UNTICKED}]


def _are_radio_buttons(rows: pd.DataFrame) -> bool:
    """Mechanical Turk saves them as one true-or-false column for each choice."""
    marks = rows.apply(lambda column: column.str.lower())
    only_marks = marks.isin(["true", "false", ""]).all(axis=None)
    return bool(only_marks and (marks == "true").sum(axis=1).max() == 1)


def _ticked(name: str, boxes: pd.DataFrame) -> pd.Series:
    if boxes.shape[1] < 2:
        raise InputError(f"{name} needs a column of 0 and 1 for each class, to be one-hot.")
    classes = boxes.columns.str.replace(_AROUND_A_CHOICE, "", regex=True)
    ticked = boxes.apply(lambda column: column.str.lower().isin(TICKED)).to_numpy()
    cells = [as_cell(list(classes[row])) if row.any() else "" for row in ticked]
    return pd.Series(cells, boxes.index, "str", f"the ticks in {some_of(boxes)}")
