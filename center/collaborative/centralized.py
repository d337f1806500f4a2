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

from pacwire.center.collaborative.agnostic_boosting import vote
from pacwire.center.collaborative.mixture import Mixture, forecast_mixture, learn_mixture
from pacwire.center.collaborative.testing import Verdict, forecast_tests, passes
from pacwire.center.collaborative.top_up import GrowingSample
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Setting, Shared, message

FAST_TEST_LEVEL = 0.01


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
        setting, h, j = me.setting, me.read(self.h), me.read(self.plan).number
        passed = passes(me, h, setting.epsilon, setting.delta / (setting.k * j * (j + 1)))
        me.keep(h, accepted=passed)
        return Verdict(passed)


def centralized(net: Network) -> Shared[Hypothesis] | None:
    setting, plan, members = net.setting, net.share(first_round), []
    # On a table the sample only grows, so the latest hypothesis stands in for the vote.
    learn = GrowingSample() if setting.rows else learn_mixture
    for j in range(1, _round_limit(setting) + 1):
        members.append(learn(net, plan))
        candidate = members[-1] if setting.rows else net.share(vote, *members)
        net.report(passes=j)
        if j % 2 and not _printed(setting):
            with net.phase("certify"):
                verdicts = net.broadcast(Certify(plan, candidate))
            left = [player for player, verdict in verdicts.items() if not verdict.passed]
            if not left or net.read(plan).exhausts(setting, left):
                break
        with net.phase("test"):
            plan = net.share(next_round, plan, net.broadcast(FastTest(members[-1])))
    return candidate if _printed(setting) else None


def first_round(setting: Setting) -> Mixture:
    weights = dict.fromkeys(range(setting.k), 1)
    if _printed(setting):
        delta = setting.delta / (4 * _round_limit(setting))
        return Mixture(weights=weights, epsilon=_test_target(setting) / 16, delta=delta)
    return Mixture(weights=weights, epsilon=setting.epsilon / 4, delta=setting.delta)


def next_round(setting: Setting, last: Mixture, verdicts: Mapping[int, Verdict]) -> Mixture:
    weights = {i: weight * (1 if verdicts[i].passed else 2) for i, weight in last.weights.items()}
    scale = last.scale * (2 if setting.options.sizes == "doubling" else 1)
    return replace(last, number=last.number + 1, weights=weights, scale=scale)


def _printed(setting: Setting) -> bool:
    return setting.options.constants == "printed"


def _test_target(setting: Setting) -> float:
    return setting.epsilon / 6 if _printed(setting) else setting.epsilon


def _round_limit(setting: Setting) -> int:
    printed = 150 * math.ceil(math.log(setting.k / setting.delta))
    return printed if _printed(setting) else setting.options.max_rounds


def forecast(setting: Setting) -> Forecast:
    """The practical variant is taken to need log2 k rounds, for a lone player's weight to tell."""
    plan, k = first_round(setting), setting.k
    rounds = _round_limit(setting) if _printed(setting) else k.bit_length()
    each = forecast_mixture(setting, plan).examples_sent
    sent = min(rounds * each, sum(setting.rows or [math.inf]))
    tests = rounds * forecast_tests(setting, _test_target(setting), FAST_TEST_LEVEL)
    checks = 0 if _printed(setting) else (rounds + 1) // 2
    tests += checks * forecast_tests(setting, setting.epsilon, setting.delta / (k * rounds**2))
    return Forecast(
        examples_drawn=sent + tests,
        examples_sent=sent,
        other_bits=(rounds + checks) * k,
        examples_held=each,
    )
