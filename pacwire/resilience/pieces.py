"""Every connected half-regular graph, once for each isomorphism class.

A piece is a sorted tuple with one bit mask for each R-vertex: the L-vertices that it is joined
to. At degree 2 that is a multigraph on L.
"""

from functools import cache
from itertools import combinations

import numpy as np

from pacwire.kernels import Array, kernel

Piece = tuple[int, ...]


def connected_pieces(n: int, degree: int) -> list[Piece]:
    """With at most n vertices on each side. Each is a smaller one with one R-vertex added."""
    level: list[Piece] = [((1 << degree) - 1,)]
    found = [*level]
    for _ in range(n - 1):
        grown = set[Piece]()
        for piece in level:
            children = _canonical_children(np.array(piece), _additions(left(piece), degree, n))
            grown.update(map(tuple, children.tolist()))
        found += (level := sorted(grown))
    return found


def left(piece: Piece) -> int:
    return piece[-1].bit_length()


def edges_of(piece: Piece) -> list[tuple[int, int]]:
    """L-vertices come first."""
    a = left(piece)
    return [(v, a + r) for r, mask in enumerate(piece) for v in range(a) if mask >> v & 1]


@cache
def _additions(a: int, degree: int, n: int) -> Array:
    return np.array(
        [
            sum(1 << v for v in (*old, *range(a, a + new)))
            for new in range(min(degree - 1, n - a) + 1)
            for old in combinations(range(a), degree - new)
        ]
    )


@kernel
def _canonical_children(piece: Array, additions: Array) -> Array:
    children = np.zeros((len(additions), len(piece) + 1), np.int64)
    for child, addition in zip(children, additions):  # noqa: B905 (numba has no `strict`)
        for r in range(len(child)):
            child[r] = piece[r] if r < len(piece) else addition
        for r, mask in enumerate(_canonical(child)):
            child[r] = mask
    return children


@kernel
def _canonical(masks: Array) -> Array:
    """The least relabelling that individualising and refining reaches (McKay 1981)."""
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
                    stack[-1][v] = _mixed(colour[v] + 1)
    return best


@kernel
def _refined(colour: Array, masks: Array) -> Array:
    for _ in range(3):
        heard = colour.copy()
        for mask in masks:
            ends = 1
            for v in range(len(colour)):
                ends += (mask >> v & 1) * _mixed(colour[v])
            for v in range(len(colour)):
                heard[v] += (mask >> v & 1) * _mixed(ends)
        colour = heard
    return colour


@kernel
def _relabelled(masks: Array, label: Array) -> Array:
    """Sorted, by insertion: numba takes seconds to compile numpy's sort."""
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
def _mixed(value: int) -> int:
    value = (value ^ value >> 30 ^ 0x2545F4914F6CDD1D) * 0x3F58476D1CE4E5B9
    return value ^ value >> 27
