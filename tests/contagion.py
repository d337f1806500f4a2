"""Contagion by brute force, written apart from the package, and graphs to try it on."""

from itertools import combinations, product

import networkx as nx
from hypothesis import strategies as st

probabilities = st.one_of(st.sampled_from([0.0, 1.0]), st.floats(0.01, 0.99))


@st.composite
def graphs(draw, most_vertices=7, most_edges=9):
    graph = nx.empty_graph(draw(st.integers(2, most_vertices)))
    pairs = st.sampled_from(list(combinations(graph, 2)))
    graph.add_edges_from(draw(st.lists(pairs, min_size=1, max_size=most_edges, unique=True)))
    return graph


def cluster_sizes(graph, p):
    """Each way to open the edges: its probability, and the size of each vertex's cluster."""
    for opened in product((False, True), repeat=graph.number_of_edges()):
        cluster = {v: {v} for v in graph}
        for (u, v), is_open in zip(graph.edges, opened, strict=True):
            if is_open:
                cluster |= dict.fromkeys(both := cluster[u] | cluster[v], both)
        chance = p ** sum(opened) * (1 - p) ** (len(opened) - sum(opened))
        yield chance, {v: len(cluster[v]) for v in graph}


def brute_risks(graph, mu, p):
    outcomes = list(cluster_sizes(graph, p))
    return {v: 1 - sum(chance * (1 - mu) ** size[v] for chance, size in outcomes) for v in graph}


def brute_infected(graph, mu, p):
    return sum(brute_risks(graph, mu, p).values()) / len(graph)


def brute_thresholds(graph, thresholds):
    chances, total = [*thresholds, 1 - sum(thresholds)], 0
    for drawn in product(range(len(chances)), repeat=len(graph)):
        fallen, chance = set(), 1
        for _ in graph:
            for v, needs in zip(graph, drawn, strict=True):
                if needs < len(thresholds) and len(fallen & set(graph[v])) >= needs:
                    fallen.add(v)
        for needs in drawn:
            chance *= chances[needs]
        total += chance * len(fallen)
    return total / len(graph)


def from_picks(n, picks):
    """A half-regular graph in which R-vertex i is joined to the L-vertices `picks[i]`."""
    graph = nx.empty_graph(n + len(picks))
    graph.add_edges_from((v, n + r) for r, pick in enumerate(picks) for v in pick)
    return graph


def books(n, *sizes):
    """B_k for each size k."""
    return from_picks(n, [(2 * i, 2 * i + 1) for i, k in enumerate(sizes) for _ in range(k)])
