"""Every answer that the center has bought, and what they say of the workers and the rows.

A worker is taken to be right with some accuracy, and to err evenly. Each answer is judged by the
other answers to its row, and each of those by its worker's other answers: belief propagation, as in
Karger, Oh and Shah (2011). The spread of accuracies in the crowd is learned along the way.
"""

import math
from collections.abc import Callable

import numpy as np

from pacwire.center.crowd.steps.selectors import TaskLimit
from pacwire.center.labelling.steps.spending import pool_of
from pacwire.learning.answers import places_in_groups
from pacwire.learning.crowds.beliefs import softmax, vote_weights
from pacwire.learning.sample import Indices, Labels, Mask, Weights
from pacwire.protocol import CrowdNetwork

SKILLS = np.array([-0.96, -0.7, -0.4, -0.2, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96])
# Before any answer: from 0, a guesser, to 1, who is never wrong. It is worth this many workers.
FIRST_SPREAD = np.array([2, 1, 1, 1, 4, 4, 6, 6, 6, 6, 6, 6, 6, 5, 3]) / 63
PRIOR_WORKERS = 8
SWEEPS = 4
LARGEST_SAMPLE = 500  # of workers, to learn whether the crowd backs the labels
CLEARLY = 2.5  # standard deviations
LEANING = 1.5  # less is no reason to take the leaders for a gang, nor to be sure of them
KEY_ACCURACY = 0.9  # taken for the model, on the rows that it is surest of


