"""A good subnetwork of any degree, by a greedy start and annealing. Nothing is proved."""

import heapq
import math
import random
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, combinations

from pacwire.resilience.layout import Layout, Pick

MOVES_PER_VERTEX = 300
FEWEST_MOVES = 6000
MOST_BATCHES = 5
SPARE_NEIGHBOURS = 5  # the greedy start looks at this many more than it keeps

Options = Sequence[Sequence[int]]
Batch = tuple[list[int], Pick]


def greedy(options: Options, degree: int) -> list[Pick]:
    """Repeatedly give the pick shared by most unassigned R-vertices to all of them."""
    popularity = Counter(chain.from_iterable(options))
    sharing = defaultdict(list)
    for r, own in enumerate(options):
        popular = heapq.nlargest(degree + SPARE_NEIGHBOURS, own, key=popularity.__getitem__)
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
    return [picks[r] for r in range(len(options))]


def anneal(
    options: Options, layout: Layout, heat: float, rng: random.Random, seconds: float
) -> bool:
    """Improves `layout`, and says whether the clock cut it short.

    The first temperature is `heat` times the size of a typical change.
    """
    free = [r for r, own in enumerate(options) if len(own) > len(layout.picks[r])]
    served = defaultdict[int, set[int]](set)
    for r in free:
        for v in options[r]:
            served[v].add(r)
    moves = max(FEWEST_MOVES, MOVES_PER_VERTEX * len(free))
    started = time.monotonic()
    typical = 0.0
    hurried = False
    for step in range(moves):
        # The clock is ignored at first, so that a run with time to spare is repeatable.
        by_clock = 1.25 * (time.monotonic() - started) / seconds - 0.25
        hurried |= by_clock > step / moves
        if (progress := max(step / moves, by_clock)) >= 1:
            break
        change = 0.0
        undo = []
        for group, pick in _proposal(rng.choice(free), options, served, layout, rng):
            undo.append((group, layout.picks[group[0]]))
            change += layout.scored_move(group, pick)
        if len(undo) == 1 and len(undo[0][0]) == 1:
            typical += (abs(change) - typical) * max(1 / (step + 1), 0.01)
        temperature = heat * typical * max(0, 1 - 1.1 * progress) ** 2
        if change > -temperature * math.log(1 - rng.random()):
            for group, pick in reversed(undo):
                layout.move(group, pick)
    return hurried


def _proposal(
    r: int, options: Options, served: dict[int, set[int]], layout: Layout, rng: random.Random
) -> Iterator[Batch]:
    old = layout.picks[r]
    kind = rng.random()
    new = _another(r, options, layout, rng)
    if kind < 0.5:  # move one
        yield [r], new
    elif kind < 0.75:  # gather others who could share the new pick
        able = sorted(set.intersection(*(served[v] for v in new)) - layout.users[new].keys())
        groups = defaultdict(list)
        for other in able:
            if len(layout.picks[other]) == len(new):
                groups[layout.picks[other]].append(other)
        for source in rng.sample(sorted(groups), rng.randint(1, min(len(groups), MOST_BATCHES))):
            yield groups[source], new
    else:  # empty the old pick, into the new one as far as can be
        yield [other for other in layout.users[old] if set(new) <= set(options[other])], new
        for other in [*layout.users[old]][:MOST_BATCHES]:
            if len(options[other]) > len(old):
                yield [other], _another(other, options, layout, rng)


def _another(r: int, options: Options, layout: Layout, rng: random.Random) -> Pick:
    """A pick that is already in use, or the present one with some vertices changed."""
    old = layout.picks[r]
    own = options[r]
    near = [*layout.picks_at[rng.choice(own)]]
    if near and rng.random() < 0.5:
        pick = rng.choice(near)
        if pick != old and len(pick) == len(old) and all(v in own for v in pick):
            return pick
    unused = [v for v in own if v not in old]
    changed = rng.randint(1, min(len(old), len(unused)))
    return tuple(sorted(rng.sample(old, len(old) - changed) + rng.sample(unused, changed)))
