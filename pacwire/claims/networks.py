"""Heinecke's (2020, chapter 2) claims about contagion. Every number here is exact."""

from itertools import product
from typing import Any

import networkx as nx
import numpy as np

from pacwire import resilience
from pacwire.claims.evidence import Check, ClaimEvidence, exact
from pacwire.claims.runner import ClaimRunner, claim
from pacwire.resilience.drawing import graph_figure, stars_figure

ROUNDING = 1e-12
TREES_ON_FIVE = {
    "the star": nx.star_graph(4),
    "the path": nx.path_graph(5),
    "the fork": nx.Graph([(0, 1), (1, 2), (2, 3), (2, 4)]),
}


def _infected(mu: float, p: float, *parts: Any, isolated: int = 0) -> float:
    graph = nx.disjoint_union_all([*parts, nx.empty_graph(isolated)])
    return resilience.score(graph, mu, p).infected


def _infected_in_stars(k: int, mu: float, p: float) -> float:
    """The infected share of a star with k leaves, together with k − 1 isolated vertices."""
    return _infected(mu, p, nx.star_graph(k), isolated=k - 1)


def _check_less(what: str, smaller: float, larger: float) -> Check:
    """Check that `smaller` is less than `larger` by more than rounding error."""
    return Check(what, *exact(larger - smaller), at_least=ROUNDING)


@claim("Heinecke 2020, Theorem 1")
def theorem_1(runner: ClaimRunner) -> ClaimEvidence:
    """At degree 1, the perfect matching or one star is the most resilient graph."""
    largest, steps = (10, 6) if runner.quick else (24, 20)
    worst = 0.0
    for mu, p in product((np.arange(steps) + 0.5) / steps, repeat=2):
        each = {k: _infected_in_stars(k, mu, p) for k in range(1, largest + 1)}
        least = [0.0]
        for n in each:  # the best partition of n into stars
            least.append(min(least[n - k] + k * each[k] for k in range(1, n + 1)))
            worst = max(worst, min(each[1], each[n]) - least[n] / n)
    return ClaimEvidence(
        f"Every split into stars, for n up to {largest}, at {steps**2} values of (μ, p).",
        [Check("most that another graph gains", *exact(worst), at_most=ROUNDING)],
        figures=[resilience.best_map(largest, 1).figure()],
    )


@claim("Heinecke 2020, proof of Theorem 1")
def star_formula(runner: ClaimRunner) -> ClaimEvidence:
    """The displayed formula gives the infected fraction of a k-star and k − 1 isolated vertices."""
    cases = [*product((1, 2, 7), (0.2, 0.55), (0.4, 0.9))]

    def printed(k: int, mu: float, p: float) -> float:
        center = 1 - (1 - mu) ** (k + 1)
        leaf = mu + p - mu * p
        leaf -= (1 - mu) ** 2 * p * (1 - mu * p) ** (k - 1)
        return (center + (k - 1) * mu) / (2 * k) + leaf / 2

    def check(formula: Any) -> list[Check]:
        error = max(abs(formula(*case) - _infected_in_stars(*case)) for case in cases)
        return [Check("largest error", *exact(error), at_most=ROUNDING)]

    text = f"The formula against the tree algorithm, in {len(cases)} cases."
    return ClaimEvidence(
        text,
        check(printed),
        "The formula should have (1 − μp)^k in place of (1 − μ)^k.",
        check(resilience.stars),
    )


@claim("Heinecke 2020, Figure 1")
def figure_1(runner: ClaimRunner) -> ClaimEvidence:
    """At μ = 0.55 and p = 0.4 a large star beats the matching, and small stars lose to both."""
    each = {k: _infected_in_stars(k, 0.55, 0.4) for k in range(1, 101)}
    return ClaimEvidence(
        f"Stars of 1 to 100 leaves. The worst has {max(each, key=each.__getitem__)}.",
        [
            _check_less("a 100-star's gain on the matching", each[100], each[1]),
            _check_less("the matching's gain on 5-stars", each[1], each[5]),
        ],
        figures=[stars_figure(100, 0.55, 0.4)],
    )


