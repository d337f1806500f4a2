"""A graph's infected fraction, susceptibility and risks under the independent cascade."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pacwire.files.networks.graphs import Edges
from pacwire.kernels import Array
from pacwire.resilience import sampling
from pacwire.resilience.inputs import as_edges, check_positive, check_probabilities
from pacwire.resilience.methods import Method, plan
from pacwire.resilience.trees import fold

STANDARD_ERROR = 1e-4
_COMPLEX_STEP = 1e-30


@dataclass(frozen=True)
class Score:
    """The expected infected fraction. `standard_error` is 0 exactly when it is exact."""

    infected: float
    standard_error: float
    samples: int
    methods: list[Method]
    vertices: int
    edges: int
    notes: list[str]


class Value(NamedTuple):
    """A number and its standard error, which is 0 when it is exact."""

    value: float
    standard_error: float


def score(
    graph: Any, mu: float, p: float, *, standard_error: float = STANDARD_ERROR, seed: int = 0
) -> Score:
    """The expected infected fraction of a networkx graph.

    Each vertex is infected by itself with probability `mu`, and an infected vertex infects each
    neighbour with probability `p`. Components too wide for an exact method are sampled until the
    answer has the given `standard_error`.

    >>> import networkx as nx
    >>> round(pacwire.resilience.score(nx.path_graph(2), mu=0.1, p=0.5).infected, 6)
    0.145
    """
    check_probabilities(mu=mu, p=p)
    edges = as_edges(graph)
    healthy, samples, methods = _per_vertex(edges, 1.0 - mu, p, np.real, standard_error, seed)
    infected = float(np.clip(1 - healthy.value, mu, 1))
    sizes = (len(edges.vertices), len(edges.ends))
    return Score(infected, healthy.standard_error, samples, methods, *sizes, edges.notes)


def susceptibility(graph: Any, p: float, *, relative_error: float = 1e-3, seed: int = 0) -> Value:
    """How many vertices one infection, started at a random vertex, reaches on average.

    This is the slope of the healthy fraction in x = 1−μ at x = 1, which a complex step finds
    to full precision by the methods of `score`.
    """
    check_probabilities(p=p)
    edges = as_edges(graph)
    x = complex(1, _COMPLEX_STEP)

    def slope(value: Array) -> Array:
        return np.asarray(np.imag(value) / _COMPLEX_STEP)

    rough, *_ = _per_vertex(edges, x, p, slope, np.inf, seed)
    if rough.standard_error <= relative_error * rough.value:
        return rough
    return _per_vertex(edges, x, p, slope, relative_error * rough.value, seed)[0]


def risks(
    graph: Any, mu: float, p: float, *, standard_error: float = 0.005, seed: int = 0
) -> dict[Any, Value]:
    """Each vertex's probability of infection."""
    check_probabilities(mu=mu, p=p)
    check_positive(standard_error=standard_error)
    edges = as_edges(graph)
    folded = fold(len(edges.vertices), edges.ends, 1.0 - mu, float(p))
    chosen = plan(folded, for_each_vertex=True)
    health = folded.graph.safe.copy()
    error = np.zeros_like(health)
    for core in chosen.exact:
        for v in core.vertices:
            only_v = core.graph._replace(size=(core.vertices == v).astype(float))
            health[v] = core.solve(only_v, folded.p).real
    if chosen.sampled.any():
        wide = folded.graph.restricted(chosen.sampled)
        found = sampling.health_of_each(wide, p, standard_error, seed)
        health[chosen.sampled] = found.mean
        error[chosen.sampled] = np.maximum(found.error, min(1 / found.samples, standard_error))
    folded.unfold(health, error)
    values = map(Value, np.clip(1 - health, mu, 1).tolist(), error.tolist())
    return dict(zip(edges.vertices, values, strict=True))


def _per_vertex(
    edges: Edges, x: complex, p: float, part: Callable[[Any], Array], target: float, seed: int
) -> tuple[Value, int, list[Method]]:
    """`part` of the expected healthy count, over the number of vertices."""
    check_positive(standard_error=target)
    n = len(edges.vertices)
    folded = fold(n, edges.ends, x, float(p))
    chosen = plan(folded)
    exact = (
        folded.healthy_when_cut_off() + (folded.graph.safe * folded.graph.size)[chosen.roots].sum()
    )
    exact += sum(core.solve(core.graph, folded.p) for core in chosen.exact)
    if not chosen.sampled.any():
        return Value(float(part(exact)) / n, 0.0), 0, chosen.methods
    found = sampling.healthy(folded.graph.restricted(chosen.sampled), p, part, target * n, seed)
    # Samples that all agree do not rule out a difference too rare to have been seen.
    error = max(found.error[0] / n, min(1 / (found.samples * n), target))
    return (
        Value(float(part(exact) + found.mean[0]) / n, float(error)),
        found.samples,
        chosen.methods,
    )
