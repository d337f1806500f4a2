"""The exact distributed projection of agnostic boosting (Chen, Balcan and Chau 2016).

The projection replaces the weights v by the nearest distribution, in relative entropy, that has no
weight above the cap u. That is min(u, s·v), for the scale s at which these sum to 1.

The players find s by a search like quickselect. Each pass picks a pivot θ, and settles that all the
weights above θ are clipped to the cap, or that all those below it are not. Our pivot is the median
of the players' medians. It replaces the paper's exact median, and gives the same projection.

Cost, for n players and Q examples: two exchanges of totals, and I(5n + 1) + 1 words, where the
number of passes I is at most 1 + log_{4/3} Q.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pacwire.center.collaborative.steps.reservoir import Reservoir, WeightTotal, grand_total
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Setting, Shared, message


@dataclass(frozen=True)
class ProjectionState:
    """The state of the search, which every party can compute from the board.

    Weights up to `low` stay under the cap, and sum to `unclipped_mass`. The number `clipped` of
    weights are at least `high`, and will be clipped. Those in between are undecided.
    """

    cap: float
    total: float
    low: float = 0.0
    high: float = math.inf
    clipped: int = 0
    unclipped_mass: float = 0.0
    finished: bool = False

    def undecided(self, me: Player) -> Weights:
        weights = Reservoir.of(me).weights / self.total
        return weights[(self.low < weights) & (weights < self.high)]


@message
class SendTotal:
    def answer(self, me: Player) -> WeightTotal:
        return WeightTotal(Reservoir.of(me).weights.sum())


@message
class Median:
    median: float
    count: int


@message
class SendMedian:
    search: Shared[ProjectionState]

    def answer(self, me: Player) -> Median:
        weights = me.read(self.search).undecided(me)
        middle = (len(weights) - 1) // 2
        return Median(np.partition(weights, middle)[middle] if len(weights) else 0, len(weights))


@message
class PivotCounts:
    above: int
    equal: int
    mass_below: float


@message
class Pivot:
    search: Shared[ProjectionState]
    theta: float

    def answer(self, me: Player) -> PivotCounts:
        v = me.read(self.search).undecided(me)
        theta = self.theta
        return PivotCounts(int((v > theta).sum()), int((v == theta).sum()), v[v < theta].sum())


@message
class Clip:
    search: Shared[ProjectionState]
    scale: float

    def answer(self, me: Player) -> WeightTotal:
        own = Reservoir.of(me)
        search = me.read(self.search)
        own.weights = np.minimum(search.cap, own.weights / search.total * self.scale)
        return WeightTotal(own.weights.sum())


def project(net: Network, players: Sequence[int], cap: Shared[float]) -> dict[int, float]:
    """Project the reservoirs' weights, and return each player's new total."""
    search = net.share(start_projection, cap, net.broadcast(SendTotal(), to=players))
    while not net.read(search).finished:
        medians = net.broadcast(SendMedian(search), to=players)
        splits = net.broadcast(Pivot(search, pivot(medians)), to=players)
        search = net.share(narrow_projection, search, medians, splits)
    found = net.read(search)
    scale = (1 - found.cap * found.clipped) / found.unclipped_mass
    return {i: reply.total for i, reply in net.broadcast(Clip(search, scale), to=players).items()}


def start_projection(
    setting: Setting, cap: float, totals: Mapping[int, WeightTotal]
) -> ProjectionState:
    return ProjectionState(cap, grand_total(setting, totals))


def pivot(medians: Mapping[int, Median]) -> float:
    """The lower median of the players' medians, weighted by their numbers of undecided weights."""
    ranked = sorted((reply.median, reply.count) for reply in medians.values())
    counts = np.cumsum([count for _, count in ranked])
    return ranked[int(counts.searchsorted(counts[-1] / 2))][0]


def narrow_projection(
    setting: Setting,
    search: ProjectionState,
    medians: Mapping[int, Median],
    splits: Mapping[int, PivotCounts],
) -> ProjectionState:
    u = search.cap
    theta = pivot(medians)
    above = sum(s.above for s in splits.values())
    equal = sum(s.equal for s in splits.values())
    below = sum(reply.count for reply in medians.values()) - above - equal
    mass = search.unclipped_mass + sum(split.mass_below for split in splits.values())
    # The weights' sum at the scale u/θ, where θ just reaches the cap.
    total_at_theta = u * (search.clipped + above + equal) + u / theta * mass
    if total_at_theta >= 1:  # the true scale is no larger, so θ is not clipped
        return replace(search, low=theta, unclipped_mass=mass + equal * theta, finished=not above)
    return replace(search, high=theta, clipped=search.clipped + above + equal, finished=not below)


def most_words(players: int, examples: int) -> int:
    """The most 64-bit words that the search can take."""
    return int(1 + math.log(examples, 4 / 3)) * (5 * players + 1) + 1
