"""Reads files of crowd labels as numbered answers."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.crowd.archives import with_workers_files
from pacwire.files.crowd.choices import JOIN, NOTHING, parse_choices
from pacwire.files.crowd.classes import are_binary, match_classes, merge_classes, parse_answers
from pacwire.files.crowd.gold import extract_gold
from pacwire.files.crowd.layouts import read_rows
from pacwire.files.crowd.options import CHOICES_IN_ROWS, GOLD, ROLES, AnswerRows, LabelOptions
from pacwire.files.crowd.sanity_checks import check_classes, check_ids, check_structure
from pacwire.files.crowd.usable import (
    describe_skipped,
    drop_repeats,
    join_choice_rows,
    select_votes,
)
from pacwire.files.spellings import loose_key, match_spellings
from pacwire.files.table import TableSource, name_of
from pacwire.files.text import unpacked_name
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Mask, Weights

LabelSources: TypeAlias = "TableSource | Sequence[TableSource]"
MOST_PROBABILITIES = 50_000_000  # in the largest array that aggregation needs


@dataclass(frozen=True, eq=False)
class LabelFile:
    """The answers in one or more files. Everything is sorted, so row order makes no difference.

    Attributes:
        name: The files' names, for messages.
        answers: The votes, as positions in `tasks`, `workers` and `classes`.
        tasks: The tasks' ids, as typed.
        workers: The workers' ids, as typed.
        classes: The classes' names, each in its commonest spelling.
        gold: The labels that the file itself marks as true, indexed by task.
        skipped: How many answers were skipped, by reason.
        notes: What the user should know about this reading.
        choices: The choices that make up each class, if an answer may hold several.
        joined_by: The text between several choices in the file.
        origins: Where in the file the task, the worker and the label were found.
        read: One line that gives the format, the columns and the counts.
        in_last_file: Whether each answer comes from the last of the files.
        stated: The confidence that each answer states, or NaN, if the files have such a column.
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
    in_last_file: Mask
    stated: Weights | None

    @cached_property
    def choice_names(self) -> list[str]:
        """Every choice that some worker ticked, if an answer may hold several."""
        return sorted(
            {each for choices in self.choices or () for each in choices}, key=str.casefold
        )

    def numbered(self, labels: pd.Series) -> Indices:
        """Each label's class number. One that no worker chose gets a number past the last."""
        names = {label: JOIN.join(self.choices_in(label)) for label in labels.unique()}
        class_of = match_classes(set(names.values()), self.classes)
        number_of: dict[str | None, int] = {name: i for i, name in enumerate(self.classes)}
        unchosen = len(self.classes)
        found = {label: number_of.get(class_of.get(names[label]), unchosen) for label in names}
        return np.asarray(labels.map(found), np.int64)

    def choices_in(self, label: str) -> list[str]:
        """The choices of a true label, which may be joined as in the answers, or with " + "."""
        if self.choices is None:
            return parse_choices(label, None) if label.startswith('["') else [label]
        choices = parse_choices(label.replace(self.joined_by or JOIN, JOIN), JOIN)
        spelling_of = match_spellings(choices, self.choice_names)
        return sorted({spelling_of.get(each, each) for each in choices}) or [NOTHING]

    def by_task(self, labels: pd.Series) -> Indices:
        """Labels indexed by task name, as a class number or `NO_LABEL` for each task."""
        numbers = pd.Series(self.numbered(labels), labels.index)
        return np.asarray(numbers.reindex(self.tasks, fill_value=NO_LABEL), np.int64)

    def digest(self) -> str:
        """A hash of the answers, which does not depend on the file's layout."""
        names = repr([list(self.tasks), list(self.workers), self.classes]).encode()
        columns = np.stack([self.answers.task, self.answers.worker, self.answers.label])
        return hashlib.sha256(names + columns.tobytes()).hexdigest()


