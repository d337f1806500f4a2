"""The tables in which people bring crowd labels, each turned into one row for each answer."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd

from pacwire.errors import InputError, some_of, suggest
from pacwire.files.table import Table, TableSource, find_header, read_grid, with_header
from pacwire.files.text import fold
from pacwire.files.values import BLANKS

Layout = Literal["long", "headerless", "wide"]

# In order of preference, and compared without case, spaces, underscores or a final "id".
TASK = ("assignment:task", "hit", "task", "question", "item", "example", "instance", "image", "")
WORKER = ["assignment:worker", "worker", "annotator", "performer", "rater", "labeler", "labeller"]
WORKER += ["coder", "judge", "user"]
LABEL = ("label", "answer", "response", "annotation", "rating", "class", "choice", "vote")
STATUS = ("assignment:status", "assignmentstatus", "status")


@dataclass(frozen=True)
class Columns:
    """The user's names for the columns, where the usual names will not do."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *(layouts := get_args(Layout))):
            raise InputError(
                f"Unknown layout {self.layout!r}. {suggest(str(self.layout), layouts)}"
            )

    @property
    def named(self) -> list[str]:
        return [name for name in (self.task, self.worker, self.label) if name]


def read_rows(source: TableSource, columns: Columns) -> Table:
    """A table of `task`, `worker`, `label` and perhaps `status` and `gold`."""

    def is_header(row: Sequence[str]) -> bool:
        roles = sum(bool(usual(row, names)) for names in (TASK, WORKER, LABEL))
        named = set(map(fold, columns.named)) & set(map(fold, row))
        return roles + len(named) >= 2 or bool(_prefixed(row, "input:", "answer."))

    name, grid = read_grid(source, is_header)
    top = find_header(grid, is_header)
    layout = columns.layout or _layout(name, grid.iloc[top:], columns, is_header(grid.iloc[top]))
    if layout == "headerless":
        if grid.shape[1] != 3:
            raise InputError(f"{name} has {grid.shape[1]} columns, not task, worker and label.")
        return Table(name, grid.iloc[top:].set_axis(["task", "worker", "label"], axis=1))
    if layout == "wide" and not grid.iloc[top, 0]:
        grid.iloc[top, 0] = "task"
    table = with_header(name, grid, top)
    return _wide(table, columns.task) if layout == "wide" else _long(table, columns)


def usual(header: Collection[str], names: Sequence[str]) -> str | None:
    """The column that has one of these usual names."""
    keys = {re.sub(r"[ _-]|id$", "", fold(column)): column for column in header if column}
    return next((keys[name] for name in names if name in keys), None)


def _prefixed(header: Collection[str], *prefixes: str) -> list[str]:
    return [column for column in header if fold(column).startswith(prefixes)]


def _layout(name: str, grid: pd.DataFrame, columns: Columns, known_header: bool) -> Layout:
    first = grid.iloc[0]
    body = grid.iloc[1:]
    if columns.worker or columns.label or (known_header and usual(first, WORKER)):
        return "long"
    recurs = (body == first).any()
    if grid.shape[1] == 3 and not known_header and (recurs.iloc[[0, 2]].any() or body.empty):
        return "headerless"
    # In a wide matrix every worker's column draws on the same classes.
    values = pd.Series([v for _, c in body.iloc[:, 1:].items() for v in set(c) - {""}], dtype="str")
    if grid.shape[1] > 2 and values.duplicated(keep=False).mean() > 0.5:
        return "wide"
    raise InputError(
        f"{name}: cannot tell which of {some_of(first)} holds the task, the worker and the label. "
        "Name them with --task, --worker and --label, or give --layout headerless or wide."
    )


def _long(table: Table, columns: Columns) -> Table:
    def find(role: str, given: str | None, names: Sequence[str]) -> pd.Series:
        if found := (table.column(given) if given else usual(table.rows, names)):
            return table.rows[found]
        raise InputError(
            f"{table.name}: which of {some_of(table.rows)} is the {role}? Give --{role}."
        )

    rows = table.rows
    inputs = _prefixed(table.rows, "input:")
    outputs = [c for c in _prefixed(rows, "answer.", "output:") if (rows[c] != "").any()]
    by_inputs = inputs and not (columns.task or usual(rows, TASK[:1]))
    by_outputs = outputs and not columns.label
    label = _output(table, outputs) if by_outputs else find("label", columns.label, LABEL)
    task = _joined(rows[sorted(inputs)]) if by_inputs else find("task", columns.task, TASK)
    worker = find("worker", columns.worker, WORKER)
    if len({task.name, worker.name, label.name}) < 3:
        raise InputError("The task, the worker and the label must be three different columns.")
    long = pd.DataFrame({"task": task, "worker": worker, "label": label})
    if status := usual(rows, STATUS):
        long["status"] = rows[status]
    golden = "golden:" + fold(str(label.name)).removeprefix("output:")
    if gold := next((column for column in rows if fold(column) == golden), None):
        long["gold"] = rows[gold]
    return Table(table.name, long, table.notes)


def _joined(inputs: pd.DataFrame) -> pd.Series:
    first, *others = (column for _, column in inputs.items())
    return first.str.cat(others, sep=" | ") if others else first


def _output(table: Table, outputs: list[str]) -> pd.Series:
    if len(outputs) == 1:
        return table.rows[outputs[0]]
    # MTurk saves a group of radio buttons as one true-or-false column for each choice.
    marks = table.rows[outputs].apply(lambda column: column.str.lower())
    ticked = marks == "true"
    if marks.isin(["true", "false", ""]).all(axis=None) and ticked.sum(axis=1).max() == 1:
        choices = ticked.idxmax(axis=1).str.removesuffix(".on").str.replace(r".*\.", "", regex=True)
        return choices.where(ticked.any(axis=1), "").rename("choice")
    raise InputError(
        f"{table.name} has several answers: {some_of(outputs)}. Pick one with --label."
    )


def _wide(table: Table, task: str | None) -> Table:
    rows = table.rows
    first = table.rows.columns[0]
    column = table.column(task) if task else usual(rows, TASK)
    if column is None and not rows[first].isin(rows.iloc[:, 1:].to_numpy().ravel()).all():
        column = first
    numbers = pd.Series(range(1, len(rows) + 1), rows.index).astype("str")
    cells = rows.drop(columns=column or []).set_axis(rows[column] if column else numbers)
    long = cells.rename_axis(index="task", columns="worker").stack().rename("label").reset_index()
    long.loc[long["label"].str.lower().isin(BLANKS), "label"] = ""
    # An empty cell is no answer at all, and so not a skipped one.
    long["status"] = pd.Series("unasked", long.index).where(long["label"] == "", "")
    notes = () if column else ("No column names the tasks, so they are numbered from 1.",)
    return Table(table.name, long, table.notes + notes)
