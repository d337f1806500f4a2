"""Asking distinct random workers about a set of points, without buying any answer twice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacwire.center.crowd.steps.answer_cache import AnswerCache
from pacwire.learning.sample import Indices, Labels, Mask, Points
from pacwire.protocol import CrowdNetwork


class WorkerPool:
    """The workers who may be asked, in a random order.

    `is_eligible`, if given, is called on workers as they are drawn, and can turn some away.
    """

    def __init__(
        self,
        net: CrowdNetwork,
        workers: Indices | None = None,
        is_eligible: Callable[[Indices], Mask] | None = None,
    ) -> None:
        self.net = net
        self.is_eligible = is_eligible
        self.order = net.rng.permutation(net.setting.workers if workers is None else workers)

    def __len__(self) -> int:
        return len(self.order)

    def open_vote(self, points: int) -> "Vote":
        """Start a vote on fresh points. None is drawn unless the budget has a label for each."""
        self.net.require_room(points)
        return Vote(self, self.net.draw(points))


@dataclass(frozen=True, eq=False)
class WorkerSampler:
    """Draws workers without replacement for each point, with no list of who has been drawn.

    Each point steps through the pool from a random start, by a stride that visits every worker
    once. The pool's order is random, so each point gets a uniform sample.
    """

    order: Indices
    starts: Indices
    strides: Indices
    drawn: Indices

    @classmethod
    def start(cls, pool: WorkerPool, points: int) -> "WorkerSampler":
        rng = pool.net.rng
        starts, strides = rng.integers(len(pool), size=(2, points))
        while (not_coprime := np.flatnonzero(np.gcd(strides, len(pool)) != 1)).size:
            strides[not_coprime] = rng.integers(len(pool), size=len(not_coprime))
        return cls(pool.order, starts, strides, np.zeros(points, np.int64))

    def __getitem__(self, rows: Indices) -> "WorkerSampler":
        return WorkerSampler(self.order, self.starts[rows], self.strides[rows], self.drawn[rows])

    def draw(self, rows: Indices, counts: Indices) -> tuple[Indices, Indices]:
        """Draw `counts[i]` workers for `rows[i]`. Return each draw's i, and its worker."""
        which = np.repeat(np.arange(len(rows)), counts)
        first_draw = counts.cumsum() - counts
        step = np.arange(len(which)) + (self.drawn[rows] - first_draw)[which]
        self.drawn[rows] += counts
        row = rows[which]
        return which, self.order[(self.starts[row] + step * self.strides[row]) % len(self.order)]


class Vote:
    """The votes so far on a list of points. A `row` is a point's position in that list.

    Attributes:
        tally: For each point, the votes for each class.
        asked: For each point, how many workers have voted.
    """

    def __init__(self, pool: WorkerPool, points: Points) -> None:
        self.pool = pool
        self.points = points
        self.tally = np.zeros((len(points), pool.net.setting.classes), np.int64)
        self.asked = np.zeros(len(points), np.int64)
        self._sampler = WorkerSampler.start(pool, len(points))
        self._from_earlier_vote = AnswerCache(pool.net)
        self._answers: list[AnswerCache] = []

    def __len__(self) -> int:
        return len(self.points)

    @property
    def majority(self) -> Labels:
        """Each point's commonest answer. A tie goes to the lower class."""
        return self.pool.net.setting.labels.cast(self.tally.argmax(axis=1))

    def lead(self, rows: Indices) -> Indices:
        """Return how far each point's commonest answer is ahead of the next."""
        second, first = np.sort(self.tally[rows])[:, -2:].T
        lead: Indices = first - second
        return lead

    def workers_left(self, rows: Indices) -> Indices:
        """Return how many workers have not been drawn for each point."""
        return len(self.pool) - self._sampler.drawn[rows]

    def ask(self, rows: Indices, counts: int | Indices) -> None:
        """Ask this many more workers about each of these points, or all who are left."""
        rows, workers = self._draw_workers(rows, counts)
        answers = self._from_earlier_vote.get_or_buy(rows, workers, self.points)
        self._answers.append(AnswerCache.from_answers(self.pool.net, rows, workers, answers))
        np.add.at(self.asked, rows, 1)
        np.add.at(self.tally.ravel(), rows * self.tally.shape[1] + answers, 1)

    def collect_answers(self) -> AnswerCache:
        """Return every answer held for these points."""
        self._answers = [self._from_earlier_vote.merge(self._answers)]
        return self._answers[0]

    def revote(self, rows: Indices) -> "Vote":
        """Start a new vote on some rows, in ascending order, that is independent of this one.

        Workers who follow fixed functions are drawn anew, and answers already held are reused. A
        noisy worker's answer may be the very mistake that got the point chosen, so in a noisy
        crowd those who were already asked are left out.
        """
        setting = self.pool.net.setting
        new_vote = Vote(self.pool, self.points[rows])
        has_answers = self._answers or len(self._from_earlier_vote)
        if setting.mean_noise:
            new_vote._sampler = self._sampler[rows]
        elif has_answers:
            new_vote._from_earlier_vote = self.collect_answers().select(rows)
        return new_vote

    def _draw_workers(self, rows: Indices, counts: int | Indices) -> tuple[Indices, Indices]:
        """Return (row, worker) pairs. A worker who is not eligible is replaced by the next."""
        pairs = [np.zeros((2, 0), np.int64)]
        while (counts := np.minimum(counts, self.workers_left(rows))).any():
            self.pool.net.require_room(max(int(counts.sum()) - len(self._from_earlier_vote), 0))
            which, workers = self._sampler.draw(rows, counts)
            if self.pool.is_eligible is None:
                return rows[which], workers
            eligible = self.pool.is_eligible(workers)
            pairs.append(np.stack([rows[which[eligible]], workers[eligible]]))
            counts = np.bincount(which[~eligible], minlength=len(rows))
        rows, workers = np.concatenate(pairs, axis=1)
        return rows, workers
