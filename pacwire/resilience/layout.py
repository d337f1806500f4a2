"""A subnetwork being changed, and what each change costs.

A change is scored exactly on the L-vertices around it. That is its whole component, unless the
component has more than `MOST_AROUND` L-vertices: then each edge that leaves them is taken to lead
to an L-vertex of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from pacwire.resilience import frontier, orders
from pacwire.resilience.trees import Weighted

MOST_AROUND = 7

Pick = tuple[int, ...]  # the L-vertices that an R-vertex keeps, sorted


class Layout:
    def __init__(self, picks: Sequence[Pick], mu: float, p: float) -> None:
        self.picks = list(picks)
        self.x = 1.0 - mu
        self.p = float(p)
        self.users: dict[Pick, dict[int, None]] = defaultdict(dict)
        self.picks_at: dict[int, dict[Pick, None]] = defaultdict(dict)
        self.load = Counter[int]()
        self._healthy = lru_cache(200_000)(self._solve)
        for r, pick in enumerate(picks):
            self._attach(r, pick)

    def move(self, group: Sequence[int], pick: Pick) -> None:
        for r in group:
            old = self.picks[r]
            del self.users[old][r]
            for v in old:
                self.load[v] -= 1
                if not self.users[old]:
                    del self.picks_at[v][old]
            self._attach(r, pick)

    def scored_move(self, group: Sequence[int], pick: Pick) -> float:
        """Moves R-vertices that share a pick to another, and returns the infections added."""
        around = self._around([*dict.fromkeys(self.picks[group[0]] + pick)])
        before = self._healthy_around(around)
        self.move(group, pick)
        return before - self._healthy_around(around)

    def _attach(self, r: int, pick: Pick) -> None:
        self.picks[r] = pick
        self.users[pick][r] = None
        for v in pick:
            self.load[v] += 1
            self.picks_at[v][pick] = None

    def _around(self, vertices: list[int]) -> list[int]:
        for v in vertices:  # breadth first: the list grows as it is read
            for pick in self.picks_at[v]:
                if len(vertices) >= MOST_AROUND:
                    return vertices
                vertices += [u for u in pick if u not in vertices][: MOST_AROUND - len(vertices)]
        return vertices

    def _healthy_around(self, around: list[int]) -> float:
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
                        inside[tuple(sorted(places))] = len(self.users[pick])
                unseen -= part.keys()
                loads = tuple(self.load[v] for v in part)
                total += self._healthy(tuple(sorted(inside.items())), loads)
        return total

    def _solve(self, inside: tuple[tuple[Pick, int], ...], loads: tuple[int, ...]) -> float:
        a = len(loads)
        x = self.x
        p = self.p
        picks = [pick for pick, count in inside for _ in range(count)]
        ends = np.array([(v, a + r) for r, k in enumerate(picks) for v in k], np.int32).reshape(
            -1, 2
        )
        leaving = loads - np.bincount(ends[:, 0], minlength=a)

        # As in trees.py, for a leaving edge's R-vertex and the one L-vertex that it leads on to.
        safe_r = x * (1 - p + p * x)
        size_r = 1 + p * x / (1 - p + p * x)
        spared = 1 - p + p * safe_r
        ones = np.ones(len(picks))
        safe = np.concatenate([x * spared**leaving, x * ones])
        size = np.concatenate([1 + leaving * p * safe_r * size_r / spared, ones])
        order = np.argsort([*range(a), *(pick[-1] + 0.5 for pick in picks)], kind="stable")
        if orders.work(order, ends) > 1e9:
            return 0.0  # too wide to score, so as bad as can be
        return frontier.healthy(Weighted(ends, safe, size), p, order).real
