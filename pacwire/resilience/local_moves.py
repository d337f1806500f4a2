"""A subnetwork under local search, and the change in infections that each move causes.

A move is scored on the L-vertices around it. If its component has at most `MAX_NEIGHBOURHOOD`
L-vertices, the score is exact. Otherwise each edge that leaves the neighbourhood is assumed to
lead to an L-vertex of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pacwire.resilience import frontier, orders
from pacwire.resilience.trees import WeightedGraph

MAX_NEIGHBOURHOOD = 7
MAX_WORK = 1e9  # in the unit of `subsets.work`
CACHED_PARTS = 200_000

Pick = tuple[int, ...]  # the L-vertices that an R-vertex keeps, sorted


class SubnetworkState:
    """Each R-vertex's pick, with indexes that make a move cheap to score.

    `vertices_with[pick]` holds the R-vertices that have a pick, `picks_at[v]` the picks in use that
    contain L-vertex v, and `load[v]` its degree. Dicts stand in for sets, to keep a fixed order.
    """

    def __init__(self, picks: Sequence[Pick], mu: float, p: float) -> None:
        self.picks = list(picks)
        self.x = 1.0 - mu
        self.p = float(p)
        self.vertices_with: dict[Pick, dict[int, None]] = defaultdict(dict)
        self.picks_at: dict[int, dict[Pick, None]] = defaultdict(dict)
        self.load = Counter[int]()
        self._healthy = lru_cache(CACHED_PARTS)(self._solve)
        for r, pick in enumerate(picks):
            self._attach(r, pick)

    def move(self, group: Sequence[int], pick: Pick) -> None:
        for r in group:
            old = self.picks[r]
            del self.vertices_with[old][r]
            for v in old:
                self.load[v] -= 1
                if not self.vertices_with[old]:
                    del self.picks_at[v][old]
            self._attach(r, pick)

    def scored_move(self, group: Sequence[int], pick: Pick) -> float:
        """Give a new pick to R-vertices that share one, and return the infections added."""
        around = self._neighbourhood([*dict.fromkeys(self.picks[group[0]] + pick)])
        before = self._healthy_around(around)
        self.move(group, pick)
        return before - self._healthy_around(around)

    def _attach(self, r: int, pick: Pick) -> None:
        self.picks[r] = pick
        self.vertices_with[pick][r] = None
        for v in pick:
            self.load[v] += 1
            self.picks_at[v][pick] = None

    def _neighbourhood(self, vertices: list[int]) -> list[int]:
        for v in vertices:  # breadth first: the list grows as it is read
            for pick in self.picks_at[v]:
                if len(vertices) >= MAX_NEIGHBOURHOOD:
                    return vertices
                vertices += [u for u in pick if u not in vertices][
                    : MAX_NEIGHBOURHOOD - len(vertices)
                ]
        return vertices

    def _healthy_around(self, around: list[int]) -> float:
        """The expected healthy count of a neighbourhood, summed over its connected parts."""
        unseen = set(around)
        total = 0.0
        inner = {v: [k for k in self.picks_at[v] if unseen.issuperset(k)] for v in around}
        for first in around:
            if first in unseen:
                part = {first: 0}
                inside = {}
                for v in (queue := [first]):
                    for pick in inner[v]:
                        queue += [u for u in pick if u not in part]
                        places = tuple(part.setdefault(u, len(part)) for u in pick)
                        inside[tuple(sorted(places))] = len(self.vertices_with[pick])
                unseen -= part.keys()
                loads = tuple(self.load[v] for v in part)
                total += self._healthy(tuple(sorted(inside.items())), loads)
        return total

    def _solve(self, inside: tuple[tuple[Pick, int], ...], loads: tuple[int, ...]) -> float:
        """The expected healthy count of one part, from its picks' counts and its L-degrees."""
        a = len(loads)
        x = self.x
        p = self.p
        picks = [pick for pick, count in inside for _ in range(count)]
        pairs = [(v, a + r) for r, pick in enumerate(picks) for v in pick]
        ends = np.array(pairs, np.int32).reshape(-1, 2)
        leaving = loads - np.bincount(ends[:, 0], minlength=a)

        # As in trees.py, for a leaving edge's R-vertex and the one L-vertex that it leads on to.
        safe_r = x * (1 - p + p * x)
        size_r = 1 + p * x / (1 - p + p * x)
        not_infected_by = 1 - p + p * safe_r
        ones = np.ones(len(picks))
        safe = np.concatenate([x * not_infected_by**leaving, x * ones])
        size = np.concatenate([1 + leaving * p * safe_r * size_r / not_infected_by, ones])
        order = np.argsort([*range(a), *(pick[-1] + 0.5 for pick in picks)], kind="stable")
        if orders.work(order, ends) > MAX_WORK:
            return 0.0  # too costly to score, so treated as wholly infected
        return frontier.healthy_count(WeightedGraph(ends, safe, size), p, order).real
