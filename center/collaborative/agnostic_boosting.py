"""Distributed agnostic boosting, after Chen, Balcan and Chau (2016).

As `boosting`, but a round shrinks the weights of examples it gets right by 1 − γ, and no weight may
pass 1/(κQ), so that flipped labels cannot take over. Guarantee, with proved sizes and noise at most
ε/144: mixture error at most ε with probability 1 − δ. Cost: exactly M examples sent in each of B
rounds. Practical constants are meant for noise up to ε, and are outside the guarantee.
"""

import math
from typing import Annotated, NamedTuple

from pacwire.center.collaborative import reservoir
from pacwire.center.collaborative.boosting import proved_reservoir
from pacwire.center.collaborative.lazy_projection import LazyProjection
from pacwire.center.collaborative.mixture import Examples, Mixture
from pacwire.center.collaborative.personalized import pass_delta
from pacwire.center.collaborative.projection import most_words, project
from pacwire.center.collaborative.reservoir import Holdings, Reservoir
from pacwire.center.forecast import Forecast
from pacwire.errors import InputError
from pacwire.learning import Hypothesis, majority_of
from pacwire.protocol import Network, Player, Setting, Shared, UpTo, message

SMALLEST_WEIGHT = 1e-300


class Constants(NamedTuple):
    gamma: float
    kappa: float
    rounds: int
    round_size: int


def constants(setting: Setting) -> Constants:
    options, epsilon = setting.options, setting.epsilon
    if options.sizes == "proved":
        gamma, kappa = options.gamma or 1 / 8, options.kappa or epsilon / 9
        rounds = options.rounds or math.ceil(2 * math.log(1 / kappa) / gamma**2) + 1
        size = math.ceil(32 * (setting.complexity + math.log(4 * rounds / pass_delta(setting))))
    else:
        gamma = options.gamma or 1 / 2
        kappa = options.kappa or max(epsilon, 4 * setting.worst_noise)
        rounds = options.rounds or math.ceil(6 * math.log(1 / epsilon))
        size = 8 * setting.hypotheses.dimension
    return Constants(gamma, kappa, rounds, options.per_round or size)


@message
class SmoothQuota:
    count: Annotated[int, UpTo(lambda setting: constants(setting).round_size)]

    def answer(self, me: Player) -> Examples:
        return Reservoir.of(me).resample(me.rng, self.count)


@message
class Shrink:
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> None:
        own = Reservoir.of(me)
        own.weights[~own.sample.mistakes_of(me.read(self.h))] *= 1 - constants(me.setting).gamma
        own.weights.clip(min=SMALLEST_WEIGHT, out=own.weights)


def agnostic_boosting(net: Network) -> Shared[Hypothesis]:
    return boost_smoothly(net, net.share(reservoir.everybody))


def boost_smoothly(net: Network, mixture: Shared[Mixture]) -> Shared[Hypothesis]:
    _, _, rounds, size = constants(net.setting)
    smooth = project if net.setting.options.projection == "exact" else LazyProjection()
    held = net.share(holdings, mixture)
    totals, cap = reservoir.fill(net, held), net.share(largest_weight, held)
    members = [reservoir.weak_hypothesis(net, totals, size, SmoothQuota)]
    while len(members) < rounds:
        with net.phase("project"):
            net.broadcast(Shrink(members[-1]), to=totals)
            totals = smooth(net, list(totals), cap)
        members.append(reservoir.weak_hypothesis(net, totals, size, SmoothQuota))
    return net.share(vote, *members)


def largest_weight(setting: Setting, held: Holdings) -> float:
    return 1 / (constants(setting).kappa * held.overall)


def vote(setting: Setting, *members: Hypothesis) -> Hypothesis:
    return majority_of(members)


def holdings(setting: Setting, mixture: Mixture) -> Holdings:
    def size(player: int) -> int:
        if setting.options.sizes == "proved":
            return proved_reservoir(setting, mixture, constants(setting).rounds)
        return setting.sample_size(mixture.epsilon, mixture.delta, setting.noise[player])

    return reservoir.holdings_for(setting, mixture, size)


def forecast_boost(setting: Setting, mixture: Mixture) -> Forecast:
    """With the exact projection at its worst, or two exchanges of totals in a lazy one."""
    (_, _, rounds, size), k = constants(setting), setting.k
    drawn = holdings(setting, mixture).overall
    bits = k * (size.bit_length() + 2 * setting.options.weight_bits)
    if setting.options.projection == "exact":
        bits += 64 * most_words(k, drawn)
    return Forecast(
        examples_drawn=drawn,
        examples_sent=rounds * size,
        other_bits=rounds * bits,
        examples_held=drawn + size,
    )


def forecast(setting: Setting) -> Forecast:
    return forecast_boost(setting, reservoir.everybody(setting))


def check_setting(setting: Setting) -> list[str]:
    kappa, eta, sizes = constants(setting).kappa, setting.worst_noise, setting.options.sizes
    if kappa >= 1:
        raise InputError(
            f"Agnostic boosting needs κ = 4η below 1, and noise of {eta:g} makes it {kappa:g}. "
            "Use personalized, or set options.kappa."
        )
    if kappa < eta:
        return [f"options.kappa is below the noise rate {eta:g}, so flipped labels can take over."]
    most, name = (setting.epsilon / 144, "ε/144") if sizes == "proved" else (setting.epsilon, "ε")
    outside = f"Noise of {eta:g} is above {name}, which is outside Algorithm 8's assumptions."
    return [outside] if eta > most else []
