"""Means, with intervals over trials."""

import math
from collections.abc import Sequence

import numpy as np

TAIL = 0.025


def mean_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean, and Student's 95% interval. One value gives no interval."""
    if len(values) < 2:
        return values[0] if values else math.nan, math.nan, math.nan
    mean = float(np.mean(values))
    reach = student(len(values) - 1) * float(np.std(values, ddof=1)) / math.sqrt(len(values))
    return mean, mean - reach, mean + reach


def student(freedom: int) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 1 - TAIL))
