"""The exact healthy count of a narrow graph, one vertex at a time.

A vertex is active from its turn until its last neighbour's, and meanwhile holds a slot. A state
divides the slots into healthy blocks and one infected block. Its key gives each slot four bits:
0 if infected or free, and else one more than its block's lowest slot. Its row holds its
probability, then each block's probability-weighted size, in the column of the block's label.
"""

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.resilience.trees import Weighted

MOST_ACTIVE = 11  # 4.2 million states at worst
_GOLDEN = 0x1E3779B97F4A7C15


def healthy(graph: Weighted, p: float, order: Array) -> complex:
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
    holder = np.full(MOST_ACTIVE, -1)
    for edge in range(len(ends)):
        last[ends[edge, 0]] = ends[edge, 1]
    keys = np.zeros(1, np.int64)
    rows = np.zeros((1, MOST_ACTIVE + 1), safe.dtype)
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
        for held in range(MOST_ACTIVE):
            if holder[held] >= 0 and last[holder[held]] <= v:
                count, ended = _retire(keys, rows, count, held)
                holder[held] = -1
                total = total + ended
    return total


@kernel
def _enter(keys: Array, rows: Array, count: int, slot: int, safe: float, size: float) -> int:
    for state in range(count):
        keys[count + state] = keys[state] | (slot + 1) << 4 * slot
        for column in range(MOST_ACTIVE + 1):
            rows[count + state, column] = rows[state, column] * safe
            rows[state, column] *= 1 - safe
        rows[count + state, slot + 1] = rows[count + state, 0] * size
    return 2 * count


@kernel
def _join(keys: Array, rows: Array, count: int, one: int, other: int, p: float) -> int:
    """An edge is closed, or merges two blocks into the lower label, so that infection absorbs."""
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
        for column in range(MOST_ACTIVE + 1):
            if column != high:
                rows[merged, column] += p * rows[state, column]
            elif low:
                rows[merged, low] += p * rows[state, column]
            rows[state, column] *= 1 - p
    return added


@kernel
def _retire(keys: Array, rows: Array, count: int, slot: int) -> tuple[int, complex]:
    """Frees a slot. Returns the number of states, and the healthy count of the blocks that end."""
    table = _empty_table(count)
    kept = 0
    ended = 0j
    label = slot + 1
    for state in range(count):
        key = keys[state] & ~(15 << 4 * slot)
        heir = 0
        for later in range(MOST_ACTIVE - 1, slot, -1):
            if key >> 4 * later & 15 == label:
                heir = later + 1
        if heir:
            key = _relabelled(key, label, heir)
            rows[state, heir] = rows[state, label]
        else:
            ended += rows[state, label]
        rows[state, label] = 0
        same = _find(table, keys, key, kept)
        for column in range(MOST_ACTIVE + 1):
            rows[same, column] = rows[state, column] + (rows[same, column] if same < kept else 0)
        if same == kept:
            keys[kept] = key
            kept = kept + 1
    return kept, ended


@kernel
def _relabelled(key: int, old: int, new: int) -> int:
    for slot in range(MOST_ACTIVE):
        if key >> 4 * slot & 15 == old:
            key += (new - old) << 4 * slot
    return key


@kernel
def _with_room(keys: Array, rows: Array, count: int, needed: int) -> tuple[Array, Array]:
    if needed < len(keys):
        return keys, rows
    more_keys = np.empty(2 * needed, np.int64)
    more_rows = np.empty((2 * needed, MOST_ACTIVE + 1), rows.dtype)
    for state in range(count):
        more_keys[state] = keys[state]
        for column in range(MOST_ACTIVE + 1):
            more_rows[state, column] = rows[state, column]
    return more_keys, more_rows


@kernel
def _empty_table(count: int) -> Array:
    """For open addressing, which is several times faster here than numba's dictionary."""
    length = 4
    while length < 2 * count:
        length *= 2
    return np.full(length, -1, np.int32)


@kernel
def _find(table: Array, keys: Array, key: int, otherwise: int) -> int:
    """The state with this key, which from now on is `otherwise` if there was none."""
    place = (key * _GOLDEN >> 32) & (len(table) - 1)
    while table[place] >= 0 and keys[table[place]] != key:
        place = (place + 1) & (len(table) - 1)
    if table[place] < 0:
        table[place] = otherwise
    return int(table[place])
