"""The best subnetwork of a bipartite graph in which every R-vertex keeps d edges."""

import random
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from pacwire.errors import InputError, some_of
from pacwire.files.networks.graphs import Edges
from pacwire.resilience.annealing import anneal, greedy
from pacwire.resilience.assignment import assign
from pacwire.resilience.frontier import MOST_ACTIVE
from pacwire.resilience.inputs import as_edges, check_positive, check_probabilities
from pacwire.resilience.layout import Layout, Pick
from pacwire.resilience.scoring import Score, score

MOST_EDGES = 500_000
LARGEST_DEGREE = (MOST_ACTIVE - 1) // 2
HEATS = (0.1, 0.3, 0.1, 0.6, 0.2, 0.3)  # one run of annealing each, while time lasts


@dataclass(frozen=True)
class Subnetwork:
    """`graph` has every vertex and the kept `edges`, each as (L, R).

    `optimal` is true only when proved. No subnetwork is better than `after.infected - gap`;
    `gap` is None where nothing is proved.
    """

    graph: Any
    edges: list[tuple[Any, Any]]
    before: Score
    after: Score
    optimal: bool
    gap: float | None
    notes: list[str]


def optimize(
    graph: Any,
    degree: int,
    mu: float,
    p: float,
    *,
    right: Collection[Any] | None = None,
    allow_fewer: bool = False,
    time_limit: float = 60,
    seed: int = 0,
) -> Subnetwork:
    """Keep `degree` edges of each R-vertex, so that the least infection gets through.

    R is `right`, or else the vertices whose `bipartite` attribute is 1. With `allow_fewer`, an
    R-vertex with too few edges keeps those it has. The search takes about `time_limit` seconds
    at most.
    """
    check_probabilities(mu=mu, p=p)
    check_positive(degree=degree, time_limit=time_limit)
    given = as_edges(graph)
    if len(given.ends) > MOST_EDGES or degree > LARGEST_DEGREE:
        raise InputError(
            f"The search is limited to {MOST_EDGES:,} edges and degree {LARGEST_DEGREE}."
        )
    choices = _choices(given, _right_side(graph, right), degree, allow_fewer)
    options = list(choices.values())
    notes = [*given.notes]

    def kept(picks: list[Pick]) -> list[tuple[int, int]]:
        return [(v, r) for r, pick in zip(choices, picks, strict=True) for v in pick]

    def scored(picks: list[Pick]) -> Score:
        ends = np.array(kept(picks), np.int32).reshape(-1, 2)
        return score(Edges(given.vertices, ends, []), mu, p, seed=seed)

    found = [greedy(options, degree)]
    bound = None
    optimal = p == 0 or mu in (0, 1) or all(len(own) <= degree for own in options)
    if degree == 1 and not optimal:
        solved = assign(options, mu, p, 0.8 * time_limit)
        optimal = solved.optimal
        bound = mu + solved.bound / len(given.vertices)
        if solved.picks:
            found.insert(0, solved.picks)
        time_limit *= 0.2
    picks = min(found, key=lambda each: scored(each).infected)
    if not optimal:
        picks, hurried = _annealed(options, picks, scored, mu, p, seed, time_limit)
        if hurried or degree == 1:
            notes.append("The time limit cut the search short. A longer one may do better.")

    edges = [(given.vertices[v], given.vertices[r]) for v, r in kept(picks)]
    after = scored(picks)
    result = nx.Graph()
    result.add_nodes_from(graph.nodes(data=True))
    result.add_edges_from(
        (u, v, {} if graph.is_multigraph() else graph[u].get(v, {})) for u, v in edges
    )
    gap = 0.0 if optimal else None if bound is None else max(0.0, after.infected - bound)
    return Subnetwork(result, edges, score(given, mu, p, seed=seed), after, optimal, gap, notes)


def _annealed(
    options: list[list[int]],
    start: list[Pick],
    scored: Callable[[list[Pick]], Score],
    mu: float,
    p: float,
    seed: int,
    seconds: float,
) -> tuple[list[Pick], bool]:
    """The best of several runs, and whether time ran out."""
    layout = Layout(start, mu, p)
    rng = random.Random(seed)
    deadline = time.monotonic() + seconds
    best = start
    least = scored(start).infected
    for heat in HEATS:
        hurried = anneal(options, layout, heat, rng, max(deadline - time.monotonic(), 1e-3))
        if (infected := scored(layout.picks).infected) < least:
            best = [*layout.picks]
            least = infected
        if hurried:
            return best, True
    return best, False


def _right_side(graph: Any, right: Collection[Any] | None) -> set[Any]:
    if right is None:
        right = [v for v, side in graph.nodes(data="bipartite") if side == 1]
    if strangers := [str(v) for v in right if v not in graph]:
        raise InputError(f"The graph has no vertex {some_of(strangers)}.")
    if not right:
        raise InputError(
            "The graph has no R-vertex: give `right`, or a `bipartite` attribute of 1."
        )
    return set(right)


def _choices(given: Edges, right: set[Any], degree: int, allow_fewer: bool) -> dict[int, list[int]]:
    """Each R-vertex's neighbours, by their places."""
    names = given.vertices
    choices: dict[int, list[int]] = {r: [] for r, name in enumerate(names) if name in right}
    for u, v in given.ends.tolist():
        if (u in choices) == (v in choices):
            raise InputError(f"{names[u]!r} and {names[v]!r} are joined, and on one side.")
        choices[u if u in choices else v].append(v if u in choices else u)
    short = [names[r] for r, own in choices.items() if len(own) < degree]
    if short and not allow_fewer:
        named = some_of(str(v[1] if isinstance(v, tuple) and v[0] == "R" else v) for v in short)
        raise InputError(
            f"{len(short):,} R-vertex(es) have fewer than {degree} edge(s): {named}. Lower the "
            "degree, or let them keep what they have with --allow-fewer."
        )
    return {r: own for r, own in choices.items() if own}
