"""Distributed boosting: Algorithm 6 of Heinecke (2020), after Balcan et al. (2012).

It learns the mixture of the players' distributions, and assumes that labels have no noise. Each
player first draws a private reservoir of weighted examples. Then, in each round:

    1. The center divides M examples among the players, at random, by their total weights.
    2. Each player resamples its part from its reservoir by weight, and broadcasts it.
    3. Everybody runs ERM on the M examples, which gives a weak hypothesis of error at most ¼.
    4. Each player triples the weights of that hypothesis's mistakes, and sends its total weight.

The output is the majority vote of the weak hypotheses. The thesis leaves the update and the number
of rounds open. We triple, or take AdaBoost's adaptive step, and stop once the vote's error on the
reservoirs is ε/2. As printed, it never stops early, and step 4 sends the previous round's total.

Guarantee, with proved sizes and tripling: with probability 1 − δ, the mixture error is at most ε.
Cost: exactly M examples sent in each of at most B = ⌈ln(2/ε)/ln(2/√3)⌉ rounds.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Literal, NamedTuple

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Assumption
from pacwire.center.collaborative.personalized import pass_delta
from pacwire.center.collaborative.steps import assumptions, reservoir
from pacwire.center.collaborative.steps.mixture import Examples, Mixture, vote
from pacwire.center.collaborative.steps.reservoir import (
    WORD_BITS,
    Reservoir,
    ReservoirOptions,
    ReservoirSizes,
    RoundedWeight,
    WeightTotal,
)
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, majority_of
from pacwire.protocol import Network, Player, Setting, Shared, UpTo, message

WEAK_ERROR = 1 / 4
MISTAKE_FACTOR = (1 - WEAK_ERROR) / WEAK_ERROR  # AdaBoost's factor at that error, which is 3
PRACTICAL_ROUNDS = 200
PRACTICAL_EXAMPLES_PER_DIMENSION = 4


class BoostingOptions(ReservoirOptions):
    step: Literal["fixed", "adaptive"] = Field(
        default="fixed", description="triple the weights of mistakes, or take AdaBoost's step"
    )


class BoostingStep(NamedTuple):
    """A weak hypothesis, the factor for the weights of its mistakes, and its weight in the vote."""

    h: Hypothesis
    factor: float
    vote: float


def proved_rounds(epsilon: float) -> int:
    """B. Each round shrinks the vote's error on the reservoirs by √3/2, until it is ε/2."""
    return math.ceil(math.log(2 / epsilon) / math.log(2 / math.sqrt(3)))


def round_limit(setting: Setting, epsilon: float) -> int:
    if is_printed(setting):
        return proved_rounds(epsilon)
    default = proved_rounds(epsilon) if setting.options.sizes == "proved" else PRACTICAL_ROUNDS
    return BoostingOptions.of(setting).rounds or default


def round_size(setting: Setting) -> int:
    """M. It fixes the width of a message field, so it is the same alone as inside Algorithm 7."""
    options = BoostingOptions.of(setting)
    if options.per_round:
        return options.per_round
    if options.sizes != "proved":
        return PRACTICAL_EXAMPLES_PER_DIMENSION * setting.hypotheses.dimension
    round_delta = pass_delta(setting) / (2 * proved_rounds(setting.epsilon / 4))
    return setting.sample_size(WEAK_ERROR, round_delta)


def proved_reservoir_size(setting: Setting, mixture: Mixture, rounds: int) -> int:
    """m_boost: enough examples for a vote of this many hypotheses to generalise."""
    complexity = rounds * setting.complexity + math.log(2 / mixture.delta)
    return math.ceil(8 * complexity / mixture.epsilon)


def reservoir_sizes(setting: Setting, mixture: Mixture) -> ReservoirSizes:
    if setting.options.sizes == "proved":
        size = proved_reservoir_size(setting, mixture, round_limit(setting, mixture.epsilon))
    else:
        size = setting.sample_size(mixture.epsilon, mixture.delta)
    return reservoir.divide_sample(setting, mixture, lambda player: size)


@message
class Resample:
    """Step 2."""

    count: Annotated[int, UpTo(round_size)]

    def answer(self, me: Player) -> Examples:
        return Reservoir.of(me).resample(me.rng, self.count)


@message
class WeighMistakes:
    """For the adaptive step: this player's part of the weak hypothesis's weighted error."""

    h: Shared[Hypothesis]
    last_total: Shared[float]

    def answer(self, me: Player) -> WeightTotal:
        own = Reservoir.of(me)
        wrong = own.sample.mistakes_of(me.read(self.h))
        return WeightTotal(own.weights[wrong].sum() / me.read(self.last_total))


@message
class WeightReport:
    total: RoundedWeight
    vote_error: RoundedWeight


@message
class Reweight:
    """Step 4. Dividing by the last round's grand total keeps the weights' sum near 1."""

    step: Shared[BoostingStep]
    last_total: Shared[float]

    def answer(self, me: Player) -> WeightReport:
        own = Reservoir.of(me)
        step = me.read(self.step)
        wrong = own.sample.mistakes_of(step.h)
        own.weights *= np.where(wrong, step.factor, 1.0) / me.read(self.last_total)
        predicted = own.sample.labels ^ wrong
        own.votes += np.where(predicted, step.vote, -step.vote)
        return WeightReport(own.weights.sum(), np.mean((own.votes > 0) != own.sample.labels))


