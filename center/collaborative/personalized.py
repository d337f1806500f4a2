"""Personalized learning: Algorithms 2 and 4 of Heinecke (2020), after Blum et al. (2017).

Learn the uniform mixture of the players still active to ε/4; each tests the result, and leaves with
it if it passes. Fewer than half can have error above ε/2, so R = ⌊log2(k + 1)⌋ passes suffice.

Guarantee: every accepted classifier has error at most ε with probability 1 − δ, under any sizes.
With proved sizes it also ends within R passes. Cost: at most R·(m(ε/4, δ/2R, η) + k) examples sent,
and one bit for each test. Beyond the paper: pass R + j doubles the sample and halves δ j times, and
whoever is left after `options.max_passes` is unassigned.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from pacwire.center.collaborative.steps.mixture import (
    HONEST,
    ONE_TARGET,
    Mixture,
    forecast_mixture,
)
from pacwire.center.collaborative.steps.testing import (
    SOUND_TEST,
    Retrying,
    Verdict,
    forecast_tests,
    passes,
)
from pacwire.center.collaborative.steps.top_up import new_learner
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Replies, Setting, Shared, message


@message
class CNTest:
    plan: Shared[Mixture]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        plan = me.read(self.plan)
        h = me.read(self.h)
        passed = passes(me, h, me.setting.epsilon, plan.delta / len(plan.weights))
        me.keep(h, accepted=passed)
        return Verdict(passed)


Learner = Callable[[Network, Shared[Mixture]], Shared[Hypothesis]]
Tester = Callable[[Network, Shared[Mixture], Shared[Hypothesis]], Replies[Verdict]]


def check(net: Network, plan: Shared[Mixture], h: Shared[Hypothesis]) -> Replies[Verdict]:
    with net.phase("test"):
        return net.broadcast(CNTest(plan, h), to=net.read(plan).weights)


def personalize(net: Network, learn: Learner, test: Tester) -> None:
    plan = net.share(first_pass)
    active = []
    while players := net.read(plan).weights:
        active.append(len(players))
        net.report(passes=len(active), active_players=active)
        h = learn(net, plan)
        verdicts = test(net, plan, h)
        plan = net.share(next_pass, plan, verdicts)
    unserved = not all(verdict.passed for verdict in verdicts.values())
    if unserved and len(active) == Retrying.of(net.setting).max_passes:
        net.note("The passes ran out with some players unserved. Raise options.max_passes.")


def first_pass(setting: Setting) -> Mixture:
    return _plan(setting, 1, range(setting.k))


def next_pass(setting: Setting, last: Mixture, verdicts: Mapping[int, Verdict]) -> Mixture:
    left = [player for player, verdict in verdicts.items() if not verdict.passed]
    give_up = last.number == Retrying.of(setting).max_passes or last.exhausts(setting, left)
    return _plan(setting, last.number + 1, () if give_up else left)


def _plan(setting: Setting, number: int, players: Iterable[int]) -> Mixture:
    extra = max(0, number - planned_passes(setting.k))
    return Mixture(
        number=number,
        weights=dict.fromkeys(players, 1),
        epsilon=setting.epsilon / 4,
        delta=pass_delta(setting) / 2**extra,
        scale=2 ** (number - 1 if setting.options.sizes == "doubling" else extra),
    )


def planned_passes(k: int) -> int:
    return (k + 1).bit_length() - 1


def pass_delta(setting: Setting) -> float:
    return setting.delta / (2 * planned_passes(setting.k))


def forecast_passes(setting: Setting, learner: Callable[[Setting, Mixture], Forecast]) -> Forecast:
    """R passes, with the players halving in each, so that they are tested twice on average."""
    plan = first_pass(setting)
    rounds = planned_passes(setting.k)
    each = learner(setting, plan)
    tests = min(2, rounds)
    tested = tests * forecast_tests(setting, setting.epsilon, plan.delta / setting.k)
    return Forecast(
        examples_drawn=rounds * each.examples_drawn + tested,
        examples_sent=rounds * each.examples_sent,
        other_bits=tests * (each.other_bits + setting.k),
        examples_held=each.examples_held,
    )


def forecast(setting: Setting) -> Forecast:
    most = forecast_passes(setting, forecast_mixture)
    # No example is sent twice.
    spared = max(0, most.examples_sent - setting.supply.total)
    return replace(
        most, examples_drawn=most.examples_drawn - spared, examples_sent=most.examples_sent - spared
    )


@register(
    "personalized", options=Retrying, forecast=forecast, assumes=[HONEST, ONE_TARGET, SOUND_TEST]
)
def personalized(net: Network) -> None:
    """Learn the mixture; whoever it suits leaves (Algorithms 2 and 4)."""
    personalize(net, new_learner(net.setting).learn, check)
