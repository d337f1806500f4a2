"""Tables with one row for each task: true labels, gold labels, features and texts."""

from collections.abc import Collection, Sequence

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.label_layouts import LABEL, TASK, usual
from pacwire.files.labels import LabelFile, one_for_each_task
from pacwire.files.table import Table, TableSource, find_header, read_grid, with_header
from pacwire.files.text import fold

TRUTH = ("truth", "truelabel", "groundtruth", "gold", *LABEL)
TEXT = ("text", "sentence", "content", "body")


def read_by_task(source: TableSource, task: str | None, known: Collection[str] = ()) -> Table:
    """The table, with its task column first: the one so named, or else the first.

    A first row that names a `known` task is no header, and the columns are then numbered.
    """

    def task_column(row: Sequence[str]) -> str | None:
        named = (column for column in row if task and fold(column) == fold(task))
        return next(named, None) or usual(row, TASK)

    def is_header(row: Sequence[str]) -> bool:
        return bool(task_column(row)) and sum(map(bool, row)) > 1

    name, grid = read_grid(source, is_header)
    if grid.shape[1] < 2:
        raise InputError(f"{name} needs a column of tasks, and another beside it.")
    top = find_header(grid, is_header)
    if grid.iloc[top, 0] in known and not is_header(grid.iloc[top]):
        return Table(name, grid.iloc[top:].set_axis(map(str, range(grid.shape[1])), axis=1))
    grid.iloc[top, 0] = grid.iloc[top, 0] or "task"
    table = with_header(name, grid, top)
    first = task_column(table.rows.columns) or table.rows.columns[0]
    return Table(name, table.rows[[first, *table.rows.columns.drop(first)]], table.notes)


def only_value(table: Table, names: Sequence[str]) -> pd.Series:
    """The one column beside the task's, or the one with a usual name."""
    others = table.rows.columns[1:]
    if not (column := others[0] if len(others) == 1 else usual(others, names)):
        raise InputError(f"{table.name}: name one of {some_of(others)} {names[0]!r}, to say which.")
    return table.rows[column]


def read_truth(source: TableSource, task: str | None, known: Collection[str]) -> pd.Series:
    """Labels indexed by task. At least one must be a `known` task."""
    table = read_by_task(source, task, known)
    labels = one_for_each_task(table.name, table.rows.iloc[:, 0], only_value(table, TRUTH))
    if not labels.index.isin(known).any():
        raise InputError(
            f"{table.name} labels none of the tasks. It has {some_of(labels.index, 3) or 'none'}, "
            f"and they are {some_of(known, 3)}. Ids are compared as typed. If the labels have "
            "another column of ids, name it with --task."
        )
    return labels


def strays(what: str, labels: pd.Series, file: LabelFile) -> list[str]:
    """Notes on true or gold labels whose task or class the workers never met."""
    unchosen = file.numbered(labels) == len(file.classes)
    classes = sorted(set(labels[unchosen]))
    absent = (~labels.index.isin(file.tasks)).sum()
    if unchosen.all():
        raise InputError(
            f"The {what} has the classes {some_of(classes)}, and the workers chose from "
            f"{some_of(file.classes)}. Spell them alike."
        )
    notes = []
    if absent:
        notes.append(f"{absent:,} task(s) of the {what} are not in {file.name}.")
    if classes:
        notes.append(f"The {what} has a class that no worker chose: {some_of(classes)}.")
    return notes
