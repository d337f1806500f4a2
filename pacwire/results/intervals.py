"""Means, with intervals over trials."""

import math
from collections.abc import Sequence

import numpy as np

CONFIDENCE = 0.95
FEWEST_FOR_AN_INTERVAL = 3


def mean_interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean, and Student's 95% interval. With fewer than three values, its ends are NaN."""
    from scipy import stats

    mean = float(np.mean(values)) if len(values) else math.nan
    if len(values) < FEWEST_FOR_AN_INTERVAL:
        return mean, math.nan, math.nan
    return mean, *t_interval(mean, float(stats.sem(values)), len(values) - 1)


def t_interval(estimate: float, standard_error: float, freedom: int) -> tuple[float, float]:
    """Student's 95% interval around an estimate, with this many degrees of freedom."""
    from scipy import stats

    low, high = stats.t.interval(CONFIDENCE, freedom)
    return estimate + float(low) * standard_error, estimate + float(high) * standard_error
