"""Bond percolation: open each edge with probability p, and find the clusters by union-find.

`mean_skip` is −1/ln(1 − p). It lets a run of closed edges be skipped with one geometric draw.
`safe` and `size` are the vertex weights of trees.py.
"""

import numpy as np

from pacwire.kernels import Array, kernel

TINY = 1e-150  # arithmetic on subnormal numbers is a hundred times slower


@kernel
def cluster_totals(
    ends: Array, safe: Array, size: Array, mean_skip: float, count: int, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """For each of `count` samples, the healthy count and three control variates.

    They are the isolated vertices' part of that count, the number of open edges, and the number of
    ordered pairs of open edges that meet at a vertex.
    """
    totals = np.zeros(count, safe.dtype)
    alone = np.zeros(count, safe.dtype)
    opened = np.zeros(count)
    pairs = np.zeros(count)
    for sample in range(count):
        parent, degree, safety, sizes = _percolate(ends, safe, size, mean_skip, rng)
        total = totals[sample]
        lone = alone[sample]
        ordered_pairs = 0
        for v in range(len(safe)):
            total += (parent[v] == v) * safety[v] * sizes[v]
            lone += (degree[v] == 0) * safe[v] * size[v]
            ordered_pairs += np.int64(degree[v]) * (degree[v] - 1)
        totals[sample] = total
        alone[sample] = lone
        opened[sample] = degree.sum() / 2
        pairs[sample] = ordered_pairs
    return totals, alone, opened, pairs


@kernel
def vertex_health(
    ends: Array, safe: Array, size: Array, mean_skip: float, count: int, rng: np.random.Generator
) -> Array:
    """For each of `count` samples, each vertex's probability of staying healthy."""
    health = np.zeros((count, len(safe)))
    for sample in range(count):
        parent, _, safety, _ = _percolate(ends, safe, size, mean_skip, rng)
        for v in range(len(safe)):
            health[sample, v] = safety[v] = safety[parent[v]]
    return health


@kernel
def _percolate(
    ends: Array, safe: Array, size: Array, mean_skip: float, rng: np.random.Generator
) -> tuple[Array, Array, Array, Array]:
    """Draw one sample. Return each vertex's parent and degree, and each cluster's weights.

    In Rem's union-find no parent comes after its child, so one backward pass sums each cluster into
    its root.
    """
    chosen = np.empty(len(ends) + 1, np.uint64)
    opened = -1
    reached = -1
    while reached < len(ends):
        reached += 1 + int(min(rng.standard_exponential() * mean_skip, 1e10))
        opened += 1
        chosen[opened] = reached
    parent = np.arange(len(safe)).astype(np.uint32)
    degree = np.zeros(len(safe), np.int32)
    for edge in chosen[:opened]:
        u = np.uint32(ends[edge, 0])
        v = np.uint32(ends[edge, 1])
        degree[u] += 1
        degree[v] += 1
        above_u = parent[u]
        above_v = parent[v]
        while above_u != above_v:
            if above_u < above_v:
                u, v, above_u, above_v = v, u, above_v, above_u
            parent[u] = above_v
            u = above_u
            above_u = parent[above_u]
    safety = safe.copy()
    sizes = size.copy()
    for child in range(len(safe) - 1, 0, -1):
        up = parent[child]
        if up != child:
            joint = safety[up] * safety[child]
            safety[up] = joint if joint.real > TINY else 0
            sizes[up] += sizes[child]
    return parent, degree, safety, sizes


@kernel
def healthy_after_each_edge(ends: Array, n: int, x: float, order: Array) -> Array:
    """One sweep of Newman and Ziff (2000). A root's `parent` is minus its cluster's size."""
    parent = np.full(n, -1, np.int32)
    safety = np.full(n, x)
    totals = np.full(len(ends) + 1, n * x)
    for step, edge in enumerate(order):
        u = _root(parent, ends[edge, 0])
        v = _root(parent, ends[edge, 1])
        totals[step + 1] = totals[step]
        if u != v:
            if parent[u] > parent[v]:
                u, v = v, u
            totals[step + 1] += safety[u] * parent[u] + safety[v] * parent[v]
            parent[u] = parent[u] + parent[v]
            parent[v] = u
            safety[u] = safety[u] * safety[v] if safety[u] > TINY else 0
            totals[step + 1] -= safety[u] * parent[u]
    return totals


@kernel
def _root(parent: Array, v: int) -> int:
    while parent[v] >= 0:
        if parent[parent[v]] >= 0:
            parent[v] = parent[parent[v]]
        v = parent[v]
    return v
