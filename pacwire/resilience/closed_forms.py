"""Closed forms from Heinecke (2020, chapter 2), with (1−μp)^k for the misprinted (1−μ)^k.

Arguments may be arrays. x = 1−μ, q = 1−p and α = 1−μp, as in the thesis.
"""

from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np


def star(k: Any, mu: Any, p: Any) -> Any:
    """The expected number of infections in a star with k leaves."""
    x = 1 - mu
    q = 1 - p
    alpha = 1 - mu * p
    return 1 - x * alpha**k + k * (1 - x * q - x**2 * p * alpha ** (k - (k > 0)))


def stars(k: Any, mu: Any, p: Any) -> Any:
    """I_k: the infected fraction of a k-star together with k−1 isolated vertices."""
    return (star(k, mu, p) + (k - 1) * mu) / (2 * k)


def infinite_star(mu: Any, p: Any) -> Any:
    """The infected fraction as the leaves grow in number. It does not bound finite stars."""
    return 1 - (1 - mu) * (1 - p)


def infinite_path(mu: Any, p: Any) -> Any:
    """The infected fraction of an endless path."""
    return 1 - (1 - mu) * (1 - p) ** 2 / (1 - p + mu * p) ** 2


def hubs(degree: int, mu: Any, p: Any) -> Any:
    """The infected fraction when `degree` hubs serve all of R, as n grows."""
    return (mu + 1 - (1 - mu) * (1 - p) ** degree) / 2


def threshold_star(k: int, thresholds: Sequence[float]) -> float:
    """The expected number of infections in a k-star, in the general threshold model."""
    from scipy.stats import binom

    mu_0, mu_1, *_ = *thresholds, 0.0

    def center_falls(leaves: int) -> float:
        reached = binom.sf(np.arange(len(thresholds)) - 1, leaves, mu_0)
        return float(reached @ np.asarray(thresholds))

    return center_falls(k) + k * (mu_0 + mu_1 * center_falls(max(k - 1, 0)))


def bicliques(degree: int, mu: Any, p: Any) -> Any:
    """The infected fraction of disjoint copies of K_{d,d}, by its clusters' sizes on each side."""
    q = 1 - p
    connected = dict[tuple[int, int], Any]()
    healthy = 0
    for a, b in ((a, b) for a in range(1, degree + 1) for b in range(degree + 1)):
        connected[a, b] = 1 - sum(
            comb(a - 1, i - 1) * comb(b, j) * chance * q ** (i * (b - j) + j * (a - i))
            for (i, j), chance in connected.items()
            if j <= b
        )
        cut_off = q ** (a * (degree - b) + b * (degree - a))
        ways = comb(degree - 1, a - 1) * comb(degree, b)
        healthy += ways * connected[a, b] * cut_off * (1 - mu) ** (a + b)
    return 1 - healthy


def cutoff(degree: int, p: float) -> float:
    """μ*: for large n, disjoint copies of K_{d,d} beat `hubs` below this μ."""
    from scipy.optimize import brentq

    return float(brentq(lambda mu: bicliques(degree, mu, p) - hubs(degree, mu, p), 0, 0.75))