@claim("Heinecke 2020, Figure 2")
def figure_2(runner: ClaimRunner) -> ClaimEvidence:
    """For large n, copies of K(d,d) beat d hubs below a cut-off in μ. As d grows, it tends to 0 at
    p = 1, and to 1 as p tends to 0."""
    degrees = (1, 2, 3, 6)
    small = 1e-4
    at_p_one = [resilience.cutoff(d, 1) for d in degrees]
    at_small_p = [resilience.cutoff(d, small) for d in degrees]
    shared = [
        _check_less("at p = 1: least fall from one degree to the next", 0, min(-np.diff(at_p_one))),
        Check("at p = 1: the cut-off for d = 6", *exact(at_p_one[-1]), at_most=0.1),
    ]
    off_half = max(abs(cutoff - 0.5) for cutoff in at_small_p)
    return ClaimEvidence(
        f"Cut-offs for d = 1, 2, 3 and 6, at p = 1 and p = {small:g}.",
        [*shared, Check("at small p: the cut-off for d = 6", *exact(at_small_p[-1]), at_least=0.6)],
        "As p tends to 0, the cut-off tends to ½ for every d, and not to 1.",
        [*shared, Check("at small p: most distance from ½", *exact(off_half), at_most=0.01)],
        [resilience.limit_map(d).figure() for d in degrees[:3]],
    )


@claim("Heinecke 2020, Theorem 3")
def theorem_3(runner: ClaimRunner) -> ClaimEvidence:
    """At degree 2, with μ = 0.302 and p = 0.801, some graph on 4 + 4 vertices beats both two copies
    of K(2,2) and K(2,4)."""
    point = (0.302, 0.801)
    biclique = nx.complete_bipartite_graph
    found = resilience.best(4, 2, *point)
    rivals = {
        "two K(2,2)": _infected(*point, biclique(2, 2), biclique(2, 2)),
        "K(2,4)": _infected(*point, biclique(2, 4), isolated=2),
    }
    return ClaimEvidence(
        f"Of all such graphs the best is {found.name}, at {found.infected:.8f}.",
        [
            _check_less(f"its gain on {name}", found.infected, rival)
            for name, rival in rivals.items()
        ],
        figures=[resilience.best_map(4, 2, 100).figure()],
    )


@claim("Heinecke 2020, section 2.3.3 and Figure 3")
def figure_3_fork(runner: ClaimRunner) -> ClaimEvidence:
    """At μ = 0.63 and p = 0.7, the fork on five vertices beats the star and the path."""
    each = {name: _infected(0.63, 0.7, tree) for name, tree in TREES_ON_FIVE.items()}
    return ClaimEvidence(
        "All three trees on five vertices.",
        [
            _check_less(f"its gain on {n}", each["the fork"], each[n])
            for n in ("the star", "the path")
        ],
        figures=[graph_figure(g, f"{n}: {each[n]:.8f}") for n, g in TREES_ON_FIVE.items()],
    )


@claim("Heinecke 2020, Figure 4")
def figure_4(runner: ClaimRunner) -> ClaimEvidence:
    """On five vertices, the path and the star each win a large region, and the fork a small one."""
    found = resilience.tree_map(5, 100 if runner.quick else 400)

    def area(name: str, low: float, high: float) -> Check:
        tree = TREES_ON_FIVE[name]
        won = sum(region.share for region in found.regions if nx.is_isomorphic(region.graph, tree))
        return Check(f"share of the square won by {name}", *exact(won), low, high)

    return ClaimEvidence(
        f"The best tree at {found.winner.size:,} values of (μ, p).",
        [area("the path", 0.1, 1), area("the star", 0.1, 1), area("the fork", ROUNDING, 0.1)],
        figures=[found.figure()],
    )


@claim("Heinecke 2020, Proposition 1")
def proposition_1(runner: ClaimRunner) -> ClaimEvidence:
    """For every k, a small enough ε makes k-stars optimal at thresholds μ₀ = 0.6, μ₁ = ε and
    μₖ₊₁ = 0.4 − ε."""

    def gain(k: int, epsilon: float, largest: int) -> float:
        """The k-stars' gain on the best other equal stars."""
        thresholds = [0.6, epsilon, *[0] * (k - 1), 0.4 - epsilon]
        sizes = {*range(1, 41), *np.geomspace(40, largest, 40).astype(int).tolist()}
        each = {
            j: (resilience.threshold_star(j, thresholds) + 0.6 * (j - 1)) / (2 * j) for j in sizes
        }
        return float(min(infected for j, infected in each.items() if j != k) - each[k])

    def checks(cases: list[tuple[float, int]]) -> list[Check]:
        return [
            _check_less(
                f"k = {k}: least gain on other stars", 0, min(gain(k, *case) for case in cases)
            )
            for k in (1, 2, 3, 4)
        ]

    return ClaimEvidence(
        "Equal stars only, at ε = 0.01, 0.001 and 0.0001, with up to 100/ε leaves.",
        checks([(epsilon, round(100 / epsilon)) for epsilon in (1e-2, 1e-3, 1e-4)]),
        "For k ≤ 2, ε must shrink as n grows. The corrected claim has n at most 1/ε.",
        checks([(epsilon, round(1 / epsilon)) for epsilon in (1e-2, 1e-3, 1e-4)]),
    )
