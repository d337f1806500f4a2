"""Checking what callers give, and turning their graphs into arrays."""

from itertools import chain
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pacwire.errors import InputError
from pacwire.files.networks.graphs import Edges
from pacwire.files.networks.graphs import read_graph as read_graph  # for __init__.pyi
from pacwire.kernels import Array


def check_probabilities(**named: float) -> None:
    for name, value in named.items():
        if not 0 <= value <= 1:
            raise InputError(f"{name} is a probability, so it must be from 0 to 1, not {value:g}.")


def check_positive(**named: float) -> None:
    for name, value in named.items():
        if not value > 0:
            raise InputError(f"{name.replace('_', ' ').capitalize()} must be above 0, not {value}.")


def as_edges(graph: Any) -> Edges:
    """Convert a networkx graph to an edge array, as a simple undirected graph."""
    if isinstance(graph, Edges):
        return graph
    if not hasattr(graph, "is_directed"):
        raise InputError("Expected a networkx graph. For a file, call read_graph first.")
    if not graph:
        raise InputError("The graph has no vertices.")
    places = {vertex: place for place, vertex in enumerate(graph)}
    notes = [*graph.graph.get("notes", ())]
    if graph.is_directed():
        notes.append("Read the directed edges as undirected.")
    ends = map(places.__getitem__, chain.from_iterable(graph.edges()))
    return Edges.simple(list(places), ends, notes)


def adjacency(n: int, ends: Array) -> Any:
    """A CSR adjacency matrix. Vertex v's neighbours are `indices[indptr[v] : indptr[v + 1]]`."""
    both_ways = ends.ravel(), ends[:, ::-1].ravel()
    return csr_array((np.ones(ends.size), both_ways), shape=(n, n))
