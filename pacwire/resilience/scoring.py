"""A graph's infected fraction, susceptibility and risks in the independent cascade model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pacwire.files.networks.graphs import Edges
from pacwire.kernels import Array
from pacwire.resilience import sampling
from pacwire.resilience.inputs import as_edges, check_positive, check_probabilities
from pacwire.resilience.methods import Method, choose_methods
from pacwire.resilience.trees import fold_trees

STANDARD_ERROR = 1e-4
_COMPLEX_STEP = 1e-30


@dataclass(frozen=True)
class Score:
    """How much of a graph is infected, and how that was computed.

    Attributes:
        infected: The expected fraction of the vertices that end up infected.
        standard_error: The standard error of `infected`, or 0 if it is exact.
        samples: The number of Monte Carlo samples that were drawn.
        methods: The methods that were used, each with its share of the graph.
        vertices: The number of vertices.
        edges: The number of edges.
        notes: Anything that was changed on reading the graph, such as dropped self-loops.
    """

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
    """Compute the expected fraction of a graph's vertices that end up infected.

    Each component is scored exactly if that is affordable, and otherwise by sampling.

    Args:
        graph: A networkx graph. It is treated as undirected, without loops or repeated edges.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.
        standard_error: Sampling goes on until the standard error is this small.
        seed: The seed for sampling.

    Returns:
        A `Score`, whose `infected` is the fraction.

    Example:
        >>> import networkx as nx
        >>> from pacwire import resilience
        >>> round(resilience.score(nx.path_graph(2), mu=0.1, p=0.5).infected, 6)
        0.145
    """
    check_probabilities(mu=mu, p=p)
    edges = as_edges(graph)
    healthy, samples, methods = _healthy_fraction(edges, 1.0 - mu, p, np.real, standard_error, seed)
    infected = float(np.clip(1 - healthy.value, mu, 1))
    sizes = (len(edges.vertices), len(edges.ends))
    return Score(infected, healthy.standard_error, samples, methods, *sizes, edges.notes)


def susceptibility(graph: Any, p: float, *, relative_error: float = 1e-3, seed: int = 0) -> Value:
    """Compute how many vertices are reached by one infection that starts at a random vertex.

    Args:
        graph: A networkx graph. It is treated as undirected, without loops or repeated edges.
        p: The probability that an infected vertex infects a given neighbour.
        relative_error: The standard error to reach by sampling, as a fraction of the result.
        seed: The seed for sampling.

    Returns:
        The expected size of the outbreak, the first vertex included, and its standard error.

    Example:
        >>> import networkx as nx
        >>> from pacwire import resilience
        >>> round(resilience.susceptibility(nx.path_graph(2), p=0.5).value, 6)
        1.5
    """
    check_probabilities(p=p)
    edges = as_edges(graph)
    # The answer is the derivative of the healthy fraction in x = 1−μ, at x = 1. Complex-step
    # differentiation finds it to full precision with the methods of `score`.
    x = complex(1, _COMPLEX_STEP)

    def slope(value: Array) -> Array:
        return np.asarray(np.imag(value) / _COMPLEX_STEP)

    rough, *_ = _healthy_fraction(edges, x, p, slope, np.inf, seed)
    if rough.standard_error <= relative_error * rough.value:
        return rough
    return _healthy_fraction(edges, x, p, slope, relative_error * rough.value, seed)[0]


def risks(
    graph: Any, mu: float, p: float, *, standard_error: float = 0.005, seed: int = 0
) -> dict[Any, Value]:
    """Compute each vertex's probability of infection.

    Args:
        graph: A networkx graph. It is treated as undirected, without loops or repeated edges.
        mu: The probability that a vertex is infected from outside the graph.
        p: The probability that an infected vertex infects a given neighbour.
        standard_error: Sampling goes on until every vertex's standard error is this small.
        seed: The seed for sampling.

    Returns:
        A dict from each vertex to its probability and standard error.

    Example:
        >>> import networkx as nx
        >>> from pacwire import resilience
        >>> risk = resilience.risks(nx.star_graph(3), mu=0.1, p=0.5)
        >>> round(risk[0].value, 3), round(risk[1].value, 3)
        (0.228, 0.184)
    """
    check_probabilities(mu=mu, p=p)
    check_positive(standard_error=standard_error)
    edges = as_edges(graph)
    folded = fold_trees(len(edges.vertices), edges.ends, 1.0 - mu, float(p))
    plan = choose_methods(folded, for_each_vertex=True)
    health = folded.graph.safe.copy()
    error = np.zeros_like(health)
    for core in plan.exact:
        for v in core.vertices:
            only_v = core.graph._replace(size=(core.vertices == v).astype(float))
            health[v] = core.solve(only_v, folded.p).real
    if plan.sampled.any():
        wide = folded.graph.subgraph(plan.sampled)
        found = sampling.estimate_vertex_health(wide, p, standard_error, seed)
        health[plan.sampled] = found.mean
        error[plan.sampled] = np.maximum(found.error, min(1 / found.samples, standard_error))
    folded.unfold(health, error)
    values = map(Value, np.clip(1 - health, mu, 1).tolist(), error.tolist())
    return dict(zip(edges.vertices, values, strict=True))


def _healthy_fraction(
    edges: Edges, x: complex, p: float, extract: Callable[[Any], Array], target: float, seed: int
) -> tuple[Value, int, list[Method]]:
    """The expected healthy fraction at x = 1−μ, the samples drawn, and the methods used.

    `extract` takes from a complex count the real number that is wanted: its value or its slope.
    """
    check_positive(standard_error=target)
    n = len(edges.vertices)
    folded = fold_trees(n, edges.ends, x, float(p))
    plan = choose_methods(folded)
    exact = (
        folded.healthy_when_cut_off() + (folded.graph.safe * folded.graph.size)[plan.roots].sum()
    )
    exact += sum(core.solve(core.graph, folded.p) for core in plan.exact)
    if not plan.sampled.any():
        return Value(float(extract(exact)) / n, 0.0), 0, plan.methods
    found = sampling.healthy_count(
        folded.graph.subgraph(plan.sampled), p, extract, target * n, seed
    )
    # Samples that all agree do not rule out a difference too rare to have been seen.
    error = max(found.error[0] / n, min(1 / (found.samples * n), target))
    return (
        Value(float(extract(exact) + found.mean[0]) / n, float(error)),
        found.samples,
        plan.methods,
    )
