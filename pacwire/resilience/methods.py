"""Choosing a method for each component: exact where that is affordable, and else sampling."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse.csgraph import connected_components

from pacwire.kernels import Array
from pacwire.resilience import frontier, orders, subsets
from pacwire.resilience.inputs import adjacency
from pacwire.resilience.trees import Folded, Weighted

BUDGET = 1.5e9  # for all components together, in the unit of `subsets.work`
ALLOWANCE_PER_VERTEX = 2e4  # on top, so that a long narrow graph is exact at any length
SAMPLED = "monte-carlo"

Solver = Callable[[Weighted, float], complex]


@dataclass(frozen=True)
class Method:
    """How many components one method scored, and their vertices."""

    name: str
    components: int
    vertices: int


@dataclass(frozen=True)
class Core:
    vertices: Array
    graph: Weighted
    solve: Solver


@dataclass(frozen=True)
class Plan:
    """`roots` are what is left of trees, and `sampled` marks the cores too wide to solve."""

    roots: Array
    exact: list[Core]
    sampled: Array
    methods: list[Method]


def plan(folded: Folded, for_each_vertex: bool = False) -> Plan:
    n = len(folded.parent)
    in_core = folded.parent < 0
    count, component = connected_components(adjacency(n, folded.graph.ends), directed=False)
    sizes = np.bincount(component)
    core_sizes = np.bincount(component[in_core])
    chosen = np.full(count, "tree", object)
    chosen[sizes == 1] = "isolated"
    exact = []
    budget = BUDGET * (10 if for_each_vertex else 1)
    for label, vertices, core in cores(
        folded.graph, component, in_core & (core_sizes > 1)[component]
    ):
        budget += ALLOWANCE_PER_VERTEX * len(vertices)
        passes = len(vertices) if for_each_vertex else 1
        chosen[label], solve, spent = _cheapest(core, folded.p, budget / passes)
        budget -= spent * passes
        if solve:
            exact.append(Core(vertices, core, solve))
    methods = [
        Method(name, int((chosen == name).sum()), int(sizes[chosen == name].sum()))
        for name in sorted(set(chosen))
    ]
    roots = in_core & (core_sizes == 1)[component]
    return Plan(roots, exact, in_core & (chosen == SAMPLED)[component], methods)


def cores(graph: Weighted, component: Array, kept: Array) -> Iterator[tuple[int, Array, Weighted]]:
    """The kept vertices of each component as a graph of their own, smallest first."""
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
        yield labels[i], own, Weighted(own_ends, graph.safe[own], graph.size[own])


def _cheapest(core: Weighted, p: float, budget: float) -> tuple[str, Solver | None, float]:
    n = len(core.safe)
    if p in (0, 1) or not core.safe.any() or (core.safe == 1).all():
        return "certain", _certain, 0
    by_subsets = subsets.work(n)
    searched = 0.0
    if by_subsets <= ALLOWANCE_PER_VERTEX * n:
        return "subsets", subsets.healthy, by_subsets
    order, by_frontier = orders.banded(n, core.ends)
    if (search := orders.annealing_work(n, len(core.ends))) < min(by_frontier, by_subsets, budget):
        order, by_frontier = orders.annealed(order, core.ends)
        searched = search
    if min(by_subsets, by_frontier) > min(budget, 1e12):
        return SAMPLED, None, searched
    if by_subsets < by_frontier:
        return "subsets", subsets.healthy, by_subsets + searched
    return "frontier", partial(frontier.healthy, order=order), by_frontier + searched


def _certain(core: Weighted, p: float) -> complex:
    """When the edges are all closed or all open, or make no difference."""
    return complex(core.safe @ core.size if p == 0 else core.safe.prod() * core.size.sum())
