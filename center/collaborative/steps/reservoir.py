"""The reservoir rule, which both boosters use (after Balcan et al. 2012).

Each player draws once, and keeps its examples private and weighted. In a round, the center splits M
by the players' weight totals, and each broadcasts its quota, resampled by weight. Rounding a total
tilts one round's sample a little, and never the weights themselves, so the error does not build up.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.steps.mixture import Examples, Mixture
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Rounded, Setting, Shared, message
from pacwire.protocol.collaborative.messages import Request
from pacwire.protocol.options import PositiveCount, Sizing


class Reservoirs(Sizing):
    rounds: PositiveCount | None = Field(default=None, description="of boosting; else by formula")
    per_round: PositiveCount | None = Field(default=None, description="examples sent in a round")
    reservoir: PositiveCount | None = Field(default=None, description="examples kept, in all")
    weight_bits: Annotated[PositiveCount, Field(ge=6, le=64)] = Field(
        default=10, description="the width of a weight total; 64 with proved sizes"
    )

    @model_validator(mode="before")
    @classmethod
    def _proofs_need_exact_totals(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"weight_bits": 64} | given if given.get("sizes") == "proved" else given


Weight = Annotated[float, Rounded(lambda setting: Reservoirs.of(setting).weight_bits)]

_OVERRIDES = ("rounds", "per_round", "reservoir", "gamma", "kappa")
_PROVED_WITH = {"weight_bits": 64, "projection": "exact", "step": "fixed"}


def as_proved(options: type[Reservoirs]) -> Assumption:
    """For a booster that runs alone, where no test would catch a miss."""

    def departures(setting: Setting) -> list[str]:
        proved = dict.fromkeys(_OVERRIDES) | _PROVED_WITH
        return [f"options.{k}" for k, value in options.of(setting) if value != proved.get(k, value)]

    return Assumption(
        "proved sizes are left to their formulas",
        lambda setting: setting.options.sizes != "proved" or not departures(setting),
        lambda setting: f"Its proof does not cover your {', '.join(departures(setting))}.",
    )


@dataclass
class Reservoir:
    sample: Sample
    weights: Weights
    margins: Weights

    @staticmethod
    def of(me: Player) -> "Reservoir":
        reservoir: Reservoir = me.memory["reservoir"]
        return reservoir

    def resample(self, rng: np.random.Generator, count: int) -> Examples:
        if not count:
            return Examples(self.sample[:0])
        chances = self.weights / self.weights.sum()
        return Examples(self.sample[rng.choice(len(self.sample), count, p=chances)])


@dataclass(frozen=True)
class ReservoirSizes:
    """How many examples each player's reservoir holds, and Q, their sum."""

    sizes: Mapping[int, int]
    overall: int


@message
class FillReservoir:
    holdings: Shared[ReservoirSizes]

    def answer(self, me: Player) -> None:
        holdings = me.read(self.holdings)
        sample = me.draw(holdings.sizes[me.id])
        weights = np.full(len(sample), 1 / holdings.overall)
        me.memory["reservoir"] = Reservoir(sample, weights, np.zeros(len(sample)))


@message
class WeightTotal:
    total: Weight


def holdings_for(setting: Setting, mixture: Mixture, size: Callable[[int], int]) -> ReservoirSizes:
    """Each player's share of `size(player)`, or of `options.reservoir`, as far as its rows go."""
    fixed = Reservoirs.of(setting).reservoir
    shares = {i: mixture.share_of(fixed or size(i), i) for i in mixture.weights}
    sizes = {i: setting.supply.at_most(i, share) for i, share in shares.items()}
    return ReservoirSizes(sizes, sum(sizes.values()))


def uniform_mixture(setting: Setting) -> Mixture:
    """The uniform mixture, for a booster run alone.

    No test follows, so practical sizes aim at ε/4 as they do inside `personalized`, and doubling
    sizes take every example there is.
    """
    sizes = setting.options.sizes
    return Mixture(
        weights=dict.fromkeys(range(setting.k), 1),
        epsilon=setting.epsilon if sizes == "proved" else setting.epsilon / 4,
        delta=setting.delta,
        scale=int(setting.supply.total) * setting.k if sizes == "doubling" else 1,
    )


def fill(net: Network, held: Shared[ReservoirSizes]) -> dict[int, float]:
    """Every player draws its reservoir. Returns their weight totals, which need not be sent."""
    holdings = net.read(held)
    net.setting.require_room(holdings.overall)
    with net.phase("reservoir"):
        net.broadcast(FillReservoir(held), to=holdings.sizes)
    return {player: size / holdings.overall for player, size in holdings.sizes.items()}


def weak_hypothesis(
    net: Network, totals: Mapping[int, float], size: int, quota: Callable[[int], Request[Examples]]
) -> Shared[Hypothesis]:
    """Steps 1 to 3 of a round: ERM on `size` examples drawn by weight from all the reservoirs."""
    chances = np.array(list(totals.values()))
    quotas = net.rng.multinomial(size, chances / chances.sum()).tolist()
    with net.phase("learn"):
        posts = net.ask({i: quota(count) for i, count in zip(totals, quotas, strict=True)})
    return net.share(unweighted_erm, posts)


def unweighted_erm(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    return setting.hypotheses.fit(Sample.join(post.sample for post in posts.values()))


def grand_total(setting: Setting, replies: Mapping[int, WeightTotal]) -> float:
    return sum(reply.total for reply in replies.values())


def initial_total(setting: Setting) -> float:
    return 1.0
