"""A projection that is only nearly exact, for a few bits. Our own design.

The clipped weights min(u, s·v) need not sum to exactly 1: if they sum to F, the cap is in effect
u/F. So try the s that served in the last round, exchange rounded totals, and stop once F is within
a tenth of 1. Otherwise divide s by F, which moves F towards 1 and not past it, since F is concave.
The last totals also set the next quotas, so a round that needs one try pays nothing to project.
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
MOST_TRIES = 8  # very coarse totals may never come within the tolerance


@message
class TryScale:
    scale: Shared[float]
    cap: Shared[float]
    first: bool

    def answer(self, me: Player) -> WeightTotal:
        own = Reservoir.of(me)
        if self.first:
            me.memory["unclipped"] = own.weights
        own.weights = np.minimum(me.read(self.cap), me.read(self.scale) * me.memory["unclipped"])
        return WeightTotal(own.weights.sum())


class LazyProjection:
    """The projection for one run of the booster: it remembers the last scale."""

    def __init__(self) -> None:
        self._scale: Shared[float] | None = None

    def __call__(
        self, net: Network, players: Sequence[int], cap: Shared[float]
    ) -> dict[int, float]:
        scale = self._scale or net.share(initial_total)
        for attempt in range(MOST_TRIES):
            totals = net.broadcast(TryScale(scale, cap, first=attempt == 0), to=players)
            scale = net.share(correct_scale, scale, totals)
            if abs(grand_total(net.setting, totals) - 1) <= TOLERANCE:
                break
        self._scale = scale
        return {player: reply.total for player, reply in totals.items()}


def correct_scale(setting: Setting, scale: float, totals: Mapping[int, WeightTotal]) -> float:
    return scale / grand_total(setting, totals)
