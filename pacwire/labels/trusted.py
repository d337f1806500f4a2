"""Trusted workers, whose answers the other workers never overrule."""

from collections.abc import Sequence

import numpy as np

from pacwire.errors import InputError, count_of, suggest
from pacwire.files.crowd.label_file import LabelFile
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Mask, Weights


def mark_trusted(file: LabelFile, names: Sequence[str]) -> Mask:
    """Mark the workers with these names, each of whom must be in the file."""
    for name in names:
        if name not in file.workers:
            raise InputError(
                f"--trusted: {file.name} has no worker {name!r}. {suggest(name, file.workers)}"
            )
    return np.asarray(file.workers.isin(names))


class TrustedAnswers:
    """`workers` marks the trusted workers. A task is disputed if they gave it different answers."""

    def __init__(self, answers: Answers, workers: Mask) -> None:
        self.workers = workers
        theirs = answers[workers[answers.worker]]
        self._labels = np.full(answers.tasks, NO_LABEL)
        self._labels[theirs.task] = theirs.label
        self._disputed = np.unique(theirs.task[theirs.label != self._labels[theirs.task]])
        self._labels[self._disputed] = NO_LABEL
        self._on_disputed = theirs[np.isin(theirs.task, self._disputed)]

    def add_to_gold(self, gold: Indices) -> Indices:
        """Treat their undisputed answers as known labels, on the tasks that have no gold."""
        return np.where(gold == NO_LABEL, self._labels, gold)

    def restrict(self, beliefs: Weights) -> Weights:
        """On a disputed task, keep only the classes that a trusted worker chose."""
        if not len(self._disputed):
            return beliefs
        was_chosen = self._on_disputed.votes[self._disputed] > 0
        restricted = beliefs.copy()
        restricted[self._disputed] = np.where(was_chosen, beliefs[self._disputed], -1)
        return restricted

    def describe(self, gold: Indices) -> list[str]:
        """Notes on the tasks where a trusted answer could not simply be taken."""
        notes = []
        if len(self._disputed):
            notes.append(
                f"Trusted workers disagree on {count_of(len(self._disputed), 'task')}. "
                "The likeliest of their answers was taken."
            )
        both_known = (gold != NO_LABEL) & (self._labels != NO_LABEL)
        if conflicts := (both_known & (gold != self._labels)).sum():
            notes.append(
                f"A trusted worker disagrees with the gold on {count_of(conflicts, 'task')}. The "
                "gold was kept."
            )
        return notes
