"""Files of crowd labels as numbered answers."""

import hashlib
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd.choices import JOIN, NOTHING, choices_in
from pacwire.files.crowd.doubts import alike_workers, doubts
from pacwire.files.crowd.layouts import read_rows
from pacwire.files.crowd.request import GOLD, ROLES, Request, Rows
from pacwire.files.crowd.usable import once_each, skips, usable
from pacwire.files.sites import group, label_key
from pacwire.files.table import TableSource, name_of
from pacwire.files.text import unpacked
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices

LabelSources: TypeAlias = "TableSource | Sequence[TableSource]"
MOST_BELIEFS = 50_000_000
_AS_NUMBER = {"false": "0", "true": "1"}


@dataclass(frozen=True, eq=False)
class LabelFile:
    """Names are sorted, and `answers` by task and worker, so the order of rows leaves no trace.

    Where an answer may hold several choices, `choices` gives those of each class. `origins` says
    where the tasks, workers and labels came from, and `read` is a line on all that was read.
    """

    name: str
    answers: Answers
    tasks: pd.Index
    workers: pd.Index
    classes: list[str]
    gold: pd.Series
    skipped: dict[str, int]
    notes: list[str]
    choices: list[list[str]] | None
    joined_by: str | None
    origins: Mapping[str, str]
    read: str

    def numbered(self, labels: pd.Series) -> Indices:
        """Each label's class number. One that no worker chose gets a number past the last."""
        labels = labels.map({cell: JOIN.join(self.choices_in(cell)) for cell in labels.unique()})
        key = class_key([*self.classes, *labels.unique()])
        numbers = {key(name): i for i, name in enumerate(self.classes)}
        found = {label: numbers.get(key(label), len(numbers)) for label in labels.unique()}
        return np.asarray(labels.map(found), np.int64)

    def choices_in(self, label: str) -> list[str]:
        """Of a true or gold label, which may be spelt as the answers are, or as we write them."""
        if self.choices is None:
            return choices_in(label, None) if label.startswith('["') else [label]
        return choices_in(label.replace(self.joined_by or JOIN, JOIN), JOIN) or [NOTHING]

    def by_task(self, labels: pd.Series) -> Indices:
        """Labels indexed by task name, as a class number or `NO_LABEL` for each task."""
        numbers = pd.Series(self.numbered(labels), labels.index)
        return np.asarray(numbers.reindex(self.tasks, fill_value=NO_LABEL), np.int64)

    def digest(self) -> str:
        names = repr([list(self.tasks), list(self.workers), self.classes]).encode()
        columns = np.stack([self.answers.task, self.answers.worker, self.answers.label])
        return hashlib.sha256(names + columns.tobytes()).hexdigest()


def listed_sources(sources: LabelSources) -> list[TableSource]:
    return [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)


def read_labels(sources: LabelSources, request: Request) -> LabelFile:
    listed = listed_sources(sources)
    if not listed:
        raise InputError("Name at least one file of labels.")
    name = name_of(listed[0]) + (f" and {len(listed) - 1:,} more" if len(listed) > 1 else "")
    workers_of_files = _file_workers(listed, request)
    parts = [
        read_rows(each, request, who) for each, who in zip(listed, workers_of_files, strict=True)
    ]
    every_row = pd.concat([part.table for part in parts], ignore_index=True).fillna("")
    joined_by = request.choices or parts[0].joined_by
    every_row["label"], choices_of = _as_classes(every_row["label"], joined_by)
    if request.choices and not choices_of:
        raise InputError(f"No answer has {request.choices!r} in it, so --choices cannot apply.")
    rows, skipped = usable(every_row, list(request.skip), request.latest)
    if rows.empty:
        raise InputError(f"{name} has no usable answer. {skips(skipped)}".strip())

    gold, notes = _gold(every_row, joined_by, several=bool(choices_of))
    named = pd.concat([rows["label"], gold])
    classes = group(named, class_key(list(named.unique())))
    if (count := len(classes.names)) < 2:
        raise InputError(f"{name}: every answer is {classes.names[0]!r}, so none can be weighed.")
    tasks, task = _numbered(every_row["task"], rows.index)
    workers, worker = _numbered(
        every_row["worker"].mask(every_row["status"] == GOLD, ""), rows.index
    )
    label = classes.of_row[: len(rows)]
    answers, repeats = once_each(Answers(task, worker, label, len(tasks), len(workers), count))
    skipped = {reason: n for reason, n in (skipped | repeats).items() if n}
    if not len(answers):
        raise InputError(f"{name} has no usable answer. {skips(skipped)}")
    _require_room(name, answers)

    origins = parts[0].origins
    notes = [*dict.fromkeys(note for part in parts for note in part.notes), *notes]
    if skipped:
        notes.append(skips(skipped))
    if classes.merged:
        notes.append(f"Read {some_of(classes.merged)} as other spellings of a class.")
    if len(unanswered := tasks[answers.each == 0]):
        notes.append(f"{len(unanswered):,} task(s) have no usable answer: {some_of(unanswered)}.")
    notes += alike_workers(workers)
    notes += doubts(answers, [] if choices_of else classes.names, skipped, origins)
    choices = [choices_of.get(each, [each]) for each in classes.names] if choices_of else None
    return LabelFile(
        name=name,
        answers=answers,
        tasks=tasks,
        workers=workers,
        classes=classes.names,
        gold=gold,
        skipped=skipped,
        notes=notes,
        choices=choices,
        joined_by=joined_by,
        origins=origins,
        read=_account(name, parts, answers, choices),
    )


