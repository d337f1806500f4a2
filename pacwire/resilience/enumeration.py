"""Listing every connected half-regular graph, once for each isomorphism class.

A graph is a sorted tuple with one bit mask for each R-vertex, which marks its neighbours in L.
"""

from functools import cache
from itertools import combinations

import numpy as np

from pacwire.kernels import Array, kernel

MaskGraph = tuple[int, ...]
REFINEMENT_ROUNDS = 3


def connected_graphs(n: int, degree: int) -> list[MaskGraph]:
    """All such graphs with at most n vertices on each side.

    Each is made from a smaller one by adding an R-vertex. Duplicates have the same canonical form.
    """
    level: list[MaskGraph] = [((1 << degree) - 1,)]
    found = [*level]
    for _ in range(n - 1):
        grown = set[MaskGraph]()
        for graph in level:
            children = _canonical_children(
                np.array(graph), _new_vertex_masks(left_size(graph), degree, n)
            )
            grown.update(map(tuple, children.tolist()))
        found += (level := sorted(grown))
    return found


def left_size(graph: MaskGraph) -> int:
    """The number of L-vertices."""
    return graph[-1].bit_length()


def edges_of(graph: MaskGraph) -> list[tuple[int, int]]:
    """The edges, with the L-vertices numbered first."""
    a = left_size(graph)
    return [(v, a + r) for r, mask in enumerate(graph) for v in range(a) if mask >> v & 1]


@cache
def _new_vertex_masks(a: int, degree: int, n: int) -> Array:
    """The ways to join a new R-vertex to at least one of `a` old L-vertices, and to new ones."""
    return np.array(
        [
            sum(1 << v for v in (*old, *range(a, a + new)))
            for new in range(min(degree - 1, n - a) + 1)
            for old in combinations(range(a), degree - new)
        ]
    )


@kernel
def _canonical_children(graph: Array, additions: Array) -> Array:
    children = np.zeros((len(additions), len(graph) + 1), np.int64)
    for child, addition in zip(children, additions):  # noqa: B905 (numba has no `strict`)
        for r in range(len(child)):
            child[r] = graph[r] if r < len(graph) else addition
        for r, mask in enumerate(_canonical(child)):
            child[r] = mask
    return children


@kernel
def _canonical(masks: Array) -> Array:
    """The canonical form: the least relabelling found by individualisation and refinement.

    The method is that of McKay (1981).
    """
    a = 0
    for mask in masks:
        while mask >> a:
            a += 1
    best = np.full(len(masks), 1 << a)
    identity = _relabelled(masks, np.arange(a))
    stack = [np.zeros(a, np.int64)]
    while stack:
        colour = _refined(stack.pop(), masks)
        rank = np.zeros(a, np.int64)
        tied = -1
        for v in range(a):
            for u in range(a):
                rank[v] += colour[u] < colour[v]
                if u != v and colour[u] == colour[v] and (tied < 0 or colour[v] < colour[tied]):
                    tied = v
        if tied < 0:
            candidate = _relabelled(masks, rank)
            best = candidate if _precedes(candidate, best) else best
            continue
        for v in range(tied, a):
            if colour[v] == colour[tied]:
                swap = np.arange(a)
                swap[v] = tied
                swap[tied] = v
                swapped = _relabelled(masks, swap)
                # A vertex that can change places with the first would give the same labellings.
                if v == tied or _precedes(swapped, identity) or _precedes(identity, swapped):
                    stack.append(colour.copy())
                    stack[-1][v] = _hash(colour[v] + 1)
    return best


@kernel
def _refined(colour: Array, masks: Array) -> Array:
    """Colour refinement: mix into each L-vertex's colour the colours of those two steps away."""
    for _ in range(REFINEMENT_ROUNDS):
        refined = colour.copy()
        for mask in masks:
            ends = 1
            for v in range(len(colour)):
                ends += (mask >> v & 1) * _hash(colour[v])
            for v in range(len(colour)):
                refined[v] += (mask >> v & 1) * _hash(ends)
        colour = refined
    return colour


@kernel
def _relabelled(masks: Array, label: Array) -> Array:
    """Relabel L, and sort the masks by insertion: numba takes seconds to compile a NumPy sort."""
    result = np.zeros(len(masks), np.int64)
    for r, mask in enumerate(masks):
        renamed = 0
        place = r
        for v in range(len(label)):
            renamed |= (mask >> v & 1) << label[v]
        while place and result[place - 1] > renamed:
            result[place] = result[place - 1]
            place = place - 1
        result[place] = renamed
    return result


@kernel
def _precedes(one: Array, other: Array) -> bool:
    for r in range(len(one)):
        if one[r] != other[r]:
            return bool(one[r] < other[r])
    return False


@kernel
def _hash(value: int) -> int:
    value = (value ^ value >> 30 ^ 0x2545F4914F6CDD1D) * 0x3F58476D1CE4E5B9
    return value ^ value >> 27
