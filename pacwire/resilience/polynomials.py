"""A small graph's healthy count as a polynomial with integer coefficients, for exact comparison.

Explore a cluster from its lowest vertex, testing only edges that lead out of it. Let
`coefficients[s, t]` be the number of explorations that end with s vertices after finding t closed
edges. With x = 1−μ and q = 1−p, the expected healthy count is

    Σ coefficients[s, t] · s x^s · p^(s−1) q^t.

No term is negative, so floating point loses little precision.
"""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from pacwire.kernels import Array, kernel


def polynomial_coefficients(graphs: Sequence[Sequence[tuple[int, int]]]) -> Array:
    """The coefficients of several connected graphs with equal numbers of vertices and edges."""
    ends = np.array(graphs, np.int64).reshape(len(graphs), -1, 2)
    n = int(ends.max(initial=0)) + 1
    coefficients = np.zeros((len(ends), n + 1, ends.shape[1] + 1))
    for graph, tally in zip(ends, coefficients, strict=True):
        _explore(graph, tally)
    return coefficients


def healthy_count(coefficients: Array, mus: Array, p: float) -> Array:
    """Evaluate the polynomials, with a row for each μ and a column for each graph."""
    s = np.arange(1, coefficients.shape[1])
    t = np.arange(coefficients.shape[2])
    by_size = np.einsum("gst,t->sg", coefficients[:, 1:], (1 - p) ** t)
    return np.asarray((s * (1 - mus[:, None]) ** s * p ** (s - 1)) @ by_size)


def exact_healthy_counts(coefficients: Array, mu: float, p: float) -> list[Fraction]:
    """Evaluate the polynomials exactly, taking μ and p to be the decimals that they print as."""
    x = 1 - Fraction(str(mu))
    open_ = Fraction(str(p))
    _, sizes, closed = coefficients.shape
    scale = x.denominator**sizes * open_.denominator ** (sizes + closed)
    used = np.argwhere(coefficients.any(axis=0)).tolist()
    terms = [int(scale * s * x**s * open_ ** (s - 1) * (1 - open_) ** t) for s, t in used]
    counts = coefficients[:, coefficients.any(axis=0)].astype(np.int64).astype(object)
    return [Fraction(total, scale) for total in counts @ np.array(terms, object)]


@kernel
def _explore(ends: Array, coefficients: Array) -> None:
    n = len(coefficients) - 1
    m = len(ends)
    incident = np.zeros(n, np.int64)
    for edge in range(m):
        incident[ends[edge, 0]] |= 1 << edge
        incident[ends[edge, 1]] |= 1 << edge
    for root in range(n):
        # Each entry: the cluster, the edges that touch it, those still to test, s and t.
        stack = [(1 << root, incident[root], incident[root], 1, 0)]
        while stack:
            cluster, touched, untested, size, closed = stack.pop()
            for edge in range(m):
                if untested >> edge & 1:
                    untested ^= 1 << edge
                    v = ends[edge, cluster >> ends[edge, 0] & 1]
                    if v > root:
                        outward = untested & ~incident[v] | incident[v] & ~touched
                        grown = cluster | 1 << v, touched | incident[v]
                        stack.append((*grown, outward, size + 1, closed))
                    closed += 1
            coefficients[size, closed] += 1
