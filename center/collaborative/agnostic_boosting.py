"""Distributed agnostic boosting, after Chen, Balcan and Chau (2016). Algorithm 8 learns with it.

Steps 1 to 3 of a round are those of `boosting`. Then, with Q examples in all the reservoirs:

    4. Multiply the weights of the correctly classified examples by 1 − γ.
    5. Project the weights so that they sum to 1 and none is above 1/(κQ).

The cap keeps the flipped labels from taking all the weight, as long as κ is above the noise rate.

Guarantee, with proved sizes and noise at most ε/144: with probability 1 − δ, the mixture error is
at most ε. The practical constants are meant for noise up to ε, and are outside the guarantee.
Cost: exactly M examples sent in each of B rounds.
"""

import math
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, model_validator

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.boosting import proved_reservoir_size
from pacwire.center.collaborative.personalized import pass_delta
from pacwire.center.collaborative.steps import assumptions, reservoir
from pacwire.center.collaborative.steps.lazy_projection import LazyProjection
from pacwire.center.collaborative.steps.mixture import Examples, Mixture, vote
from pacwire.center.collaborative.steps.projection import most_words, project
from pacwire.center.collaborative.steps.reservoir import (
    WORD_BITS,
    Reservoir,
    ReservoirOptions,
    ReservoirSizes,
)
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, UpTo, message
from pacwire.protocol.options import Fraction

SMALLEST_WEIGHT = 1e-300  # the projection needs every weight to be positive
PROVED_NOISE_DIVISOR = 144  # the proof allows noise up to ε divided by this
PRACTICAL_ROUNDS_PER_LOG = 6  # B = 6 ln(1/ε)
PRACTICAL_EXAMPLES_PER_DIMENSION = 8  # M = 8d


class AgnosticOptions(ReservoirOptions):
    gamma: Fraction | None = Field(
        default=None, description="the step size γ; by default from a formula"
    )
    kappa: Fraction | None = Field(
        default=None, description="the smoothness κ, which must be above the noise rate"
    )
    projection: Literal["lazy", "exact"] = Field(
        default="lazy", description="lazy is within 10% of exact; exact if proved or as printed"
    )

    @model_validator(mode="before")
    @classmethod
    def _default_to_the_exact_projection(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"projection": "exact"} | given if reservoir.needs_exact_weights(given) else given


class AgnosticConstants(NamedTuple):
    """γ, κ, the number of rounds B, and the number of examples M that are sent in each."""

    gamma: float
    kappa: float
    rounds: int
    round_size: int


def constants(setting: Setting) -> AgnosticConstants:
    options = AgnosticOptions.of(setting)
    epsilon = setting.epsilon
    if options.sizes == "proved":
        gamma = options.gamma or 1 / 8
        kappa = options.kappa or epsilon / 9
        rounds = options.rounds or math.ceil(2 * math.log(1 / kappa) / gamma**2) + 1
        size = math.ceil(32 * (setting.complexity + math.log(4 * rounds / pass_delta(setting))))
    else:
        gamma = options.gamma or 1 / 2
        kappa = options.kappa or max(epsilon, 4 * setting.worst_noise)
        rounds = options.rounds or math.ceil(PRACTICAL_ROUNDS_PER_LOG * math.log(1 / epsilon))
        size = PRACTICAL_EXAMPLES_PER_DIMENSION * setting.hypotheses.dimension
    return AgnosticConstants(gamma, kappa, rounds, options.per_round or size)


def reservoir_sizes(setting: Setting, mixture: Mixture) -> ReservoirSizes:
    def size(player: int) -> int:
        if setting.options.sizes == "proved":
            return proved_reservoir_size(setting, mixture, constants(setting).rounds)
        return setting.sample_size(mixture.epsilon, mixture.delta, setting.noise[player])

    return reservoir.divide_sample(setting, mixture, size)


def weight_cap(setting: Setting, sizes: ReservoirSizes) -> float:
    return 1 / (constants(setting).kappa * sizes.total)


@message
class SmoothResample:
    """Step 2."""

    count: Annotated[int, UpTo(lambda setting: constants(setting).round_size)]

    def answer(self, me: Player) -> Examples:
        return Reservoir.of(me).resample(me.rng, self.count)


