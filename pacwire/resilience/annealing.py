"""A good subnetwork of any degree, by a greedy start and simulated annealing. It is a heuristic.

A pick is the set of L-vertices that one R-vertex keeps. `neighbours[r]` lists those that r can
choose from.
"""

import heapq
import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from pacwire.resilience.local_moves import Pick, SubnetworkState

MOVES_PER_VERTEX = 300
MIN_MOVES = 6000
MAX_GROUPS_MOVED = 5
EXTRA_NEIGHBOURS = 5  # the greedy start looks at this many more than it keeps
GRACE_SHARE = 0.2  # of the time limit, during which the clock is ignored
GREEDY_FROM = 1 / 1.1  # the progress from which the temperature is zero
MIN_AVERAGING_WEIGHT = 0.01  # of the latest move, in the running mean of changes
# The shares of three kinds of proposal. The third, emptying a pick, has what is left.
MOVE_ONE_SHARE = 0.5
GATHER_SHARE = 0.25
REUSE_PICK_SHARE = 0.5

Neighbours = Sequence[Sequence[int]]
Move = tuple[list[int], Pick]  # R-vertices that share a pick, and the pick that they change to


def greedy_picks(neighbours: Neighbours, degree: int) -> list[Pick]:
    """Repeatedly give the pick shared by most unassigned R-vertices to all of them."""
    popularity = Counter(chain.from_iterable(neighbours))
    sharing = defaultdict(list)
    for r, own in enumerate(neighbours):
        popular = heapq.nlargest(degree + EXTRA_NEIGHBOURS, own, key=popularity.__getitem__)
        for pick in combinations(sorted(popular), min(degree, len(own))):
            sharing[pick].append(r)
    picks = dict[int, Pick]()
    heap = sorted((-len(group), k) for k, group in sharing.items())
    while heap:
        count, pick = heapq.heappop(heap)
        sharing[pick] = group = [r for r in sharing[pick] if r not in picks]
        if len(group) == -count:
            picks |= dict.fromkeys(group, pick)
        elif group:
            heapq.heappush(heap, (-len(group), pick))
    return [picks[r] for r in range(len(neighbours))]


def anneal(
    neighbours: Neighbours,
    state: SubnetworkState,
    start_temperature: float,
    rng: random.Random,
    seconds: float,
) -> bool:
    """Improve `state` in place, and return whether the time limit cut the run short.

    `start_temperature` is relative to the typical change in cost when one vertex moves.
    """
    movable = [r for r, own in enumerate(neighbours) if len(own) > len(state.picks[r])]
    movable_neighbours = defaultdict[int, set[int]](set)
    for r in movable:
        for v in neighbours[r]:
            movable_neighbours[v].add(r)
    moves = max(MIN_MOVES, MOVES_PER_VERTEX * len(movable))
    started = time.monotonic()
    typical = 0.0
    timed_out = False
    for step in range(moves):
        # The clock is ignored at first, so that a run with time to spare is repeatable.
        by_clock = ((time.monotonic() - started) / seconds - GRACE_SHARE) / (1 - GRACE_SHARE)
        timed_out |= by_clock > step / moves
        if (progress := max(step / moves, by_clock)) >= 1:
            break
        change = 0.0
        undo = []
        for group, pick in _propose_moves(
            rng.choice(movable), neighbours, movable_neighbours, state, rng
        ):
            undo.append((group, state.picks[group[0]]))
            change += state.scored_move(group, pick)
        moved_one_vertex = len(undo) == 1 and len(undo[0][0]) == 1
        if moved_one_vertex:
            typical += (abs(change) - typical) * max(1 / (step + 1), MIN_AVERAGING_WEIGHT)
        temperature = start_temperature * typical * max(0, 1 - progress / GREEDY_FROM) ** 2
        rejected = change > -temperature * math.log(1 - rng.random())  # the Metropolis rule
        if rejected:
            for group, pick in reversed(undo):
                state.move(group, pick)
    return timed_out


def _propose_moves(
    r: int,
    neighbours: Neighbours,
    movable_neighbours: dict[int, set[int]],
    state: SubnetworkState,
    rng: random.Random,
) -> Iterator[Move]:
    """Yield the moves of one proposal. The caller applies each before asking for the next."""
    old = state.picks[r]
    kind = rng.random()
    new = _propose_pick(r, neighbours, state, rng)
    if kind < MOVE_ONE_SHARE:
        yield [r], new
    elif kind < MOVE_ONE_SHARE + GATHER_SHARE:  # move others who could share the new pick
        eligible = sorted(
            set.intersection(*(movable_neighbours[v] for v in new))
            - state.vertices_with[new].keys()
        )
        groups = defaultdict(list)
        for other in eligible:
            if len(state.picks[other]) == len(new):
                groups[state.picks[other]].append(other)
        for source in rng.sample(
            sorted(groups), rng.randint(1, min(len(groups), MAX_GROUPS_MOVED))
        ):
            yield groups[source], new
    else:  # empty the old pick, into the new one where possible
        yield (
            [other for other in state.vertices_with[old] if set(new) <= set(neighbours[other])],
            new,
        )
        for other in [*state.vertices_with[old]][:MAX_GROUPS_MOVED]:
            if len(neighbours[other]) > len(old):
                yield [other], _propose_pick(other, neighbours, state, rng)


def _propose_pick(
    r: int, neighbours: Neighbours, state: SubnetworkState, rng: random.Random
) -> Pick:
    """A new pick for r: one that other vertices already use, or a variation of its present one."""
    old = state.picks[r]
    own = neighbours[r]
    near = [*state.picks_at[rng.choice(own)]]
    if near and rng.random() < REUSE_PICK_SHARE:
        pick = rng.choice(near)
        if pick != old and len(pick) == len(old) and all(v in own for v in pick):
            return pick
    unused = [v for v in own if v not in old]
    changed = rng.randint(1, min(len(old), len(unused)))
    return tuple(sorted(rng.sample(old, len(old) - changed) + rng.sample(unused, changed)))
