"""How many examples ERM needs for error ε with probability 1 − δ, under label noise η."""

import math
from collections.abc import Callable

import numpy as np


def noise_margin(eta: float) -> float:
    """c(η) = 1 − 2√(η(1−η)), written so that it stays accurate near ½."""
    return (1 - 2 * eta) ** 2 / (1 + 2 * math.sqrt(eta * (1 - eta)))


def union_bound_size(complexity: float, epsilon: float, delta: float, eta: float) -> int:
    """The sample size for collaborators. It is a proved bound when `complexity` is ln|H|."""
    return math.ceil((complexity + math.log(1 / delta)) / (epsilon * noise_margin(eta)))


def practical_size(d: int, epsilon: float, delta: float, eta: float, multiplier: float = 1) -> int:
    """A sample size for crowds that sufficed in measurements on uniform data. It is not proved."""
    return math.ceil(multiplier * (d + math.log(1 / delta)) / (epsilon * (1 - 2 * eta) ** 2))


def vc_size(d: int, epsilon: float, delta: float, eta: float) -> int:
    """A proved sample size for exact ERM, when labels flip independently at a rate of at most η.

    Without noise this is the bound of Blumer et al. (1989). With noise, every bad hypothesis
    differs from the target on θεm sample points (Anthony and Shawe-Taylor 1993), and the flips
    favour none of them.
    """

    def log_growth(m: int) -> float:
        return d * math.log(math.e * m / d)

    def log_failure(m: int) -> float:
        if eta == 0:
            return math.log(2) + log_growth(2 * m) - epsilon * m / 2 * math.log(2)
        log_tie = math.log(4 * eta * (1 - eta))
        either = min(
            np.logaddexp(
                math.log(4) + log_growth(2 * m) - (1 - theta) ** 2 * epsilon * m / 4,
                log_growth(m) + theta * epsilon * m / 2 * log_tie,
            )
            for theta in (tenths / 10 for tenths in range(1, 10))
        )
        return float(either)

    return least(lambda m: log_failure(m) <= math.log(delta), max(d, math.ceil(8 / epsilon)))


def least(holds: Callable[[int], bool], start: int = 1) -> int:
    """The least n ≥ `start` for which a monotone condition holds, by doubling and bisection."""
    low = high = start
    while not holds(high):
        low = high + 1
        high *= 2
    # Not `bisect`, which stops at 2⁶³: the size for a noise bound just below ½ is larger.
    while low < high:
        middle = (low + high) // 2
        if holds(middle):
            high = middle
        else:
            low = middle + 1
    return high


def upper_limit(events: int, trials: int, failure: float) -> float:
    """A Clopper–Pearson upper bound on a probability, wrong with probability at most `failure`."""
    from scipy.special import betainccinv

    return 1.0 if events >= trials else float(betainccinv(events + 1, trials - events, failure))