def list_sources(sources: LabelSources) -> list[TableSource]:
    return [sources] if isinstance(sources, str | os.PathLike | pd.DataFrame) else list(sources)


def read_labels(sources: LabelSources, request: LabelOptions) -> LabelFile:
    """Read one file or DataFrame, or several, as one set of answers."""
    listed = list_sources(sources)
    parts = read_each_file(listed, request)
    name = name_of(listed[0]) + (f" and {len(listed) - 1:,} more" if len(listed) > 1 else "")
    origins = parts[0].origins
    notes = list(dict.fromkeys(note for part in parts for note in part.notes))
    rows = pd.concat([part.table for part in parts], ignore_index=True).fillna("")

    # Find the votes, and the class of each.
    choices_in_rows = request.choices == CHOICES_IN_ROWS
    joined_by = None if choices_in_rows else request.choices or parts[0].joined_by
    rows["label"], choices_of = parse_answers(rows["label"], joined_by, notes)
    votes, skipped = select_votes(rows, request, notes)
    if votes.empty:
        raise InputError(f"{name} has no usable answer. {describe_skipped(skipped)}".strip())
    if choices_in_rows:
        votes = join_choice_rows(votes, choices_of)
        votes["label"], choices_of = parse_answers(votes["label"], None, notes)
    if request.choices and not choices_of:
        raise InputError("No answer has several choices, so --choices cannot apply.")
    gold = extract_gold(rows, joined_by, bool(choices_of), notes)
    classes, label = _number_classes(pd.concat([votes["label"], gold]), bool(choices_of), notes)
    if len(classes) < 2:
        raise InputError(f"{name}: every answer is {classes[0]!r}, so there is nothing to decide.")

    # Number the tasks and the workers, and keep one answer for each pair of them.
    tasks, task = _number_ids(rows["task"], votes.index)
    workers, worker = _number_ids(rows["worker"].mask(rows["status"] == GOLD, ""), votes.index)
    answers = Answers(task, worker, label[: len(votes)], len(tasks), len(workers), len(classes))
    kept, repeats = drop_repeats(name, answers)
    answers, kept_rows = answers[kept], votes.index[kept]
    skipped = {reason: count for reason, count in (skipped | repeats).items() if count}
    if not len(answers):
        raise InputError(f"{name} has no usable answer. {describe_skipped(skipped)}")
    _check_size(name, answers)

    # Say what was left out, and what looks wrong.
    if skipped:
        notes.append(describe_skipped(skipped))
    if len(unanswered := tasks[answers.each == 0]):
        count = count_of(len(unanswered), "task")
        notes.append(f"Found no usable answer for {count}: {some_of(unanswered)}.")
    notes += [*check_ids(tasks, "tasks"), *check_ids(workers, "workers")]
    notes += check_structure(answers, skipped, origins)
    if not choices_of:
        notes += check_classes(answers, classes, origins)

    choices = [choices_of.get(each, [each]) for each in classes] if choices_of else None
    return LabelFile(
        name=name,
        answers=answers,
        tasks=tasks,
        workers=workers,
        classes=classes,
        gold=gold,
        skipped=skipped,
        notes=notes,
        choices=choices,
        joined_by=joined_by,
        origins=origins,
        read=_describe_reading(name, parts, answers, choices),
        in_last_file=np.asarray(kept_rows >= len(rows) - len(parts[-1].table)),
        stated=_parse_stated(rows["confidence"][kept_rows], notes)
        if "confidence" in rows
        else None,
    )


def read_each_file(sources: Sequence[TableSource], request: LabelOptions) -> list[AnswerRows]:
    if not sources:
        raise InputError("Name at least one file of labels.")
    with with_workers_files(sources) as files:
        workers = _name_file_workers(files, request)
        return [read_rows(file, request, name) for file, name in zip(files, workers, strict=True)]


