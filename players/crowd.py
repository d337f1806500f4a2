"""A crowd, as arrays. A worker's answer is a hash of (seed, worker, point), so it never changes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices, Labels, Points, Weights
from pacwire.players.sources import Synthetic

ROWS_AT_ONCE = 2**16  # small enough to stay in the processor's cache


@dataclass(frozen=True, eq=False)
class Crowd:
    """Worker i flips the task's true label with probability `rates[i]`."""

    task: Synthetic
    rates: Weights
    key: int

    def answer(self, workers: Indices, points: Points) -> Labels:
        answers = np.empty(len(workers), np.bool_)
        for start in range(0, len(workers), ROWS_AT_ONCE):
            rows = slice(start, start + ROWS_AT_ONCE)
            flipped = _chance(self.key, workers[rows], points[rows]) < self.rates[workers[rows]]
            answers[rows] = self.task.target.predict(points[rows]) ^ flipped
        return answers


def _chance(key: int, workers: Indices, points: Points) -> Weights:
    """A number in [0, 1) for each row, as good as independent between different rows."""
    hashed = _mix(_mix(workers.astype(np.uint64) + np.uint64(key)) + points.astype(np.uint64))
    return (hashed >> np.uint64(11)).astype(np.float64) * 2.0**-53


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output at position x."""
    x = x * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
