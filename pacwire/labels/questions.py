"""Splitting tasks into the questions that are voted on: a class, or yes or no for each choice.

`encode` turns labels by task into a number for each question, and `decode` turns those back.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pacwire.errors import InputError
from pacwire.files.crowd.choices import JOIN, NOTHING
from pacwire.files.crowd.label_file import LabelFile
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Weights

MOST_TICKS = 20_000_000  # answers × choices


@dataclass(frozen=True, eq=False)
class SingleChoice:
    """Each task is one question, whose answer is one of the classes in `names`."""

    file: LabelFile
    answers: Answers
    names: list[str]
    per_task = 1

    @property
    def outcomes(self) -> list[str]:
        """The possible answers to one question."""
        return self.names

    def encode(self, labels: pd.Series) -> Indices:
        return self.file.by_task(labels)

    def decode(self, labels: Indices) -> list[str]:
        return list(np.array([*self.names, ""], object)[labels])

    def by_task(self, probabilities: Weights) -> Weights:
        return probabilities


@dataclass(frozen=True, eq=False)
class MultipleChoice:
    """Question t × `per_task` + c asks whether choice c holds for task t."""

    file: LabelFile
    answers: Answers
    names: list[str]
    outcomes = ("not chosen", "chosen")

    @property
    def per_task(self) -> int:
        return len(self.names)

    def encode(self, labels: pd.Series) -> Indices:
        ticks = np.full((len(self.file.tasks), self.per_task), NO_LABEL)
        places = self.file.tasks.get_indexer(labels.index)
        chosen = list(map(self.file.choices_in, labels))
        ticks[places[places >= 0]] = _ticks(chosen, self.names)[places >= 0]
        return ticks.ravel()

    def decode(self, labels: Indices) -> list[str]:
        names = np.array(self.names, object)
        return [
            "" if ticks[0] == NO_LABEL else JOIN.join(sorted(names[ticks == 1])) or NOTHING
            for ticks in labels.reshape(-1, self.per_task)
        ]

    def by_task(self, probabilities: Weights) -> Weights:
        return probabilities[:, 1].reshape(-1, self.per_task)


Questions = SingleChoice | MultipleChoice


def split_into_questions(file: LabelFile) -> Questions:
    """One question for each task, or one for each choice if an answer can hold several."""
    whole = file.answers
    if file.choices is None:
        return SingleChoice(file, whole, file.classes)
    names = file.choice_names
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
    return MultipleChoice(file, answers[np.argsort(task, kind="stable")], names)


def _ticks(chosen: list[list[str]], names: list[str]) -> Indices:
    """A row for each answer, with a 1 for each of the `names` that it chose."""
    ticks = [[name in each for name in names] for each in chosen]
    return np.array(ticks, np.int64).reshape(-1, len(names))
