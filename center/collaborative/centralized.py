"""Centralized learning: Algorithms 3 and 5 of Heinecke (2020), after Nguyen and Zakynthinou (2018)
and Chen, Zhang and Zhou (2018). One classifier must serve every player.

Learn a weighted mixture; every player runs FAST-TEST, and those who reject double their weight. The
output is the majority of all rounds' hypotheses.

With the printed constants it takes t = 150⌈ln(k/δ)⌉ rounds at ε/96, and with proved sizes every
player's error is at most ε with probability 1 − δ. That costs more than `send-all` for any k below
170,000. The practical variant learns at ε/4 and stops once every player's test accepts the vote, so
its output is certified under any sizes, but its number of rounds is not proved.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from pydantic import Field

from pacwire.center.collaborative.steps.mixture import (
    HONEST,
    ONE_TARGET,
    Mixture,
    forecast_mixture,
)
from pacwire.center.collaborative.steps.testing import (
    SOUND_TEST,
    Testing,
    Verdict,
    forecast_tests,
    passes,
)
from pacwire.center.collaborative.steps.top_up import new_learner
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, message
from pacwire.protocol.options import PositiveCount

FAST_TEST_LEVEL = 0.01


class Centralized(Testing):
    constants: Literal["practical", "printed"] = Field(
        default="practical", description="printed runs with the thesis's constants"
    )
    max_rounds: PositiveCount = Field(default=99, description="the practical variant's limit")


@message
class FastTest:
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        return Verdict(passes(me, me.read(self.h), _test_target(me.setting), FAST_TEST_LEVEL))


@message
class Certify:
    plan: Shared[Mixture]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        h = me.read(self.h)
        j = me.read(self.plan).number
        level = me.setting.delta / (me.setting.k * j * (j + 1))
        passed = passes(me, h, me.setting.epsilon, level)
        me.keep(h, accepted=passed)
        return Verdict(passed)


def as_printed(net: Network) -> Shared[Hypothesis]:
    learner = new_learner(net.setting)
    plan = net.share(first_round)
    members = []
    for j in range(1, printed_rounds(net.setting) + 1):
        members.append(learner.learn(net, plan))
        majority = learner.combine(net, members)
        net.report(passes=j)
        plan = double_those_who_reject(net, plan, members[-1])
    return majority


def until_certified(net: Network) -> None:
    learner = new_learner(net.setting)
    plan = net.share(first_round)
    members = []
    for j in range(1, Centralized.of(net.setting).max_rounds + 1):
        members.append(learner.learn(net, plan))
        majority = learner.combine(net, members)
        net.report(passes=j)
        if j % 2:  # an even vote could tie
            unserved = certify(net, plan, majority)
            if not unserved or net.read(plan).exhausts(net.setting, unserved):
                return
        plan = double_those_who_reject(net, plan, members[-1])
    net.note("The rounds ran out before every player accepted. Raise options.max_rounds.")


def certify(net: Network, plan: Shared[Mixture], h: Shared[Hypothesis]) -> list[int]:
    """The players whose test rejects h."""
    with net.phase("certify"):
        verdicts = net.broadcast(Certify(plan, h))
    return [player for player, verdict in verdicts.items() if not verdict.passed]


def double_those_who_reject(
    net: Network, plan: Shared[Mixture], h: Shared[Hypothesis]
) -> Shared[Mixture]:
    with net.phase("test"):
        return net.share(next_round, plan, net.broadcast(FastTest(h)))


def first_round(setting: Setting) -> Mixture:
    weights = dict.fromkeys(range(setting.k), 1)
    if _printed(setting):
        delta = setting.delta / (4 * printed_rounds(setting))
        return Mixture(weights=weights, epsilon=_test_target(setting) / 16, delta=delta)
    return Mixture(weights=weights, epsilon=setting.epsilon / 4, delta=setting.delta)


def next_round(setting: Setting, last: Mixture, verdicts: Mapping[int, Verdict]) -> Mixture:
    weights = {i: weight * (1 if verdicts[i].passed else 2) for i, weight in last.weights.items()}
    scale = last.scale * (2 if setting.options.sizes == "doubling" else 1)
    return replace(last, number=last.number + 1, weights=weights, scale=scale)


def printed_rounds(setting: Setting) -> int:
    """t."""
    return 150 * math.ceil(math.log(setting.k / setting.delta))


def _printed(setting: Setting) -> bool:
    return Centralized.of(setting).constants == "printed"


def _test_target(setting: Setting) -> float:
    return setting.epsilon / 6 if _printed(setting) else setting.epsilon


def forecast(setting: Setting) -> Forecast:
    """The practical variant is taken to need log2 k rounds, for a lone player's weight to tell."""
    k = setting.k
    rounds = printed_rounds(setting) if _printed(setting) else k.bit_length()
    checks = 0 if _printed(setting) else (rounds + 1) // 2
    each = forecast_mixture(setting, first_round(setting)).examples_sent
    sent = min(rounds * each, setting.supply.total)
    tests = rounds * forecast_tests(setting, _test_target(setting), FAST_TEST_LEVEL)
    tests += checks * forecast_tests(setting, setting.epsilon, setting.delta / (k * rounds**2))
    return Forecast(
        examples_drawn=sent + tests,
        examples_sent=sent,
        other_bits=(rounds + checks) * k,
        examples_held=each,
    )


@register(
    "centralized", options=Centralized, forecast=forecast, assumes=[HONEST, ONE_TARGET, SOUND_TEST]
)
def centralized(net: Network) -> Shared[Hypothesis] | None:
    """One classifier for everybody (Algorithms 3 and 5)."""
    variant = as_printed if _printed(net.setting) else until_certified
    return variant(net)
