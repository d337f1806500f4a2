"""What both boosters share: private weighted samples, from which a weak hypothesis is learned.

This follows Balcan et al. (2012). Each player draws a sample once, called its reservoir, and keeps
a weight for each example. In a round, the center divides M examples among the players at random, in
proportion to their total weights. Each player resamples its part by weight, and broadcasts it.

The totals may be sent rounded. That biases one round's sample a little, but never changes the
weights themselves, so the rounding error does not build up.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import Field, model_validator

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.steps.mixture import Examples, Mixture, unweighted_erm
from pacwire.center.printed import AsPrinted, is_printed
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Rounded, Setting, Shared, message
from pacwire.protocol.collaborative.messages import Request
from pacwire.protocol.options import PositiveCount, Sizing

WORD_BITS = 64


def needs_exact_weights(given: Mapping[str, Any]) -> bool:
    """Whether these options rule out our approximations, as the proofs and the papers do."""
    return given.get("sizes") == "proved" or given.get("as_printed") is True


class ReservoirOptions(Sizing, AsPrinted):
    rounds: PositiveCount | None = Field(
        default=None, description="the number of boosting rounds; by default from a formula"
    )
    per_round: PositiveCount | None = Field(
        default=None, description="the examples sent in each boosting round"
    )
    reservoir: PositiveCount | None = Field(
        default=None, description="the examples that the players draw and keep, in all"
    )
    weight_bits: Annotated[PositiveCount, Field(ge=6, le=WORD_BITS)] = Field(
        default=10, description="the bits in a player's total weight; 64 if proved or as printed"
    )

    @model_validator(mode="before")
    @classmethod
    def _default_to_exact_totals(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"weight_bits": WORD_BITS} | given if needs_exact_weights(given) else given


RoundedWeight = Annotated[float, Rounded(lambda setting: ReservoirOptions.of(setting).weight_bits)]

# The value that each option has in the proofs. None leaves it to its formula.
_IN_THE_PROOFS = {
    **dict.fromkeys(("rounds", "per_round", "reservoir", "gamma", "kappa")),
    "weight_bits": WORD_BITS,
    "projection": "exact",
    "step": "fixed",
}


def covered_by_proof(options: type[ReservoirOptions]) -> Assumption:
    """An assumption for a booster that runs alone, where no test would catch a bad classifier."""

    def changed_options(setting: Setting) -> list[str]:
        values = dict(options.of(setting))
        return [f"options.{k}" for k, v in _IN_THE_PROOFS.items() if values.get(k, v) != v]

    return Assumption(
        "with proved sizes, the booster's options keep their default values",
        lambda setting: setting.options.sizes != "proved" or not changed_options(setting),
        lambda setting: f"Its proof does not cover your {', '.join(changed_options(setting))}.",
    )


@dataclass
class Reservoir:
    """A player's private examples, with their weights and the current vote's sum on each."""

    sample: Sample
    weights: Weights
    votes: Weights
    previous_total: float | None = None

    @staticmethod
    def of(me: Player) -> "Reservoir":
        reservoir: Reservoir = me.memory["reservoir"]
        return reservoir

    def resample(self, rng: np.random.Generator, count: int) -> Examples:
        """Pick examples with replacement, in proportion to their weights."""
        if not count:
            return Examples(self.sample[:0])
        probabilities = self.weights / self.weights.sum()
        return Examples(self.sample[rng.choice(len(self.sample), count, p=probabilities)])


@dataclass(frozen=True)
class ReservoirSizes:
    """How many examples each player's reservoir holds, and their `total`, Q."""

    by_player: Mapping[int, int]
    total: int


@message
class FillReservoir:
    sizes: Shared[ReservoirSizes]

    def answer(self, me: Player) -> None:
        sizes = me.read(self.sizes)
        sample = me.draw(sizes.by_player[me.id])
        weights = np.full(len(sample), 1 / sizes.total)
        me.memory["reservoir"] = Reservoir(sample, weights, votes=np.zeros(len(sample)))


@message
class WeightTotal:
    total: RoundedWeight


def divide_sample(setting: Setting, mixture: Mixture, size: Callable[[int], int]) -> ReservoirSizes:
    """Give each player its share of `size(player)` or `options.reservoir`, if it has the rows."""
    fixed = ReservoirOptions.of(setting).reservoir
    shares = {i: mixture.share_of(fixed or size(i), i) for i in mixture.players}
    sizes = {i: setting.supply.at_most(i, share) for i, share in shares.items()}
    return ReservoirSizes(sizes, sum(sizes.values()))


def uniform_mixture(setting: Setting) -> Mixture:
    """The mixture of all the players, for a booster that runs alone.

    No test follows, so practical sizes leave a margin by aiming at ε/4, as they do inside
    `personalized`. Doubling sizes take every row there is.
    """
    sizes = setting.options.sizes
    needs_margin = sizes != "proved" and not is_printed(setting)
    return Mixture(
        weights=dict.fromkeys(range(setting.k), 1),
        epsilon=setting.epsilon / 4 if needs_margin else setting.epsilon,
        delta=setting.delta,
        scale=int(setting.supply.total) * setting.k if sizes == "doubling" else 1,
    )


def fill_reservoirs(net: Network, handle: Shared[ReservoirSizes]) -> dict[int, float]:
    """Have the players draw their reservoirs. Return their total weights, which everybody knows."""
    sizes = net.read(handle)
    net.setting.require_room(sizes.total)
    with net.phase("reservoir"):
        net.broadcast(FillReservoir(handle), to=sizes.by_player)
    return {player: size / sizes.total for player, size in sizes.by_player.items()}


def learn_weak_hypothesis(
    net: Network,
    totals: Mapping[int, float],
    size: int,
    request: Callable[[int], Request[Examples]],
) -> Shared[Hypothesis]:
    """Steps 1 to 3 of a round: ERM on `size` examples drawn by weight from all the reservoirs."""
    weights = np.array(list(totals.values()))
    counts = net.rng.multinomial(size, weights / weights.sum()).tolist()
    with net.phase("learn"):
        posts = net.ask({i: request(count) for i, count in zip(totals, counts, strict=True)})
    return net.share(unweighted_erm, posts)


def grand_total(setting: Setting, replies: Mapping[int, WeightTotal]) -> float:
    return sum(reply.total for reply in replies.values())


def initial_total(setting: Setting) -> float:
    return 1.0
