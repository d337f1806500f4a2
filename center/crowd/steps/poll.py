"""Asking distinct random workers about a set of points, without buying any answer twice."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pacwire.center.crowd.steps.receipts import Receipts
from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol import CrowdNetwork

Vet = Callable[[Indices], Labels]


class Pool:
    """The workers who may be asked, in a secret random order. `vet` can turn some away."""

    def __init__(
        self, net: CrowdNetwork, workers: Indices | None = None, vet: Vet | None = None
    ) -> None:
        self.net = net
        self.vet = vet
        self.order = net.rng.permutation(net.setting.workers if workers is None else workers)

    def poll(self, count: int) -> "Poll":
        """A vote on new points, none of which is drawn unless each can have a label."""
        self.net.require_room(count)
        return Poll(self, self.net.draw(count))


@dataclass(frozen=True, eq=False)
class Walks:
    """Each point walks the pool from a random start, with a stride that visits everybody once.

    The pool's order is uniform, so each point meets a uniform sample without replacement, and
    needs no list of whom it has met.
    """

    order: Indices
    starts: Indices
    strides: Indices
    steps: Indices

    @classmethod
    def random(cls, pool: Pool, points: int) -> "Walks":
        rng = pool.net.rng
        size = len(pool.order)
        starts, strides = rng.integers(size, size=(2, points))
        while (stuck := np.flatnonzero(np.gcd(strides, size) != 1)).size:
            strides[stuck] = rng.integers(size, size=len(stuck))
        return cls(pool.order, starts, strides, np.zeros(points, np.int64))

    def __getitem__(self, rows: Indices) -> "Walks":
        return Walks(self.order, self.starts[rows], self.strides[rows], self.steps[rows])

    def advance(self, rows: Indices, counts: Indices) -> tuple[Indices, Indices]:
        """For each step taken, its walk's place in `rows`, and the worker met."""
        walk = np.repeat(np.arange(len(rows)), counts)
        step = np.arange(len(walk)) + (self.steps[rows] - counts.cumsum() + counts)[walk]
        self.steps[rows] += counts
        row = rows[walk]
        return walk, self.order[(self.starts[row] + step * self.strides[row]) % len(self.order)]


class Poll:
    """A vote on some points. `tally` has a row for each point, and a column for each class."""

    def __init__(self, pool: Pool, points: Points) -> None:
        self.pool = pool
        self.points = points
        self.tally = np.zeros((len(points), pool.net.setting.classes), np.int64)
        self.asked = np.zeros(len(points), np.int64)
        self._walks = Walks.random(pool, len(points))
        self._inherited = Receipts(pool.net)
        self._bought: list[Receipts] = []

    def __len__(self) -> int:
        return len(self.points)

    @property
    def majority(self) -> Labels:
        """Each point's commonest answer. A tie goes to the lower class."""
        return self.pool.net.setting.labels.cast(self.tally.argmax(axis=1))

    def lead(self, rows: Indices) -> Indices:
        """How far these points' commonest answers are ahead of the next."""
        second, first = np.sort(self.tally[rows])[:, -2:].T
        lead: Indices = first - second
        return lead

    def left(self, rows: Indices) -> Indices:
        """How many workers these points have yet to meet."""
        return len(self.pool.order) - self._walks.steps[rows]

    def more(self, rows: Indices, counts: int | Indices) -> None:
        """Ask this many more workers about each of these points, or all who are left."""
        rows, workers = self._next_workers(rows, counts)
        answers = self._inherited.buy_the_rest(rows, workers, self.points)
        self._bought.append(Receipts.of(self.pool.net, rows, workers, answers))
        np.add.at(self.asked, rows, 1)
        np.add.at(self.tally.ravel(), rows * self.tally.shape[1] + answers, 1)

    def held(self) -> Receipts:
        """Every answer so far."""
        self._bought = [self._inherited.joined(self._bought)]
        return self._bought[0]

    def fresh(self, rows: Indices) -> "Poll":
        """A new vote on some points, in ascending order, whose outcome ignores the answers so far.

        Workers who follow fixed functions are drawn anew, and their answers reused. A noisy
        worker's answer is the very luck that picked the point, so those already asked are left out.
        """
        poll = Poll(self.pool, self.points[rows])
        if self.pool.net.setting.mean_noise:
            poll._walks = self._walks[rows]
        elif self._bought or len(self._inherited):
            poll._inherited = self.held().only(rows)
        return poll

    def _next_workers(self, rows: Indices, counts: int | Indices) -> tuple[Indices, Indices]:
        """(row, worker) pairs. A worker whom the pool turns away is replaced by the next."""
        found = [np.zeros((2, 0), np.int64)]
        while (counts := np.minimum(counts, self.left(rows))).any():
            self.pool.net.require_room(max(int(counts.sum()) - len(self._inherited), 0))
            walk, workers = self._walks.advance(rows, counts)
            if self.pool.vet is None:
                return rows[walk], workers
            passed = self.pool.vet(workers)
            found.append(np.stack([rows[walk[passed]], workers[passed]]))
            counts = np.bincount(walk[~passed], minlength=len(rows))
        asked, workers = np.concatenate(found, axis=1)
        return asked, workers