@message
class StaleTotal:
    total: float


@message
class ReweightAsPrinted:
    """Step 4 as printed: in round t, it computes v_{t+1} but sends the sum of v_{t−1}."""

    h: Shared[Hypothesis]

    def answer(self, me: Player) -> StaleTotal:
        own = Reservoir.of(me)
        current_total = float(own.weights.sum())
        stale_total = own.previous_total or current_total
        own.previous_total = current_total
        own.weights[own.sample.mistakes_of(me.read(self.h))] *= MISTAKE_FACTOR
        return StaleTotal(stale_total)


def boost(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    """Learn a mixture by boosting, as printed or with our corrections."""
    variant = boost_as_printed if is_printed(net.setting) else boost_until_accurate
    return variant(net, mixture)


def boost_as_printed(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    report_printed(net, "boosting never stops early, and samples by earlier rounds' weight totals")
    setting = net.setting
    totals = reservoir.fill_reservoirs(net, net.share(reservoir_sizes, mixture))
    members = []
    for _ in range(round_limit(setting, net.read(mixture).epsilon)):
        members.append(reservoir.learn_weak_hypothesis(net, totals, round_size(setting), Resample))
        with net.phase("weigh"):
            replies = net.broadcast(ReweightAsPrinted(members[-1]), to=totals)
        totals = {player: reply.total for player, reply in replies.items()}
    return net.share(vote, *members)


def boost_until_accurate(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    setting = net.setting
    epsilon = net.read(mixture).epsilon
    sizes = net.share(reservoir_sizes, mixture)
    totals = reservoir.fill_reservoirs(net, sizes)
    grand_total = net.share(reservoir.initial_total)
    steps = []
    for _ in range(round_limit(setting, epsilon)):
        h = reservoir.learn_weak_hypothesis(net, totals, round_size(setting), Resample)
        with net.phase("weigh"):
            if BoostingOptions.of(setting).step == "adaptive":
                errors = net.broadcast(WeighMistakes(h, grand_total), to=totals)
                steps.append(net.share(adaptive_step, h, errors, sizes))
            else:
                steps.append(net.share(fixed_step, h))
            reports = net.broadcast(Reweight(steps[-1], grand_total), to=totals)
        totals = {player: report.total for player, report in reports.items()}
        grand_total = net.share(reservoir.grand_total, reports)
        if np.mean([report.vote_error for report in reports.values()]) <= epsilon / 2:
            break
    else:
        net.note(
            "The rounds ran out before the vote's error on the players' own examples fell to ε/2. "
            "Raise options.rounds or options.per_round."
        )
    return net.share(weighted_vote, *steps)


def fixed_step(setting: Setting, h: Hypothesis) -> BoostingStep:
    return BoostingStep(h, factor=MISTAKE_FACTOR, vote=1.0)


def adaptive_step(
    setting: Setting, h: Hypothesis, errors: Mapping[int, WeightTotal], sizes: ReservoirSizes
) -> BoostingStep:
    """AdaBoost's step. The error is kept half an example from 0 and 1, where it is infinite."""
    margin = 1 / (2 * sizes.total)
    error = min(max(reservoir.grand_total(setting, errors), margin), 1 - margin)
    return BoostingStep(h, factor=(1 - error) / error, vote=math.log((1 - error) / error))


def weighted_vote(setting: Setting, *steps: BoostingStep) -> Hypothesis:
    return majority_of([step.h for step in steps], [step.vote for step in steps])


def forecast_boost(setting: Setting, mixture: Mixture) -> Forecast:
    """B rounds, which is what weak errors of exactly ¼ would take."""
    options = BoostingOptions.of(setting)
    size = round_size(setting)
    drawn = reservoir_sizes(setting, mixture).total
    if options.as_printed:
        rounds, weight_bits = proved_rounds(mixture.epsilon), WORD_BITS
    else:
        rounds = options.rounds or proved_rounds(mixture.epsilon)
        weight_bits = options.weight_bits * (3 if options.step == "adaptive" else 2)
    return Forecast(
        examples_drawn=drawn,
        examples_sent=rounds * size,
        other_bits=rounds * setting.k * (size.bit_length() + weight_bits),
        examples_held=drawn + size,
    )


def forecast(setting: Setting) -> Forecast:
    return forecast_boost(setting, reservoir.uniform_mixture(setting))


NO_NOISE = Assumption(
    "labels have no noise",
    lambda setting: not setting.worst_noise,
    "Plain boosting assumes no noise, and puts its weight on the flipped labels. Try "
    "agnostic-boosting or personalized-agnostic.",
)


@register(
    "boosting",
    options=BoostingOptions,
    forecast=forecast,
    assumes=[
        assumptions.TWO_CLASSES,
        assumptions.HONEST,
        assumptions.ONE_TARGET,
        assumptions.PRINTED_NEEDS_A_FORMULA,
        NO_NOISE,
        reservoir.covered_by_proof(BoostingOptions),
    ],
    aim="mixture",
)
def boosting(net: Network) -> Shared[Hypothesis]:
    """Learn the players' mixture by boosting, from few examples a round (Algorithm 6)."""
    return boost(net, net.share(reservoir.uniform_mixture))
