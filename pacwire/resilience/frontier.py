"""The exact expected healthy count of a narrow graph, by dynamic programming over its vertices.

Vertices are added in a given order. A vertex is active, or on the frontier, from its own turn until
that of its last neighbour, and meanwhile it holds one of `MAX_ACTIVE` slots.

A state is a partition of the active vertices into healthy blocks and one infected block. Each state
has a key and a row:

- The key has four bits for each slot. They are 0 if the slot is free or infected. Otherwise they
  are the label of its block, which is one more than the block's lowest slot.
- The row holds the state's probability in column 0. In the column of each block's label it holds
  that block's size, weighted by probability.
"""

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.trees import WeightedGraph

MAX_ACTIVE = 11  # 4.2 million states at worst
_HASH_MULTIPLIER = 0x1E3779B97F4A7C15


def healthy_count(graph: WeightedGraph, p: float, order: Array) -> complex:
    """The expected number of healthy vertices, computed by adding vertices in this order."""
    turn = np.argsort(order)
    ends = np.sort(turn[graph.ends], axis=1)
    ends = ends[np.argsort(ends[:, 1], kind="stable")]
    return _healthy(ends, graph.safe[order], graph.size[order], p)


@kernel
def _healthy(ends: Array, safe: Array, size: Array, p: float) -> complex:
    """Edges are (earlier, later), sorted by their later end."""
    n = len(safe)
    last = np.arange(n)
    slot = np.zeros(n, np.int64)
    holder = np.full(MAX_ACTIVE, -1)
    for edge in range(len(ends)):
        last[ends[edge, 0]] = ends[edge, 1]
    keys = np.zeros(1, np.int64)
    rows = np.zeros((1, MAX_ACTIVE + 1), safe.dtype)
    rows[0, 0] = 1
    count = 1
    edge = 0
    total = 0j
    for v in range(n):
        while holder[slot[v]] >= 0:
            slot[v] += 1
        holder[slot[v]] = v
        keys, rows = _with_room(keys, rows, count, 2 * count)
        count = _enter(keys, rows, count, slot[v], safe[v], size[v])
        while edge < len(ends) and ends[edge, 1] == v:
            keys, rows = _with_room(keys, rows, count, 2 * count)
            count = _join(keys, rows, count, slot[ends[edge, 0]], slot[v], p)
            edge += 1
        for held in range(MAX_ACTIVE):
            if holder[held] >= 0 and last[holder[held]] <= v:
                count, ended = _retire(keys, rows, count, held)
                holder[held] = -1
                total = total + ended
    return total


@kernel
def _enter(keys: Array, rows: Array, count: int, slot: int, safe: float, size: float) -> int:
    """Add a vertex. Each state splits in two: the vertex is infected, or is a new block."""
    for state in range(count):
        keys[count + state] = keys[state] | (slot + 1) << 4 * slot
        for column in range(MAX_ACTIVE + 1):
            rows[count + state, column] = rows[state, column] * safe
            rows[state, column] *= 1 - safe
        rows[count + state, slot + 1] = rows[count + state, 0] * size
    return 2 * count


@kernel
def _join(keys: Array, rows: Array, count: int, one: int, other: int, p: float) -> int:
    """Add an edge between two slots, and return the new number of states.

    If the edge is open, the two blocks merge under the lower label. The infected block has label
    0, so it absorbs any other.
    """
    table = _empty_table(2 * count)
    added = count
    for state in range(count):
        if (keys[state] >> 4 * one ^ keys[state] >> 4 * other) & 15 == 0:
            _find(table, keys, keys[state], state)
    for state in range(count):
        a = keys[state] >> 4 * one & 15
        b = keys[state] >> 4 * other & 15
        if a == b:
            continue
        low = min(a, b)
        high = max(a, b)
        keys[added] = _relabelled(keys[state], high, low)
        merged = _find(table, keys, keys[added], added)
        if merged == added:
            rows[added] = 0
            added = added + 1
        for column in range(MAX_ACTIVE + 1):
            if column != high:
                rows[merged, column] += p * rows[state, column]
            elif low:
                rows[merged, low] += p * rows[state, column]
            rows[state, column] *= 1 - p
    return added


@kernel
def _retire(keys: Array, rows: Array, count: int, slot: int) -> tuple[int, complex]:
    """Free a slot. Return the number of states, and the healthy count of the blocks that end."""
    table = _empty_table(count)
    kept = 0
    ended = 0j
    label = slot + 1
    for state in range(count):
        key = keys[state] & ~(15 << 4 * slot)
        next_label = 0
        for later in range(MAX_ACTIVE - 1, slot, -1):
            if key >> 4 * later & 15 == label:
                next_label = later + 1
        if next_label:
            key = _relabelled(key, label, next_label)
            rows[state, next_label] = rows[state, label]
        else:
            ended += rows[state, label]
        rows[state, label] = 0
        same = _find(table, keys, key, kept)
        for column in range(MAX_ACTIVE + 1):
            rows[same, column] = rows[state, column] + (rows[same, column] if same < kept else 0)
        if same == kept:
            keys[kept] = key
            kept = kept + 1
    return kept, ended


@kernel
def _relabelled(key: int, old: int, new: int) -> int:
    for slot in range(MAX_ACTIVE):
        if key >> 4 * slot & 15 == old:
            key += (new - old) << 4 * slot
    return key


@kernel
def _with_room(keys: Array, rows: Array, count: int, needed: int) -> tuple[Array, Array]:
    if needed < len(keys):
        return keys, rows
    more_keys = np.empty(2 * needed, np.int64)
    more_rows = np.empty((2 * needed, MAX_ACTIVE + 1), rows.dtype)
    for state in range(count):
        more_keys[state] = keys[state]
        for column in range(MAX_ACTIVE + 1):
            more_rows[state, column] = rows[state, column]
    return more_keys, more_rows


@kernel
def _empty_table(count: int) -> Array:
    """A hash table with open addressing, which is several times faster here than numba's dict."""
    length = 4
    while length < 2 * count:
        length *= 2
    return np.full(length, -1, np.int32)


@kernel
def _find(table: Array, keys: Array, key: int, otherwise: int) -> int:
    """Return the state that has this key. If there is none, record `otherwise` as that state."""
    place = (key * _HASH_MULTIPLIER >> 32) & (len(table) - 1)
    while table[place] >= 0 and keys[table[place]] != key:
        place = (place + 1) & (len(table) - 1)
    if table[place] < 0:
        table[place] = otherwise
    return int(table[place])
