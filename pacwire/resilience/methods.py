"""Choosing a method for each component: an exact one if affordable, and otherwise sampling."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from pacwire.kernels import Array
from pacwire.resilience import frontier, orders, subsets
from pacwire.resilience.inputs import adjacency
from pacwire.resilience.trees import FoldedGraph, WeightedGraph

WORK_BUDGET = 1.5e9  # for all components together, in the unit of `subsets.work`
WORK_PER_VERTEX = 2e4  # in addition, so that a narrow graph is exact at any length
RISKS_BUDGET_FACTOR = 10
MAX_WORK = 1e12  # for one component, whatever the budget
SAMPLED = "monte-carlo"

Solver = Callable[[WeightedGraph, float], complex]


@dataclass(frozen=True)
class Method:
    """How much of a graph one method scored.

    Attributes:
        name: The method, such as "tree", "subsets", "frontier" or "monte-carlo".
        components: The number of connected components that it scored.
        vertices: The number of vertices in those components.
    """

    name: str
    components: int
    vertices: int


@dataclass(frozen=True)
class Core:
    """What remains of a component when its hanging trees are folded, and its exact solver."""

    vertices: Array
    graph: WeightedGraph
    solve: Solver


@dataclass(frozen=True)
class ScoringPlan:
    """`roots` marks the one vertex left of each tree, and `sampled` the cores to be sampled."""

    roots: Array
    exact: list[Core]
    sampled: Array
    methods: list[Method]


def choose_methods(folded: FoldedGraph, for_each_vertex: bool = False) -> ScoringPlan:
    """Assign a method to each component, smallest first, while the budget for exact work lasts.

    With `for_each_vertex`, every exact solver will be run once for each vertex of its core.
    """
    n = len(folded.parent)
    in_core = folded.parent < 0
    count, component = connected_components(adjacency(n, folded.graph.ends), directed=False)
    sizes = np.bincount(component)
    core_sizes = np.bincount(component[in_core])
    chosen = np.full(count, "tree", object)
    chosen[sizes == 1] = "isolated"
    exact = []
    budget = WORK_BUDGET * (RISKS_BUDGET_FACTOR if for_each_vertex else 1)
    for label, vertices, core in split_components(
        folded.graph, component, in_core & (core_sizes > 1)[component]
    ):
        budget += WORK_PER_VERTEX * len(vertices)
        passes = len(vertices) if for_each_vertex else 1
        chosen[label], solve, spent = _cheapest_method(core, folded.p, budget / passes)
        budget -= spent * passes
        if solve:
            exact.append(Core(vertices, core, solve))
    methods = [
        Method(name, int((chosen == name).sum()), int(sizes[chosen == name].sum()))
        for name in sorted(set(chosen))
    ]
    roots = in_core & (core_sizes == 1)[component]
    return ScoringPlan(roots, exact, in_core & (chosen == SAMPLED)[component], methods)


def split_components(
    graph: WeightedGraph, component: Array, kept: Array
) -> Iterator[tuple[int, Array, WeightedGraph]]:
    """Yield each component's label, kept vertices and graph on them, smallest first."""
    vertices = np.flatnonzero(kept)
    vertices = vertices[np.argsort(component[vertices], kind="stable")]
    labels, starts, counts = np.unique(component[vertices], return_index=True, return_counts=True)
    place = np.zeros(len(kept), np.int32)
    place[vertices] = np.arange(len(vertices)) - np.repeat(starts, counts)
    ends = graph.ends[kept[graph.ends].all(axis=1)]
    ends = ends[np.argsort(component[ends[:, 0]], kind="stable")]
    bounds = [*np.searchsorted(component[ends[:, 0]], labels), len(ends)]
    for i in np.argsort(counts, kind="stable"):
        own = vertices[starts[i] : starts[i] + counts[i]]
        own_ends = place[ends[bounds[i] : bounds[i + 1]]]
        yield labels[i], own, WeightedGraph(own_ends, graph.safe[own], graph.size[own])


def _cheapest_method(
    core: WeightedGraph, p: float, budget: float
) -> tuple[str, Solver | None, float]:
    """Return the method's name, its solver (None for sampling), and the work that it uses."""
    n = len(core.safe)
    all_infected_or_all_safe = not core.safe.any() or (core.safe == 1).all()
    if p in (0, 1) or all_infected_or_all_safe:
        return "certain", _deterministic_count, 0
    by_subsets = subsets.work(n)
    searched = 0.0
    if by_subsets <= WORK_PER_VERTEX * n:
        return "subsets", subsets.healthy_count, by_subsets
    order, by_frontier = orders.banded_order(n, core.ends)
    if (search := orders.annealing_work(n, len(core.ends))) < min(by_frontier, by_subsets, budget):
        order, by_frontier = orders.annealed_order(order, core.ends)
        searched = search
    if min(by_subsets, by_frontier) > min(budget, MAX_WORK):
        return SAMPLED, None, searched
    if by_subsets < by_frontier:
        return "subsets", subsets.healthy_count, by_subsets + searched
    return "frontier", partial(frontier.healthy_count, order=order), by_frontier + searched


def _deterministic_count(core: WeightedGraph, p: float) -> complex:
    """The healthy count when the edges are all closed, all open, or make no difference."""
    return complex(core.safe @ core.size if p == 0 else core.safe.prod() * core.size.sum())
