"""Distributed agnostic boosting, after Chen, Balcan and Chau (2016).

As `boosting`, but a round shrinks the weights of examples it gets right by 1 − γ, and no weight may
pass 1/(κQ), so that flipped labels cannot take over. Guarantee, with proved sizes and noise at most
ε/144: mixture error at most ε with probability 1 − δ. Cost: exactly M examples sent in each of B
rounds. Practical constants are meant for noise up to ε, and are outside the guarantee.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.boosting import proved_reservoir
from pacwire.center.collaborative.personalized import pass_delta
from pacwire.center.collaborative.steps import reservoir
from pacwire.center.collaborative.steps.lazy_projection import LazyProjection
from pacwire.center.collaborative.steps.mixture import (
    HONEST,
    ONE_TARGET,
    TWO_CLASSES,
    Examples,
    Mixture,
    vote,
)
from pacwire.center.collaborative.steps.projection import most_words, project
from pacwire.center.collaborative.steps.reservoir import (
    Reservoir,
    Reservoirs,
    ReservoirSizes,
    as_proved,
)
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, UpTo, message
from pacwire.protocol.options import Fraction

SMALLEST_WEIGHT = 1e-300


class Agnostic(Reservoirs):
    gamma: Fraction | None = Field(default=None, description="the step; else by formula")
    kappa: Fraction | None = Field(default=None, description="the smoothness, above the noise")
    projection: Literal["lazy", "exact"] = Field(
        default="lazy", description="lazy stops within a tenth; exact with proved sizes"
    )

    @model_validator(mode="before")
    @classmethod
    def _proofs_need_the_exact_projection(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"projection": "exact"} | given if given.get("sizes") == "proved" else given


class Constants(NamedTuple):
    gamma: float
    kappa: float
    rounds: int
    round_size: int


def constants(setting: Setting) -> Constants:
    options = Agnostic.of(setting)
    epsilon = setting.epsilon
    if options.sizes == "proved":
        gamma = options.gamma or 1 / 8
        kappa = options.kappa or epsilon / 9
        rounds = options.rounds or math.ceil(2 * math.log(1 / kappa) / gamma**2) + 1
        size = math.ceil(32 * (setting.complexity + math.log(4 * rounds / pass_delta(setting))))
    else:
        gamma = options.gamma or 1 / 2
        kappa = options.kappa or max(epsilon, 4 * setting.worst_noise)
        rounds = options.rounds or math.ceil(6 * math.log(1 / epsilon))
        size = 8 * setting.hypotheses.dimension
    return Constants(gamma, kappa, rounds, options.per_round or size)


@message
class SmoothResample:
    count: Annotated[int, UpTo(lambda setting: constants(setting).round_size)]

    def answer(self, me: Player) -> Examples:
        return Reservoir.of(me).resample(me.rng, self.count)


@message
class ShrinkCorrect:
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> None:
        own = Reservoir.of(me)
        own.weights[~own.sample.mistakes_of(me.read(self.h))] *= 1 - constants(me.setting).gamma
        own.weights.clip(min=SMALLEST_WEIGHT, out=own.weights)


def boost_smoothly(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    _, _, rounds, size = constants(net.setting)
    smooth = project if Agnostic.of(net.setting).projection == "exact" else LazyProjection()
    held = net.share(holdings, mixture)
    totals = reservoir.fill(net, held)
    cap = net.share(largest_weight, held)
    members = [reservoir.weak_hypothesis(net, totals, size, SmoothResample)]
    while len(members) < rounds:
        with net.phase("project"):
            net.broadcast(ShrinkCorrect(members[-1]), to=totals)
            totals = smooth(net, list(totals), cap)
        members.append(reservoir.weak_hypothesis(net, totals, size, SmoothResample))
    return net.share(vote, *members)


def largest_weight(setting: Setting, held: ReservoirSizes) -> float:
    return 1 / (constants(setting).kappa * held.overall)


def holdings(setting: Setting, mixture: Mixture) -> ReservoirSizes:
    def size(player: int) -> int:
        if setting.options.sizes == "proved":
            return proved_reservoir(setting, mixture, constants(setting).rounds)
        return setting.sample_size(mixture.epsilon, mixture.delta, setting.noise[player])

    return reservoir.holdings_for(setting, mixture, size)


def forecast_boost(setting: Setting, mixture: Mixture) -> Forecast:
    """With the exact projection at its worst, or two exchanges of totals in a lazy one."""
    _, _, rounds, size = constants(setting)
    k = setting.k
    drawn = holdings(setting, mixture).overall
    bits = k * (size.bit_length() + 2 * Agnostic.of(setting).weight_bits)
    if Agnostic.of(setting).projection == "exact":
        bits += 64 * most_words(k, drawn)
    return Forecast(
        examples_drawn=drawn,
        examples_sent=rounds * size,
        other_bits=rounds * bits,
        examples_held=drawn + size,
    )


def forecast(setting: Setting) -> Forecast:
    return forecast_boost(setting, reservoir.uniform_mixture(setting))


def _divisor_of_epsilon(setting: Setting) -> int:
    return 144 if setting.options.sizes == "proved" else 1


LIGHT_NOISE = (
    Assumption(
        "κ is below 1",
        lambda setting: constants(setting).kappa < 1,
        lambda setting: (
            f"Agnostic boosting needs κ = 4η below 1, and noise of {setting.worst_noise:g} makes "
            f"it {constants(setting).kappa:g}. Use personalized, or set options.kappa."
        ),
        required=True,
    ),
    Assumption(
        "κ is at least the noise rate",
        lambda setting: constants(setting).kappa >= setting.worst_noise,
        lambda setting: (
            f"options.kappa is below the noise rate {setting.worst_noise:g}, so flipped labels "
            "can take over."
        ),
    ),
    Assumption(
        "noise is at most ε, or ε/144 with proved sizes",
        lambda setting: setting.worst_noise <= setting.epsilon / _divisor_of_epsilon(setting),
        lambda setting: (
            f"Noise of {setting.worst_noise:g} is above "
            f"{'ε/144' if setting.options.sizes == 'proved' else 'ε'}, which is outside "
            "Algorithm 8's assumptions."
        ),
    ),
)

ENOUGH_ROUNDS = Assumption(
    "it has the 6 ln(1/ε) rounds, of 8d examples each, that practical sizes give it",
    lambda s: (
        constants(s).rounds >= 6 * math.log(1 / s.epsilon)
        and constants(s).round_size >= 8 * s.hypotheses.dimension
    ),
    "It has fewer rounds or examples than its formula, and cannot tell if the rounds run out.",
)


@register(
    "agnostic-boosting",
    options=Agnostic,
    forecast=forecast,
    assumes=[TWO_CLASSES, HONEST, ONE_TARGET, *LIGHT_NOISE, as_proved(Agnostic), ENOUGH_ROUNDS],
    aim="mixture",
)
def agnostic_boosting(net: Network) -> Shared[Hypothesis]:
    """Boosting with capped weights, for noise."""
    return boost_smoothly(net, net.share(reservoir.uniform_mixture))
