"""Workers' answers to tasks, as numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices

NO_LABEL = -1


def places_in_groups(groups: Indices, priority: NDArray[Any] | None = None) -> Indices:
    """For each row, how many rows of its group come before it, by `priority` or else by row."""
    order = np.lexsort((groups,) if priority is None else (priority, groups))
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places


@dataclass(frozen=True, eq=False)
class Offers:
    """Row i says that `worker[i]`'s answer to `task[i]` can be bought."""

    task: Indices
    worker: Indices

    def __len__(self) -> int:
        return len(self.task)


@dataclass(frozen=True, eq=False)
class Answers:
    """Row i says that `worker[i]` gave `task[i]` the class `label[i]`. No pair repeats.

    Each is numbered from 0, below `tasks`, `workers` or `classes`. Some numbers may be unused.
    """

    task: Indices
    worker: Indices
    label: Indices
    tasks: int
    workers: int
    classes: int

    def __len__(self) -> int:
        return len(self.task)

    def __getitem__(self, rows: NDArray[Any] | slice) -> "Answers":
        columns = self.task[rows], self.worker[rows], self.label[rows]
        return Answers(*columns, self.tasks, self.workers, self.classes)

    def rows_of(self, tasks: Indices, workers: Indices) -> Indices:
        """Where these pairs are, if the rows are sorted by task and then worker."""
        return np.searchsorted(self._pairs, tasks * self.workers + workers)

    @cached_property
    def _pairs(self) -> Indices:
        return self.task.astype(np.int64) * self.workers + self.worker

    @cached_property
    def each(self) -> Indices:
        """How many answers each task has."""
        return np.bincount(self.task, minlength=self.tasks)

    @cached_property
    def load(self) -> Indices:
        """How many answers each worker gave."""
        return np.bincount(self.worker, minlength=self.workers)

    @cached_property
    def votes(self) -> Indices:
        """For each task, how many workers chose each class."""
        votes: Indices = self.tally(None)
        return votes

    @cached_property
    def agreeing_pairs(self) -> Indices:
        """For each task, how many ordered pairs of its answers name the same class."""
        pairs: Indices = np.einsum("ij,ij->i", self.votes, self.votes) - self.each
        return pairs

    @cached_property
    def label_counts(self) -> Indices:
        """For each worker, how often they chose each class."""
        cells = self.worker.astype(np.int64) * self.classes + self.label
        return np.bincount(cells, None, self.workers * self.classes).reshape(-1, self.classes)

    def decide(self, beliefs: NDArray[Any], gold: Indices) -> Indices:
        """Each task's likeliest class, or `NO_LABEL` if nobody answered. Gold comes first.

        A tie goes to the class with more votes over all tasks, and then to the lower number.
        """
        by_popularity = np.argsort(-self.votes.sum(axis=0), kind="stable")
        likeliest = by_popularity[beliefs[:, by_popularity].round(12).argmax(axis=1)]
        return np.where((gold == NO_LABEL) & (self.each > 0), likeliest, gold)

    def tally(self, weights: NDArray[Any] | None) -> NDArray[Any]:
        """For each task and class, the summed weights of the rows that chose it."""
        cells = self.task.astype(np.int64) * self.classes + self.label
        return np.bincount(cells, weights, self.tasks * self.classes).reshape(-1, self.classes)