@message
class ShrinkCorrect:
    """Step 4."""

    h: Shared[Hypothesis]

    def answer(self, me: Player) -> None:
        own = Reservoir.of(me)
        own.weights[~own.sample.mistakes_of(me.read(self.h))] *= 1 - constants(me.setting).gamma
        own.weights.clip(min=SMALLEST_WEIGHT, out=own.weights)


def smooth_boost(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    """Learn a mixture by boosting with capped weights."""
    if is_printed(net.setting):
        report_printed(net, "the thesis only cites its agnostic booster, so this is our version")
    _, _, rounds, size = constants(net.setting)
    is_exact = AgnosticOptions.of(net.setting).projection == "exact"
    projection = project if is_exact else LazyProjection()
    sizes = net.share(reservoir_sizes, mixture)
    totals = reservoir.fill_reservoirs(net, sizes)
    cap = net.share(weight_cap, sizes)
    members = [reservoir.learn_weak_hypothesis(net, totals, size, SmoothResample)]
    while len(members) < rounds:
        with net.phase("project"):
            net.broadcast(ShrinkCorrect(members[-1]), to=totals)  # step 4
            totals = projection(net, list(totals), cap)  # step 5
        members.append(reservoir.learn_weak_hypothesis(net, totals, size, SmoothResample))
    return net.share(vote, *members)


def forecast_boost(setting: Setting, mixture: Mixture) -> Forecast:
    """Assume the worst case of the exact projection, or two exchanges of totals for a lazy one."""
    _, _, rounds, size = constants(setting)
    options = AgnosticOptions.of(setting)
    drawn = reservoir_sizes(setting, mixture).total
    bits = setting.k * (size.bit_length() + 2 * options.weight_bits)
    if options.projection == "exact":
        bits += WORD_BITS * most_words(setting.k, drawn)
    return Forecast(
        examples_drawn=drawn,
        examples_sent=rounds * size,
        other_bits=rounds * bits,
        examples_held=drawn + size,
    )


def forecast(setting: Setting) -> Forecast:
    return forecast_boost(setting, reservoir.uniform_mixture(setting))


def _noise_allowed(setting: Setting) -> float:
    proved = setting.options.sizes == "proved"
    return setting.epsilon / PROVED_NOISE_DIVISOR if proved else setting.epsilon


def _has_practical_size(setting: Setting) -> bool:
    _, _, rounds, size = constants(setting)
    enough_rounds = rounds >= PRACTICAL_ROUNDS_PER_LOG * math.log(1 / setting.epsilon)
    return enough_rounds and size >= PRACTICAL_EXAMPLES_PER_DIMENSION * setting.hypotheses.dimension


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
            "can take all the weight."
        ),
    ),
    Assumption(
        "the noise rate is at most ε, or ε/144 with proved sizes",
        lambda setting: setting.worst_noise <= _noise_allowed(setting),
        lambda setting: (
            f"Noise of {setting.worst_noise:g} is above "
            f"{'ε/144' if setting.options.sizes == 'proved' else 'ε'}, which is outside "
            "Algorithm 8's assumptions."
        ),
    ),
)
ENOUGH_ROUNDS = Assumption(
    "it has at least 6 ln(1/ε) rounds, of at least 8d examples each",
    _has_practical_size,
    "It has fewer rounds or examples than its formula gives, and no test would notice a poor vote.",
)


@register(
    "agnostic-boosting",
    options=AgnosticOptions,
    forecast=forecast,
    assumes=[
        assumptions.TWO_CLASSES,
        assumptions.HONEST,
        assumptions.ONE_TARGET,
        assumptions.PRINTED_NEEDS_A_FORMULA,
        *LIGHT_NOISE,
        reservoir.covered_by_proof(AgnosticOptions),
        ENOUGH_ROUNDS,
    ],
    aim="mixture",
)
def agnostic_boosting(net: Network) -> Shared[Hypothesis]:
    """Boosting with capped weights, which tolerates light noise."""
    return smooth_boost(net, net.share(reservoir.uniform_mixture))
