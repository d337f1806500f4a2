"""Ordering the vertices so that few are active at once in frontier.py."""

import numpy as np
from scipy.sparse.csgraph import reverse_cuthill_mckee

from pacwire.kernels import Array, kernel
from pacwire.resilience.frontier import MAX_ACTIVE
from pacwire.resilience.inputs import adjacency

# With w active vertices there are at most Bell(w + 1) states.
_BELL = [1, 2, 5, 15, 52, 203, 877, 4140, 21147, 115975, 678570, 4213597][: MAX_ACTIVE + 1]
# Past the limit the cost keeps rising, so that annealing has a slope to follow.
_STATES = np.array([*_BELL, *(1e12 * 6.0 ** np.arange(40))])
_STEPS_PER_STATE = 10  # in the unit of `subsets.work`, about a nanosecond
MAX_ANNEALED_VERTICES = 120
MOVES_PER_VERTEX = 1500
START_TEMPERATURE = 0.2  # for the logarithm of the work


def banded_order(n: int, ends: Array) -> tuple[Array, float]:
    """The cheaper of the Cuthill–McKee order and its reverse, and the work that it needs."""
    backward = reverse_cuthill_mckee(adjacency(n, ends), symmetric_mode=True).astype(np.int64)
    return min(((o, work(o, ends)) for o in (backward[::-1].copy(), backward)), key=lambda o: o[1])


def annealing_work(n: int, m: int) -> float:
    """The work of searching for a better order, or infinity if that cannot pay."""
    can_be_narrow = n <= MAX_ANNEALED_VERTICES and m < MAX_ACTIVE * n
    return MOVES_PER_VERTEX * n * 4.0 * (n + m) if can_be_narrow else np.inf


def annealed_order(order: Array, ends: Array) -> tuple[Array, float]:
    """An order improved by simulated annealing, and the work that it needs."""
    found = _anneal(order.copy(), ends, np.random.default_rng(0))
    return found, work(found, ends)


@kernel
def work(order: Array, ends: Array) -> float:
    """An upper estimate of the work that the frontier method does with this order."""
    n = len(order)
    turn = np.arange(n)
    last = np.arange(n)
    steps = np.full(n, 2)
    retiring = np.full(n, 0)
    for place in range(n):
        turn[order[place]] = place
    for edge in range(len(ends)):
        u = turn[ends[edge, 0]]
        v = turn[ends[edge, 1]]
        last[min(u, v)] = max(last[min(u, v)], u, v)
        steps[max(u, v)] += 1
    active = 0
    total = 0.0
    for place in range(n):
        retiring[last[place]] += 1
        total += steps[place] * _STATES[min(active + 1, len(_STATES) - 1)]
        active += 1 - retiring[place]
    return total * _STEPS_PER_STATE


@kernel
def _anneal(order: Array, ends: Array, rng: np.random.Generator) -> Array:
    n = len(order)
    best = order.copy()
    least = current = work(order, ends)
    for move in range(MOVES_PER_VERTEX * n):
        source = int(rng.random() * n)
        target = int(rng.random() * n)
        _shift(order, source, target)
        cost = work(order, ends)
        temperature = START_TEMPERATURE * (1 - move / (MOVES_PER_VERTEX * n))
        if np.log(cost / current) > -temperature * np.log(1 - rng.random()):
            _shift(order, target, source)
            continue
        current = cost
        if cost < least:
            best = order.copy()
            least = cost
    return best


@kernel
def _shift(order: Array, source: int, target: int) -> None:
    step = 1 if target > source else -1
    for place in range(source, target, step):
        order[place], order[place + step] = order[place + step], order[place]