def _require_room(name: str, answers: Answers) -> None:
    count = answers.classes
    pairs = min(len(answers), answers.workers * count)
    if (cells := count * max(count, answers.tasks, pairs)) > MOST_BELIEFS:
        raise InputError(
            f"{name} has {count:,} classes, too many for its size. Classes × the most of its "
            f"tasks ({answers.tasks:,}), (worker, label) pairs (up to {pairs:,}) and classes is "
            f"{cells:,}, and the limit is {MOST_BELIEFS:,}. Is the label column free text?"
        )


def _file_workers(sources: Sequence[TableSource], request: Request) -> Sequence[str | None]:
    """The name that each file would give its worker."""
    if len(sources) == 1 and request.layout != "per-worker":
        return [None]
    paths = [
        str(i) if isinstance(s, pd.DataFrame) else os.fspath(s) for i, s in enumerate(sources, 1)
    ]
    stems = [unpacked(Path(path)).stem for path in paths]
    return stems if len(set(stems)) == len(set(paths)) else paths


def _as_classes(cells: pd.Series, joined_by: str | None) -> tuple[pd.Series, dict[str, list[str]]]:
    """The class in each cell. If any holds several choices, also the choices of each such class."""
    nested = [
        c for c in cells.unique() if c.startswith(("[", "{")) or (joined_by and joined_by in c)
    ]
    if not nested:
        return cells, {}
    found = {cell: choices_in(cell, joined_by) for cell in nested}
    several = any(len(choices) > 1 for choices in found.values())
    names = {cell: JOIN.join(found[cell]) or (NOTHING if several else "") for cell in found}
    choices_of = {names[cell]: found[cell] for cell in found} if several else {}
    return cells.map(names).astype("str").fillna(cells), choices_of


def _gold(rows: pd.DataFrame, joined_by: str | None, several: bool) -> tuple[pd.Series, list[str]]:
    """What the file itself marks as known. A task with two such labels has none."""
    known = rows.loc[rows["status"] == GOLD, ["task", "label"]]
    if "gold" in rows:
        beside = rows[rows["gold"] != ""]
        labels, choices_of = _as_classes(beside["gold"], joined_by)
        # For a question with one answer, several gold ones are all acceptable.
        is_one = labels.map(lambda label: several or len(choices_of.get(label, "")) < 2).astype(
            bool
        )
        known = pd.concat([known, beside[["task"]].assign(label=labels)[is_one]])
    known = known[(known != "").all(axis=1)].drop_duplicates()
    disputed = known["label"].map(label_key).groupby(known["task"]).transform("nunique") > 1
    note = f"The gold of {some_of(known['task'][disputed].unique())} disagrees, and was left out."
    kept = known[~disputed]
    return one_for_each_task("", kept["task"], kept["label"]), [note] if disputed.any() else []


def _account(
    name: str, parts: Sequence[Rows], answers: Answers, choices: list[list[str]] | None
) -> str:
    shapes = dict.fromkeys(
        f"{part.format} ({', '.join(f'{role}: {part.origins[role]}' for role in ROLES)})"
        for part in parts
    )
    options = {label_key(choice) for each in choices or () for choice in each}
    classes = f"{len(options):,} choices" if choices else f"{answers.classes:,} classes"
    return (
        f"Read {name} as {' and '.join(shapes)}: {answers.tasks:,} tasks, "
        f"{np.count_nonzero(answers.load):,} workers, {len(answers):,} answers, {classes}."
    )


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


def _numbered(column: pd.Series, rows: pd.Index) -> tuple[pd.Index, Indices]:
    """The names, and these rows' places in them. Shorter come first, so numbers are in order."""
    codes, found = pd.factorize(column)
    names = found.drop("", errors="ignore").sort_values()
    names = names[names.str.len().to_numpy().argsort(kind="stable")]
    return names, np.asarray(names.get_indexer(found)[codes[rows]], np.int64)
