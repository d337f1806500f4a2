"""The best subnetwork of a bipartite graph in which every R-vertex keeps d edges."""

import random
import time
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import networkx as nx
import numpy as np

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.networks.graphs import Edges
from pacwire.resilience.annealing import anneal, greedy_picks
from pacwire.resilience.assignment import solve_assignment
from pacwire.resilience.frontier import MAX_ACTIVE
from pacwire.resilience.inputs import as_edges, check_positive, check_probabilities
from pacwire.resilience.local_moves import Pick, SubnetworkState
from pacwire.resilience.scoring import Score, score

MAX_EDGES = 500_000
MAX_DEGREE = (MAX_ACTIVE - 1) // 2
START_TEMPERATURES = (0.1, 0.3, 0.1, 0.6, 0.2, 0.3)  # a run of each, while time lasts
SOLVER_TIME_SHARE = 0.8  # at degree 1; annealing gets the rest if the solver does not finish


@dataclass(frozen=True)
class Subnetwork:
    """The edges to keep, and the infection before and after dropping the others.

    Attributes:
        graph: A networkx graph with every original vertex, and the kept edges.
        edges: The kept edges, each as (L-vertex, R-vertex).
        before: The score of the original graph.
        after: The score of the subnetwork.
        optimal: Whether the subnetwork was proved to be the best.
        gap: No subnetwork is better than `after.infected - gap`. None if no bound was proved.
        notes: Remarks on the input, and on whether time ran out.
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
    """Choose the edges that each R-vertex keeps, so that infection spreads least.

    At degree 1 an integer program finds the optimum. At higher degrees the search is simulated
    annealing, and the result is not proved to be the best.

    Args:
        graph: A bipartite networkx graph with at most 500,000 edges.
        degree: The number of edges that each R-vertex keeps, from 1 to 5.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.
        right: The R-vertices. By default, those whose `bipartite` attribute is 1.
        allow_fewer: Whether an R-vertex with too few edges keeps them all. If not, it is an error.
        time_limit: Roughly the longest that the search may take, in seconds.
        seed: The seed for annealing and sampling.

    Returns:
        A `Subnetwork`, with the kept edges and the scores before and after.

    Example:
        >>> import networkx as nx
        >>> from pacwire import resilience
        >>> graph = nx.davis_southern_women_graph()
        >>> safer = resilience.optimize(graph, 1, mu=0.05, p=0.3, right=graph.graph["top"])
        >>> round(safer.before.infected, 3), round(safer.after.infected, 3), safer.optimal
        (0.488, 0.067, True)
    """
    check_probabilities(mu=mu, p=p)
    check_positive(degree=degree, time_limit=time_limit)
    given = as_edges(graph)
    if len(given.ends) > MAX_EDGES or degree > MAX_DEGREE:
        raise InputError(f"The search is limited to {MAX_EDGES:,} edges and degree {MAX_DEGREE}.")
    by_vertex = _neighbours_by_vertex(given, _right_side(graph, right), degree, allow_fewer)
    neighbours = list(by_vertex.values())
    notes = [*given.notes]

    def kept_edges(picks: list[Pick]) -> list[tuple[int, int]]:
        return [(v, r) for r, pick in zip(by_vertex, picks, strict=True) for v in pick]

    def score_picks(picks: list[Pick]) -> Score:
        ends = np.array(kept_edges(picks), np.int32).reshape(-1, 2)
        return score(Edges(given.vertices, ends, []), mu, p, seed=seed)

    found = [greedy_picks(neighbours, degree)]
    bound = None
    edges_do_not_matter = p == 0 or mu in (0, 1)
    nothing_to_choose = all(len(own) <= degree for own in neighbours)
    optimal = edges_do_not_matter or nothing_to_choose
    if degree == 1 and not optimal:
        solved = solve_assignment(neighbours, mu, p, SOLVER_TIME_SHARE * time_limit)
        optimal = solved.optimal
        bound = mu + solved.bound / len(given.vertices)
        if solved.picks:
            found.insert(0, solved.picks)
        time_limit *= 1 - SOLVER_TIME_SHARE
    picks = min(found, key=lambda each: score_picks(each).infected)
    if not optimal:
        picks, timed_out = _anneal_repeatedly(
            neighbours, picks, score_picks, mu, p, seed, time_limit
        )
        if timed_out or degree == 1:
            notes.append("The time limit cut the search short. A longer one may do better.")

    edges = [(given.vertices[v], given.vertices[r]) for v, r in kept_edges(picks)]
    after = score_picks(picks)
    result = nx.Graph()
    result.add_nodes_from(graph.nodes(data=True))
    result.add_edges_from(
        (u, v, {} if graph.is_multigraph() else graph[u].get(v, {})) for u, v in edges
    )
    gap = 0.0 if optimal else None if bound is None else max(0.0, after.infected - bound)
    return Subnetwork(result, edges, score(given, mu, p, seed=seed), after, optimal, gap, notes)


def _anneal_repeatedly(
    neighbours: list[list[int]],
    start: list[Pick],
    score_picks: Callable[[list[Pick]], Score],
    mu: float,
    p: float,
    seed: int,
    seconds: float,
) -> tuple[list[Pick], bool]:
    """The best of several runs, and whether time ran out."""
    state = SubnetworkState(start, mu, p)
    rng = random.Random(seed)
    deadline = time.monotonic() + seconds
    best = start
    least = score_picks(start).infected
    for start_temperature in START_TEMPERATURES:
        timed_out = anneal(
            neighbours, state, start_temperature, rng, max(deadline - time.monotonic(), 1e-3)
        )
        if (infected := score_picks(state.picks).infected) < least:
            best = [*state.picks]
            least = infected
        if timed_out:
            return best, True
    return best, False


def _right_side(graph: Any, right: Collection[Any] | None) -> set[Any]:
    if right is None:
        right = [v for v, side in graph.nodes(data="bipartite") if side == 1]
    if unknown := [str(v) for v in right if v not in graph]:
        raise InputError(f"The graph has no vertex {some_of(unknown)}.")
    if not right:
        raise InputError(
            "The graph has no R-vertex: give `right`, or a `bipartite` attribute of 1."
        )
    return set(right)


def _neighbours_by_vertex(
    given: Edges, right: set[Any], degree: int, allow_fewer: bool
) -> dict[int, list[int]]:
    """Each R-vertex's neighbours. Vertices are given as indices into `given.vertices`."""
    names = given.vertices
    by_vertex: dict[int, list[int]] = {r: [] for r, name in enumerate(names) if name in right}
    for u, v in given.ends.tolist():
        if (u in by_vertex) == (v in by_vertex):
            raise InputError(f"{names[u]!r} and {names[v]!r} share an edge but are on one side.")
        r, neighbour = (u, v) if u in by_vertex else (v, u)
        by_vertex[r].append(neighbour)
    short = [names[r] for r, own in by_vertex.items() if len(own) < degree]
    if short and not allow_fewer:
        named = some_of(str(v[1] if isinstance(v, tuple) and v[0] == "R" else v) for v in short)
        raise InputError(
            f"Cannot keep {count_of(degree, 'edge')} at "
            f"{count_of(len(short), 'R-vertex', 'R-vertices')} with fewer than that: {named}. "
            "Lower the degree, or add --allow-fewer to keep all of their edges."
        )
    return {r: own for r, own in by_vertex.items() if own}
