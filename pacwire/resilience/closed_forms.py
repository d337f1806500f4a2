"""Closed forms from Heinecke (2020, chapter 2), with the misprinted (1−μ)^k corrected to (1−μp)^k.

As in the thesis, x = 1−μ, q = 1−p and α = 1−μp.
"""

from collections.abc import Sequence
from math import comb
from typing import Any

import numpy as np


def star(k: Any, mu: Any, p: Any) -> Any:
    """Compute the expected number of infections in a star.

    The arguments may be NumPy arrays, which are broadcast together.

    Args:
        k: The number of leaves.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The expected number of infected vertices, out of k + 1.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.star(1, mu=0.1, p=0.5), 6)
        0.29
    """
    x = 1 - mu
    q = 1 - p
    alpha = 1 - mu * p
    return 1 - x * alpha**k + k * (1 - x * q - x**2 * p * alpha ** (k - (k > 0)))


def stars(k: Any, mu: Any, p: Any) -> Any:
    """Compute the infected fraction of a half-regular graph made of stars with k leaves.

    Each star leaves k − 1 vertices of L isolated, and they count too. This is the thesis's I_k.
    The arguments may be NumPy arrays, which are broadcast together.

    Args:
        k: The number of leaves of each star.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The expected infected fraction.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.stars(2, mu=0.55, p=0.4), 6)
        0.652465
    """
    return (star(k, mu, p) + (k - 1) * mu) / (2 * k)


def infinite_star(mu: Any, p: Any) -> Any:
    """Compute the limit of a star's infected fraction as the number of leaves grows.

    This is not an upper bound: a finite star can do worse.

    Args:
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The expected infected fraction.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.infinite_star(mu=0.63, p=0.7), 6)
        0.889
    """
    return 1 - (1 - mu) * (1 - p)


def infinite_path(mu: Any, p: Any) -> Any:
    """Compute the limit of a path's infected fraction as its length grows.

    Args:
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The expected infected fraction.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.infinite_path(mu=0.63, p=0.7), 6)
        0.939353
    """
    return 1 - (1 - mu) * (1 - p) ** 2 / (1 - p + mu * p) ** 2


def hubs(degree: int, mu: Any, p: Any) -> Any:
    """Compute the infected fraction when a few hubs in L are joined to all of R, for large n.

    The rest of L is isolated.

    Args:
        degree: The number of hubs, which is the degree of each R-vertex.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The limit of the expected infected fraction.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.hubs(1, mu=0.55, p=0.4), 6)
        0.64
    """
    return (mu + 1 - (1 - mu) * (1 - p) ** degree) / 2


def threshold_star(k: int, thresholds: Sequence[float]) -> float:
    """Compute the expected number of infections in a star, in the general threshold model.

    Args:
        k: The number of leaves.
        thresholds: The probabilities of the thresholds 0, 1, 2 and so on. With the probability
            that is left over, a vertex is never infected.

    Returns:
        The expected number of infected vertices, out of k + 1.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.threshold_star(1, [0.1, 0.45]), 6)
        0.29
    """
    from scipy.stats import binom

    mu_0, mu_1, *_ = *thresholds, 0.0

    def center_infected(leaves: int) -> float:
        reached = binom.sf(np.arange(len(thresholds)) - 1, leaves, mu_0)
        return float(reached @ np.asarray(thresholds))

    return center_infected(k) + k * (mu_0 + mu_1 * center_infected(max(k - 1, 0)))


def bicliques(degree: int, mu: Any, p: Any) -> Any:
    """Compute the infected fraction of disjoint copies of the complete bipartite graph K(d,d).

    Args:
        degree: d, the number of vertices on each side of a copy.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The expected infected fraction.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.bicliques(2, mu=0.3, p=0.4), 6)
        0.504584
    """
    q = 1 - p
    # Sum over the shapes of one vertex's cluster: a vertices on its side and b on the other.
    # connected[a, b] is the probability that a given set of that shape is connected.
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
    """Find the μ at which `bicliques` and `hubs` tie, the thesis's μ*.

    Args:
        degree: The degree of each R-vertex.
        p: The probability that an infected vertex infects a given neighbour.

    Returns:
        The μ below which disjoint copies of K(d,d) are the more resilient, for large n.

    Example:
        >>> from pacwire import resilience
        >>> round(resilience.cutoff(2, p=0.5), 6)
        0.299036
    """
    from scipy.optimize import brentq

    return float(brentq(lambda mu: bicliques(degree, mu, p) - hubs(degree, mu, p), 0, 0.75))
