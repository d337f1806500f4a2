"""A task as the questions that are decided for it: its class, or a yes or no for each choice."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pacwire.errors import InputError
from pacwire.files.crowd.choices import JOIN, NOTHING
from pacwire.files.crowd.label_file import LabelFile
from pacwire.files.sites import group, label_key
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Weights

MOST_TICKS = 20_000_000  # answers × choices


@dataclass(frozen=True, eq=False)
class OneClass:
    """`answers` has a row for each question. `names` are what a task has a chance for."""

    file: LabelFile
    answers: Answers
    names: list[str]
    each = 1

    @property
    def outcomes(self) -> list[str]:
        """What one question may be answered."""
        return self.names

    def numbered(self, labels: pd.Series) -> Indices:
        return self.file.by_task(labels)

    def named(self, labels: Indices) -> list[str]:
        return list(np.array([*self.names, ""], object)[labels])

    def by_task(self, chances: Weights) -> Weights:
        return chances


@dataclass(frozen=True, eq=False)
class SeveralChoices:
    """Question t × `each` + c asks whether choice c holds for task t."""

    file: LabelFile
    answers: Answers
    names: list[str]
    outcomes = ("not chosen", "chosen")

    @property
    def each(self) -> int:
        return len(self.names)

    def numbered(self, labels: pd.Series) -> Indices:
        ticks = np.full((len(self.file.tasks), self.each), NO_LABEL)
        places = self.file.tasks.get_indexer(labels.index)
        chosen = list(map(self.file.choices_in, labels))
        ticks[places[places >= 0]] = _ticks(chosen, self.names)[places >= 0]
        return ticks.ravel()

    def named(self, labels: Indices) -> list[str]:
        names = np.array(self.names, object)
        return [
            "" if ticks[0] == NO_LABEL else JOIN.join(sorted(names[ticks == 1])) or NOTHING
            for ticks in labels.reshape(-1, self.each)
        ]

    def by_task(self, chances: Weights) -> Weights:
        return chances[:, 1].reshape(-1, self.each)


Questions = OneClass | SeveralChoices


def questions_of(file: LabelFile) -> Questions:
    whole = file.answers
    if file.choices is None:
        return OneClass(file, whole, file.classes)
    names = group(pd.Series([name for each in file.choices for name in each]), label_key).names
    count = len(names)
    if len(whole) * count > MOST_TICKS:
        raise InputError(
            f"{file.name} has {count:,} choices for each of {len(whole):,} answers, and the limit "
            f"is {MOST_TICKS:,} in all. Is the label column free text?"
        )
    task = (whole.task[:, None] * count + np.arange(count)).ravel()
    ticks = _ticks(file.choices, names)[whole.label].ravel()
    answers = Answers(
        task, whole.worker.repeat(count), ticks, whole.tasks * count, whole.workers, 2
    )
    return SeveralChoices(file, answers[np.argsort(task, kind="stable")], names)


def _ticks(chosen: list[list[str]], names: list[str]) -> Indices:
    keys = list(map(label_key, names))
    rows = [set(map(label_key, each)) for each in chosen]
    return np.array([[key in row for key in keys] for row in rows], np.int64).reshape(-1, len(keys))
