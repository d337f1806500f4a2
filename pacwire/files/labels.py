"""A file of crowd labels as numbered answers. Nothing is dropped without being counted."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.label_json import read_json
from pacwire.files.label_layouts import Columns, read_rows
from pacwire.files.sites import group, label_key
from pacwire.files.table import TableSource
from pacwire.files.values import BLANKS
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices

MOST_BELIEFS = 50_000_000
_STATUSES = {
    "rejected": ["rejected"],
    "cancelled": ["cancelled", "canceled", "skipped", "expired"],
}
_AS_NUMBER = {"false": "0", "true": "1"}


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Names are sorted, and `answers` by task and worker, so the order of rows leaves no trace."""

    name: str
    answers: Answers
    tasks: pd.Index
    workers: pd.Index
    classes: list[str]
    gold: pd.Series
    skipped: dict[str, int]
    notes: list[str]

    def numbered(self, labels: pd.Series) -> Indices:
        """Each label's class number. One that no worker chose gets a number past the last."""
        key = class_key([*self.classes, *labels.unique()])
        numbers = {key(name): i for i, name in enumerate(self.classes)}
        found = {label: numbers.get(key(label), len(numbers)) for label in labels.unique()}
        return np.asarray(labels.map(found), np.int64)

    def by_task(self, labels: pd.Series) -> Indices:
        """Labels indexed by task name, as a class number or `NO_LABEL` for each task."""
        numbers = pd.Series(self.numbered(labels), labels.index)
        return np.asarray(numbers.reindex(self.tasks, fill_value=NO_LABEL), np.int64)

    def digest(self) -> str:
        names = repr([list(self.tasks), list(self.workers), self.classes]).encode()
        columns = np.stack([self.answers.task, self.answers.worker, self.answers.label])
        return hashlib.sha256(names + columns.tobytes()).hexdigest()


def read_labels(source: TableSource, columns: Columns) -> LabelFile:
    if not isinstance(source, pd.DataFrame) and Path(source).suffix.lower() == ".json":
        table = read_json(Path(source), columns.task, columns.label)
    else:
        table = read_rows(source, columns)
    tasks, workers = (_names(table.rows[column]) for column in ("task", "worker"))
    rows, skipped = _usable(table.rows)
    if rows.empty:
        raise InputError(f"{table.name} has no usable answer. {_skips(skipped)}".strip())
    gold = _gold(table.name, table.rows)
    named = pd.concat([rows["label"], gold])
    classes = group(named, class_key(list(named.unique())))
    if (count := len(classes.names)) < 2:
        raise InputError(
            f"{table.name}: every answer is {classes.names[0]!r}, so none can be weighed."
        )
    numbered = tasks.get_indexer(rows["task"]), workers.get_indexer(rows["worker"])
    sizes = len(tasks), len(workers), count
    answers, repeats = _once_each(Answers(*numbered, classes.of_row[: len(rows)], *sizes))
    pairs = min(len(answers), len(workers) * count)
    if (cells := count * max(count, len(tasks), pairs)) > MOST_BELIEFS:
        raise InputError(
            f"{table.name} has {count:,} classes, too many for its size. Classes × the most of its "
            f"tasks ({len(tasks):,}), (worker, label) pairs (up to {pairs:,}) and classes is "
            f"{cells:,}, and the limit is {MOST_BELIEFS:,}. Is the label column free text?"
        )
    skipped = {reason: n for reason, n in (skipped | repeats).items() if n}
    unanswered = tasks[~answers.votes.any(axis=1)]
    gaps = [name for name in classes.names if name.lower() in BLANKS]
    said = list(table.notes)
    if skipped:
        said.append(_skips(skipped))
    if classes.merged:
        said.append(f"Read {some_of(classes.merged)} as other spellings of a class.")
    if gaps:
        said.append(f"Read {some_of(gaps)} as a class. Leave a cell empty for no answer.")
    if len(unanswered):
        said.append(f"{len(unanswered):,} task(s) have no usable answer: {some_of(unanswered)}.")
    return LabelFile(table.name, answers, tasks, workers, classes.names, gold, skipped, said)


def class_key(labels: list[str]) -> Callable[[str], str]:
    """How classes are compared. In a yes-or-no question, true is 1 and false is 0."""
    if not set(map(label_key, labels)) <= {*_AS_NUMBER, *_AS_NUMBER.values()}:
        return label_key
    return lambda label: _AS_NUMBER.get(label_key(label), label_key(label))


def one_for_each_task(name: str, tasks: pd.Series, labels: pd.Series) -> pd.Series:
    """Labels indexed by task, without blanks or repeats."""
    given = labels.set_axis(tasks)[((tasks != "") & (labels != "")).to_numpy()].sort_values()
    keys = given.map({label: label_key(label) for label in given.unique()})
    given = given[~pd.MultiIndex.from_arrays([given.index, keys]).duplicated()]
    if given.index.has_duplicates:
        task = given.index[given.index.duplicated()][0]
        raise InputError(f"{name} gives task {task!r} different labels: {some_of(given[task])}.")
    return given.sort_index()


def _gold(name: str, rows: pd.DataFrame) -> pd.Series:
    marked = rows if "gold" in rows else rows.head(0).assign(gold=pd.Series(dtype="str"))
    return one_for_each_task(name, marked["task"], marked["gold"])


def _names(column: pd.Series) -> pd.Index:
    """Shorter names first, so that numbers are in order."""
    names = pd.Index(column.unique()).drop("", errors="ignore").sort_values()
    return names[names.str.len().to_numpy().argsort(kind="stable")]


def _usable(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, int]]:
    status = rows["status"].str.lower() if "status" in rows else pd.Series("", rows.index)
    reasons = {reason: status.isin(words) for reason, words in _STATUSES.items()}
    reasons["blank"] = (rows[["task", "worker", "label"]] == "").any(axis=1)
    kept = status != "unasked"
    skipped = {}
    for reason, applies in reasons.items():
        skipped[reason] = int((kept & applies).sum())
        kept = kept & ~applies
    return rows[kept], skipped


def _once_each(answers: Answers) -> tuple[Answers, dict[str, int]]:
    """A worker's commonest answer to a task counts once. With no commonest, none counts."""
    pairs = answers.task * answers.workers + answers.worker
    codes, rows, counts = np.unique(
        pairs * answers.classes + answers.label, return_index=True, return_counts=True
    )
    _, starts, pair = np.unique(codes // answers.classes, return_index=True, return_inverse=True)
    commonest = counts == np.maximum.reduceat(counts, starts)[pair]
    clear = np.bincount(pair, commonest)[pair] == 1
    kept = rows[commonest & clear]
    conflicting = int(counts[~clear].sum())
    repeated = len(answers) - len(kept) - conflicting
    return answers[kept], {"repeated": repeated, "self-contradicting": conflicting}


def _skips(skipped: dict[str, int]) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)
    return counts and f"Skipped answers: {counts}."
