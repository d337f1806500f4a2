"""Reads tables with one row for each task: true labels, gold labels, features and texts."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.crowd.choices import NOTHING
from pacwire.files.crowd.gold import index_by_task
from pacwire.files.crowd.label_file import LabelFile
from pacwire.files.crowd.names import LABEL, TASK_OR_ID, find_usual_column
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.headers import find_header
from pacwire.files.table import Table, TableSource, read_grid, with_header
from pacwire.files.text import TextFormat, fold

TRUTH = ("truth", "truelabel", "groundtruth", "gold", *LABEL)
TEXT = ("text", "sentence", "content", "body")


def read_by_task(source: TableSource, request: LabelOptions, known: Collection[str] = ()) -> Table:
    """The table, with its task column first: the one so named, or else the first.

    A first row that names a `known` task is no header, and the columns are then numbered.
    """

    def task_column(row: Sequence[str]) -> str | None:
        named = (column for column in row if fold(column) == fold(request.task or "") != "")
        return next(named, None) or find_usual_column(row, TASK_OR_ID)

    def is_header(row: Sequence[str]) -> bool:
        return bool(task_column(row)) and sum(map(bool, row)) > 1

    cells = read_grid(source, is_header, TextFormat(request.encoding))
    name = cells.name
    grid = cells.rows
    if grid.shape[1] < 2:
        raise InputError(f"{name} needs a column of tasks, and another beside it.")
    top = find_header(grid, is_header)
    has_no_header = grid.iloc[top, 0] in known and not is_header(grid.iloc[top])
    if has_no_header:  # this may also be a DataFrame that took its first row as its header
        names = [str(position + 1) for position in grid]
        return replace(cells, rows=grid.iloc[top:].set_axis(names, axis=1), has_header=False)
    grid.iloc[top, 0] = grid.iloc[top, 0] or "task"  # pandas leaves the index unnamed
    table = with_header(cells, top)
    first = task_column(table.rows.columns) or table.rows.columns[0]
    table.require_unambiguous([first])
    return replace(table, rows=table.rows[[first, *table.rows.columns.drop(first)]])


def find_value_column(table: Table, names: Sequence[str]) -> pd.Series:
    """The one column beside the task's, or the one with a usual name."""
    others = table.rows.columns[1:]
    if not (column := others[0] if len(others) == 1 else find_usual_column(others, names)):
        raise InputError(
            f"{table.name}: cannot tell which of {some_of(others)} to read. Rename the right "
            f"column to {names[0]!r}."
        )
    table.require_unambiguous([column])
    return table.rows[column]


def read_truth(
    source: TableSource, request: LabelOptions, known: Collection[str], notes: list[str]
) -> pd.Series:
    """Labels indexed by task. At least one must be a `known` task."""
    table = read_by_task(source, request, known)
    notes += table.notes
    labels = index_by_task(table.name, table.rows.iloc[:, 0], find_value_column(table, TRUTH))
    if not labels.index.isin(known).any():
        raise InputError(
            f"{table.name} labels none of the tasks. It has {some_of(labels.index, 3) or 'none'}, "
            f"and they are {some_of(known, 3)}. Ids are compared as typed. If the labels have "
            "another column of ids, name it with --task."
        )
    return labels


def check_unmatched(what: str, labels: pd.Series, file: LabelFile) -> list[str]:
    """Notes on true or gold labels whose task or class is not in the label file."""
    unchosen = file.numbered(labels) == len(file.classes)
    if file.choices is not None:  # a set of choices may be right although nobody chose just that
        offered = {*file.choice_names, NOTHING}
        unchosen = np.array([not offered.issuperset(file.choices_in(each)) for each in labels])
    classes = sorted(set(labels[unchosen]))
    absent = (~labels.index.isin(file.tasks)).sum()
    if unchosen.all():
        raise InputError(
            f"The {what} has the classes {some_of(classes)}, and the workers chose from "
            f"{some_of(file.classes)}. Spell them alike."
        )
    notes = []
    if absent:
        notes.append(f"The {what} has {count_of(absent, 'task')} that {file.name} does not have.")
    if classes:
        notes.append(f"The {what} has a class that no worker chose: {some_of(classes)}.")
    return notes
