"""Asking distinct random workers about a set of points, without buying any answer twice."""

from collections.abc import Callable

import numpy as np

from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol import CrowdNetwork

Vet = Callable[[Indices], Labels]


class Pool:
    """The workers who may be asked, in a secret random order. `vet` can turn some away."""

    def __init__(
        self, net: CrowdNetwork, workers: Indices | None = None, vet: Vet | None = None
    ) -> None:
        self.net, self.vet = net, vet
        self.order = net.rng.permutation(net.setting.workers if workers is None else workers)


class Poll:
    """Each point walks the pool from a random start, with a stride that visits everybody once.

    The pool's order is uniform, so each point meets a uniform sample without replacement, and
    needs no list of whom it has met. `yes` and `asked` are its tallies.
    """

    def __init__(self, pool: Pool, points: Points) -> None:
        self.pool, self.points = pool, points
        self.yes, self.asked, self._steps = np.zeros((3, len(points)), np.int64)
        rng, size = pool.net.rng, len(pool.order)
        self._starts, self._strides = rng.integers(size, size=(2, len(points)))
        while (stuck := np.flatnonzero(np.gcd(self._strides, size) != 1)).size:
            self._strides[stuck] = rng.integers(size, size=len(stuck))
        self._held = np.zeros(0, np.int64)
        self._bought: list[Indices] = []

    def __len__(self) -> int:
        return len(self.points)

    @property
    def lead(self) -> Indices:
        """For each point, the votes for 1 less the votes for 0."""
        return 2 * self.yes - self.asked

    def left(self, rows: Indices) -> Indices:
        """How many workers these points have yet to meet."""
        return len(self.pool.order) - self._steps[rows]

    def more(self, rows: Indices, counts: int | Indices) -> None:
        """Ask this many more workers about each of these points, or all who are left."""
        rows, workers = self._next_workers(rows, counts)
        answers = buy_unless_held(self.pool.net, self._held, rows, workers, self.points)
        self._bought.append(receipts(self.pool.net, rows, workers, answers))
        np.add.at(self.asked, rows, 1)
        np.add.at(self.yes, rows[answers], 1)

    def held(self) -> Indices:
        """The sorted receipts of every answer so far."""
        self._bought = [np.unique(np.concatenate([self._held, *self._bought]))]
        return self._bought[0]

    def fresh(self, rows: Indices) -> "Poll":
        """A new vote on some points, in ascending order, whose outcome ignores the answers so far.

        Workers who follow fixed functions are drawn anew, and their answers reused. A noisy
        worker's answer is the very luck that picked the point, so those already asked are left out.
        """
        poll, net = Poll(self.pool, self.points[rows]), self.pool.net
        if net.setting.mean_noise:
            poll._starts, poll._strides = self._starts[rows], self._strides[rows]
            poll._steps = self._steps[rows]
        elif self._bought or len(self._held):
            old_rows, rest = np.divmod(self.held(), 2 * net.setting.workers)
            kept = np.isin(old_rows, rows)
            poll._held = rows.searchsorted(old_rows[kept]) * 2 * net.setting.workers + rest[kept]
        return poll

    def _next_workers(self, rows: Indices, counts: int | Indices) -> tuple[Indices, Indices]:
        order, vet, found = self.pool.order, self.pool.vet, [np.zeros((2, 0), np.int64)]
        while (counts := np.minimum(counts, self.left(rows))).any():
            self.pool.net.require_room(max(int(counts.sum()) - len(self._held), 0))
            own = np.repeat(np.arange(len(rows)), counts)
            steps = np.arange(len(own)) + (self._steps[rows] - counts.cumsum() + counts)[own]
            self._steps[rows] += counts
            asked = rows[own]
            workers = order[(self._starts[asked] + steps * self._strides[asked]) % len(order)]
            if vet is None:
                return asked, workers
            passed = vet(workers)
            found.append(np.stack([asked[passed], workers[passed]]))
            counts = np.bincount(own[~passed], minlength=len(rows))
        asked, workers = np.concatenate(found, axis=1)
        return asked, workers


def receipts(net: CrowdNetwork, rows: Indices, workers: Indices, answers: Labels) -> Indices:
    """One number for each answer, which sorts by row and then by worker."""
    return (rows * net.setting.workers + workers) * 2 + answers


def buy_unless_held(
    net: CrowdNetwork, held: Indices, rows: Indices, workers: Indices, points: Points
) -> Labels:
    """Each worker's answer for `points[row]`, from the sorted receipts where they have it."""
    if not len(held):
        return net.label(workers, points[rows])
    wanted = receipts(net, rows, workers, np.zeros(1, np.bool_))
    nearest = held.take(held.searchsorted(wanted), mode="clip")
    answers, new = (nearest & 1).astype(np.bool_), nearest >> 1 != wanted >> 1
    answers[new] = net.label(workers[new], points[rows[new]])
    return answers