class Panel:
    """`chances` has a row for each worker met: the posterior over `accuracies`.

    `backing` is how far above chance the workers agree with the labels, in standard deviations.
    """

    def __init__(self, net: CrowdNetwork) -> None:
        setting = pool_of(net)
        self._net = net
        self._classes = setting.classes
        guessing = 1 / setting.classes
        self.accuracies: Weights = guessing + SKILLS * np.where(SKILLS < 0, guessing, 1 - guessing)
        self.spread = FIRST_SPREAD
        self.backing = 0.0
        self._order = net.rng.permutation(setting.workers)
        self._limit = TaskLimit.of(setting).task_limit or math.inf
        # Workers are numbered here in the order in which they were met.
        self.rows, self.workers, self.labels = np.zeros((3, 0), np.int64)
        self._weights = np.zeros(0)
        self.chances = np.zeros((0, len(SKILLS)))
        self._examined = self.chances  # log-likelihoods from outside the answers held
        self._from_answers = self.chances
        self._asked = np.zeros(0, np.int64)

    @property
    def bought(self) -> int:
        return len(self._asked)

    @property
    def met(self) -> int:
        return len(self.chances)

    @property
    def accuracy(self) -> Weights:
        return self.chances @ self.accuracies

    @property
    def load(self) -> Indices:
        return np.bincount(self._asked % len(self._order), minlength=self.met)

    @property
    def spare(self) -> Weights:
        """How many more labels each worker may give."""
        return self._limit - self.load.astype(np.float64)

    @property
    def is_backed(self) -> bool:
        """Whether the crowd clearly agrees with the labels, or asking more of it would not tell."""
        return self.backing >= CLEARLY or self._has_met_enough

    @property
    def _has_met_enough(self) -> bool:
        return self.met >= min(LARGEST_SAMPLE, len(self._order))

    def names(self, workers: Indices) -> Indices:
        return self._order[workers]

    def meet(self, count: int) -> Indices:
        """Up to this many workers who are new."""
        new = np.arange(self.met, min(self.met + count, len(self._order)))
        self.chances = np.vstack([self.chances, np.tile(self.spread, (len(new), 1))])
        self._examined = np.pad(self._examined, [(0, len(new)), (0, 0)])
        return new

    def has_answered(self, workers: Indices, rows: Indices) -> Mask:
        return np.isin(rows * len(self._order) + workers, self._asked)

    def buy(self, workers: Indices, rows: Indices) -> int:
        """As many of these answers as the budget and the task limit allow, and none twice."""
        first = np.unique(rows * len(self._order) + workers, return_index=True)[1]
        new = ~self.has_answered(workers, rows) & np.isin(np.arange(len(rows)), first)
        workers, rows = workers[new], rows[new]
        allowed = np.flatnonzero(places_in_groups(workers) < self.spare[workers])
        allowed = allowed[: int(min(len(allowed), self._net.labels_left))]
        workers, rows = workers[allowed], rows[allowed]
        labels = self._net.label(self.names(workers), rows)
        self._weights = np.append(self._weights, self._weight_of(self.accuracy[workers]))
        self._asked = np.append(self._asked, rows * len(self._order) + workers)
        self.rows = np.append(self.rows, rows)
        self.workers = np.append(self.workers, workers)
        self.labels = np.append(self.labels, labels)
        return len(rows)

    def beliefs(self) -> tuple[Indices, Weights]:
        """The rows that have answers, and the chance of each class for each."""
        rows, place = np.unique(self.rows, return_inverse=True)
        return rows, softmax(self._evidence(place))

    def examine(self, workers: Indices, rows: Indices, key: Callable[[Indices], Labels]) -> int:
        """Buy answers, and judge them by a key that shares no worker's luck."""
        if count := self.buy(workers, rows):
            agrees = self.labels[-count:] == key(self.rows[-count:])
            right = np.where(agrees, KEY_ACCURACY, (1 - KEY_ACCURACY) / (self._classes - 1))
            np.add.at(self._examined, self.workers[-count:], self._likelihood(right))
        return count

    def forget(self, workers: Mask) -> None:
        """Drop these workers' later answers, but not what they have shown of themselves."""
        self._examined[workers] += self._from_answers[workers]
        kept = ~workers[self.workers]
        kept[self._first_answers()] = True
        self.rows = self.rows[kept]
        self.workers = self.workers[kept]
        self.labels = self.labels[kept]
        self._weights = self._weights[kept]

    def judge(self) -> None:
        """Bring the workers' accuracies up to date.

        Agreement alone cannot tell a gang from experts. Every worker was met at random, so if most
        contradict those whom we trust, then we have it backwards.
        """
        self._propagate()
        if self.backing < -(LEANING if self._has_met_enough else CLEARLY):
            self._weights = np.where(self._weights > 0, -1.0, 1.0)
            self.spread = FIRST_SPREAD
            self._propagate()

    def _propagate(self) -> None:
        from scipy.sparse import csr_array

        _, place = np.unique(self.rows, return_inverse=True)
        shared = np.flatnonzero(np.bincount(place)[place] > 1)
        workers = self.workers[shared]
        own_answer = np.arange(len(shared)), self.labels[shared]
        of_worker = csr_array(
            (np.ones(len(shared)), (workers, own_answer[0])), (self.met, len(shared))
        )
        for _ in range(SWEEPS):
            by_others = self._evidence(place)[place[shared]]
            by_others[own_answer] -= self._weights[shared]
            right = softmax(by_others)[own_answer]
            likelihood = self._likelihood(right)
            self._from_answers = of_worker @ likelihood
            posterior = self._from_answers + self._examined + np.log(self.spread)
            self.chances = softmax(posterior)
            counts = self.chances.sum(axis=0) + PRIOR_WORKERS * FIRST_SPREAD
            self.spread = counts / counts.sum()
            accuracy = self.accuracy[self.workers]
            accuracy[shared] = softmax(posterior[workers] - likelihood) @ self.accuracies
            self._weights = self._weight_of(accuracy)
        # Only first answers are a fair sample: who is asked again depends on how they did.
        agreement = right[np.isin(shared, self._first_answers())]
        guessing = 1 / self._classes
        deviation = math.sqrt(guessing * (1 - guessing) * max(len(agreement), 1))
        self.backing = (agreement - guessing).sum() / deviation

    def _first_answers(self) -> Indices:
        return np.unique(self.workers, return_index=True)[1]

    def _likelihood(self, right: Weights) -> Weights:
        """Of each answer at each accuracy, in logarithms, given the chance that it is right."""
        astray = np.outer(1 - right, 1 - self.accuracies) / (self._classes - 1)
        likelihood: Weights = np.log(np.outer(right, self.accuracies) + astray)
        return likelihood

    def _weight_of(self, accuracy: Weights) -> Weights:
        return vote_weights(accuracy, self._classes)

    def _evidence(self, place: Indices) -> Weights:
        """For each row, by its `place` among them, its answers' log-odds for each class."""
        size = (place.max(initial=-1) + 1) * self._classes
        cells = np.bincount(place * self._classes + self.labels, self._weights, size)
        return cells.reshape(-1, self._classes).astype(np.float64)
