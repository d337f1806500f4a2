"""Random numbers computed by hashing, so that the same question always gets the same answer."""

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices, Points, Weights


def chance(key: int, workers: Indices, points: Points) -> Weights:
    """A uniform number in [0, 1) for each (worker, point) pair, fixed by the pair and the key."""
    hashed = _mix(_mix(workers.astype(np.uint64) + np.uint64(key)) + points.astype(np.uint64))
    return (hashed >> np.uint64(11)).astype(np.float64) * 2.0**-53


def _mix(x: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output at position x."""
    x = x * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))