def _name_file_workers(
    sources: Sequence[TableSource], request: LabelOptions
) -> Sequence[str | None]:
    """The name that each file would give its worker, if it has no column of workers."""
    if len(sources) == 1 and request.layout != "per-worker":
        return [None]
    paths = [
        str(number) if isinstance(source, pd.DataFrame) else name_of(source)
        for number, source in enumerate(sources, 1)
    ]
    stems = [unpacked_name(Path(path)).stem for path in paths]
    return stems if len(set(stems)) == len(set(paths)) else paths


def _parse_stated(cells: pd.Series, notes: list[str]) -> Weights | None:
    """Probabilities written as 0.8, 0,8 or 80%. With any other value, the column is not used."""
    numbers = pd.to_numeric(cells.str.rstrip("% ").str.replace(",", "."), errors="coerce")
    shares = numbers / np.where(cells.str.endswith("%"), 100, 1)
    if len(others := cells[~shares.between(0, 1) & (cells != "")]):
        notes.append(
            f"The column 'confidence' is not used, because {others.iloc[0]!r} is not a probability."
        )
        return None
    return np.asarray(shares, np.float64)


def _number_classes(
    labels: pd.Series, several_choices: bool, notes: list[str]
) -> tuple[list[str], Indices]:
    """The classes, and each label's position among them."""
    codes, found = pd.factorize(labels)
    spellings = merge_classes(dict(zip(found, np.bincount(codes), strict=True)))
    if not several_choices:  # whose spellings were noted choice by choice
        notes += spellings.notes("the labels")
    classes = spellings.names
    if are_binary(classes):  # false comes first, however the two are spelt
        classes.sort(key=lambda name: loose_key(name) in ("1", "true"))
    number_of = {name: number for number, name in enumerate(classes)}
    return classes, np.array([number_of[spellings.name_of[each]] for each in found], np.int64)[
        codes
    ]


def _number_ids(column: pd.Series, rows: pd.Index) -> tuple[pd.Index, Indices]:
    """The ids, and these rows' positions in them. Shorter ids come first, so 9 precedes 10."""
    codes, found = pd.factorize(column)
    if not found.str.isascii().all():  # macOS stores accents apart from their letters
        one_spelling = found.to_series().groupby(found.str.normalize("NFC")).transform("min")
        merged_codes, found = pd.factorize(one_spelling)
        codes = merged_codes[codes]
    lengths = found.str.len().to_numpy()
    order = found.argsort()
    order = order[lengths[order].argsort(kind="stable")]
    order = order[lengths[order] > 0]  # a blank is no id
    positions = np.full(len(found), -1, np.int64)
    positions[order] = np.arange(len(order))
    return found[order], positions[codes[rows]]


def _check_size(name: str, answers: Answers) -> None:
    classes = answers.classes
    pairs = min(len(answers), answers.workers * classes)
    probabilities = classes * max(classes, answers.tasks, pairs)
    if probabilities > MOST_PROBABILITIES:
        raise InputError(
            f"{name} has {classes:,} classes, too many for its size. With {answers.tasks:,} tasks "
            f"and {answers.workers:,} workers, they need a table of {probabilities:,} "
            f"probabilities, and the limit is {MOST_PROBABILITIES:,}. Is the label column free "
            "text?"
        )


def _describe_reading(
    name: str, parts: Sequence[AnswerRows], answers: Answers, choices: list[list[str]] | None
) -> str:
    formats = dict.fromkeys(
        f"{part.format} ({', '.join(f'{role}: {part.origins[role]}' for role in ROLES)})"
        for part in parts
    )
    counts = [
        count_of(answers.tasks, "task"),
        count_of(int(np.count_nonzero(answers.load)), "worker"),
        count_of(len(answers), "answer"),
        count_of(len(set().union(*choices)), "choice")
        if choices
        else count_of(answers.classes, "class", "classes"),
    ]
    return f"Read {name} as {' and '.join(formats)}: {', '.join(counts)}."
