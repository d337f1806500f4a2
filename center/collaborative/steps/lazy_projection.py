"""An approximate projection for agnostic boosting, which costs few bits. It is our own design.

The exact projection finds the scale s at which the capped weights min(u, s·v) sum to 1. If they sum
to F instead, the cap is in effect u/F, which is good enough when F is near 1. So we try the last
round's scale, and the players send their totals. If F is more than 10% from 1, we divide s by F and
try again. That never overshoots, because F is concave in s.

The next round needs the players' totals anyway, so a projection that succeeds at once is free.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from pacwire.center.collaborative.steps.reservoir import (
    Reservoir,
    WeightTotal,
    grand_total,
    initial_total,
)
from pacwire.protocol import Network, Player, Setting, Shared, message

TOLERANCE = 0.1
MOST_TRIES = 8  # coarsely rounded totals may never come within the tolerance


@message
class TryScale:
    scale: Shared[float]
    cap: Shared[float]
    is_first: bool

    def answer(self, me: Player) -> WeightTotal:
        own = Reservoir.of(me)
        if self.is_first:
            me.memory["unclipped"] = own.weights
        own.weights = np.minimum(me.read(self.cap), me.read(self.scale) * me.memory["unclipped"])
        return WeightTotal(own.weights.sum())


class LazyProjection:
    """The projection for one run of the booster. It remembers the last scale."""

    def __init__(self) -> None:
        self._scale: Shared[float] | None = None

    def __call__(
        self, net: Network, players: Sequence[int], cap: Shared[float]
    ) -> dict[int, float]:
        scale = self._scale or net.share(initial_total)
        for attempt in range(MOST_TRIES):
            totals = net.broadcast(TryScale(scale, cap, is_first=attempt == 0), to=players)
            scale = net.share(correct_scale, scale, totals)
            if abs(grand_total(net.setting, totals) - 1) <= TOLERANCE:
                break
        self._scale = scale
        return {player: reply.total for player, reply in totals.items()}


def correct_scale(setting: Setting, scale: float, totals: Mapping[int, WeightTotal]) -> float:
    return scale / grand_total(setting, totals)
