"""Distributed boosting: Algorithm 6 of Heinecke (2020), after Balcan et al. (2012).

Each round learns a weak hypothesis from M resampled examples, and triples the weight of what it
gets wrong (or takes AdaBoost's adaptive step). It assumes no noise. Guarantee, with proved sizes
and tripling: mixture error at most ε with probability 1 − δ. Cost: exactly M examples sent in each
of at most B = ⌈ln(2/ε)/ln(2/√3)⌉ rounds. The thesis leaves out the update and the round count, and
its weak error of ½ has no edge: ours is ¼.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.personalized import pass_delta
from pacwire.center.collaborative.steps import reservoir
from pacwire.center.collaborative.steps.mixture import (
    HONEST,
    ONE_TARGET,
    TWO_CLASSES,
    Examples,
    Mixture,
)
from pacwire.center.collaborative.steps.reservoir import (
    Reservoir,
    Reservoirs,
    ReservoirSizes,
    Weight,
    WeightTotal,
    as_proved,
)
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, majority_of
from pacwire.protocol import Network, Player, Setting, Shared, UpTo, message

PRACTICAL_ROUNDS = 200


class Boosting(Reservoirs):
    step: Literal["fixed", "adaptive"] = Field(
        default="fixed", description="triple the weight of mistakes, or take AdaBoost's step"
    )


NO_NOISE = Assumption(
    "labels are not noisy",
    lambda setting: not setting.worst_noise,
    "Plain boosting assumes no noise, and chases flipped labels. Try the agnostic booster.",
)


class BoostingStep(NamedTuple):
    """A weak hypothesis, the factor for its mistakes' weights, and its say in the vote."""

    h: Hypothesis
    factor: float
    vote: float


def proved_rounds(epsilon: float) -> int:
    return math.ceil(math.log(2 / epsilon) / math.log(2 / math.sqrt(3)))


def round_size(setting: Setting) -> int:
    """M. It sets a quota's width, so it is the same alone as inside Algorithm 7."""
    options = Boosting.of(setting)
    if options.per_round or options.sizes != "proved":
        return options.per_round or 4 * setting.hypotheses.dimension
    return setting.sample_size(
        1 / 4, pass_delta(setting) / (2 * proved_rounds(setting.epsilon / 4))
    )


@message
class Resample:
    count: Annotated[int, UpTo(round_size)]

    def answer(self, me: Player) -> Examples:
        return Reservoir.of(me).resample(me.rng, self.count)


@message
class WeighMistakes:
    h: Shared[Hypothesis]
    last_total: Shared[float]

    def answer(self, me: Player) -> WeightTotal:
        own = Reservoir.of(me)
        wrong = own.sample.mistakes_of(me.read(self.h))
        return WeightTotal(own.weights[wrong].sum() / me.read(self.last_total))


@message
class WeightReport:
    total: Weight
    vote_error: Weight


@message
class Reweight:
    step: Shared[BoostingStep]
    last_total: Shared[float]

    def answer(self, me: Player) -> WeightReport:
        own = Reservoir.of(me)
        h, factor, vote = me.read(self.step)
        wrong = own.sample.mistakes_of(h)
        own.weights *= np.where(wrong, factor, 1.0) / me.read(self.last_total)
        own.margins += np.where(own.sample.labels ^ wrong, vote, -vote)
        return WeightReport(own.weights.sum(), np.mean((own.margins > 0) != own.sample.labels))


def boost(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    setting = net.setting
    epsilon = net.read(mixture).epsilon
    held = net.share(holdings, mixture)
    totals = reservoir.fill(net, held)
    total = net.share(reservoir.initial_total)
    steps = []
    for _ in range(round_limit(setting, epsilon)):
        h = reservoir.weak_hypothesis(net, totals, round_size(setting), Resample)
        with net.phase("weigh"):
            if Boosting.of(setting).step == "adaptive":
                missed = net.broadcast(WeighMistakes(h, total), to=totals)
                steps.append(net.share(adaptive_step, h, missed, held))
            else:
                steps.append(net.share(fixed_step, h))
            standings = net.broadcast(Reweight(steps[-1], total), to=totals)
        totals = {player: standing.total for player, standing in standings.items()}
        total = net.share(reservoir.grand_total, standings)
        if np.mean([standing.vote_error for standing in standings.values()]) <= epsilon / 2:
            break
    else:
        net.note(
            "The rounds ran out before the vote's error on the players' own examples fell to ε/2. "
            "Raise options.rounds or options.per_round."
        )
    return net.share(vote, *steps)


def fixed_step(setting: Setting, h: Hypothesis) -> BoostingStep:
    return BoostingStep(h, factor=3.0, vote=1.0)


def adaptive_step(
    setting: Setting, h: Hypothesis, missed: Mapping[int, WeightTotal], held: ReservoirSizes
) -> BoostingStep:
    least = 1 / (2 * held.overall)
    error = min(max(reservoir.grand_total(setting, missed), least), 1 - least)
    return BoostingStep(h, factor=(1 - error) / error, vote=math.log((1 - error) / error))


def vote(setting: Setting, *steps: BoostingStep) -> Hypothesis:
    return majority_of([step.h for step in steps], [step.vote for step in steps])


def round_limit(setting: Setting, epsilon: float) -> int:
    proved = setting.options.sizes == "proved"
    return Boosting.of(setting).rounds or (proved_rounds(epsilon) if proved else PRACTICAL_ROUNDS)


def proved_reservoir(setting: Setting, mixture: Mixture, rounds: int) -> int:
    """m_boost: enough for a vote of this many hypotheses to generalise."""
    complexity = rounds * setting.complexity + math.log(2 / mixture.delta)
    return math.ceil(8 * complexity / mixture.epsilon)


def holdings(setting: Setting, mixture: Mixture) -> ReservoirSizes:
    size = setting.sample_size(mixture.epsilon, mixture.delta)
    if setting.options.sizes == "proved":
        size = proved_reservoir(setting, mixture, round_limit(setting, mixture.epsilon))
    return reservoir.holdings_for(setting, mixture, lambda player: size)


def forecast_boost(setting: Setting, mixture: Mixture) -> Forecast:
    """B rounds, which is what weak errors of ¼ would take."""
    options = Boosting.of(setting)
    size = round_size(setting)
    drawn = holdings(setting, mixture).overall
    rounds = options.rounds or proved_rounds(mixture.epsilon)
    reals = 3 if options.step == "adaptive" else 2
    return Forecast(
        examples_drawn=drawn,
        examples_sent=rounds * size,
        other_bits=rounds * setting.k * (size.bit_length() + reals * options.weight_bits),
        examples_held=drawn + size,
    )


def forecast(setting: Setting) -> Forecast:
    return forecast_boost(setting, reservoir.uniform_mixture(setting))


@register(
    "boosting",
    options=Boosting,
    forecast=forecast,
    assumes=[TWO_CLASSES, HONEST, ONE_TARGET, NO_NOISE, as_proved(Boosting)],
    aim="mixture",
)
def boosting(net: Network) -> Shared[Hypothesis]:
    """Learn the mixture by boosting (Algorithm 6)."""
    return boost(net, net.share(reservoir.uniform_mixture))
