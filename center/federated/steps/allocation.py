"""Dividing a number of rows among sites and classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices


def split_in_proportion(count: int, weights: NDArray[Any]) -> Indices:
    """Whole parts in proportion to `weights`. They sum to `count`, unless every weight is 0."""
    ends = np.rint(np.append(0, weights.cumsum()) * count / (weights.sum() or 1))
    return np.asarray(np.diff(ends), np.int64)


def split_equally(count: int, capacities: Indices) -> Indices:
    """Parts that are as equal as they can be, when none may exceed its capacity."""
    parts = np.zeros(len(capacities), np.int64)
    for done, i in enumerate(np.argsort(capacities, kind="stable")):
        parts[i] = min(capacities[i], (count - parts.sum()) // (len(capacities) - done))
    return parts
