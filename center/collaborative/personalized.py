"""Personalized learning: Algorithms 2 and 4 of Heinecke (2020), after Blum et al. (2017).

Learn the uniform mixture of the players still active to ε/4; each tests the result, and leaves with
it if it passes. Fewer than half can have error above ε/2, so R = ⌊log2(k + 1)⌋ passes suffice.

Guarantee: every accepted classifier has error at most ε with probability 1 − δ, under any sizes.
With proved sizes it also ends within R passes. Cost: at most R·(m(ε/4, δ/2R, η) + k) examples sent,
and one bit for each test. Beyond the paper: pass R + j doubles the sample and halves δ j times, and
whoever is left after `options.max_passes` is unassigned.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from pacwire.center.collaborative.mixture import Mixture, forecast_mixture, learn_mixture
from pacwire.center.collaborative.testing import Verdict, forecast_tests, passes
from pacwire.center.collaborative.top_up import GrowingSample
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis
from pacwire.protocol import Network, Player, Replies, Setting, Shared, message


@dataclass(frozen=True, kw_only=True)
class Pass(Mixture):
    """One pass's plan. Everybody can work it out from the verdicts, so it is not sent."""

    number: int


@message
class Check:
    plan: Shared[Pass]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        plan, h = me.read(self.plan), me.read(self.h)
        passed = passes(me, h, me.setting.epsilon, plan.delta / len(plan.weights))
        me.keep(h, accepted=passed)
        return Verdict(passed)


Learner = Callable[[Network, Shared[Pass]], Shared[Hypothesis]]
Tester = Callable[[Network, Shared[Pass], Shared[Hypothesis]], Replies[Verdict]]


def check(net: Network, plan: Shared[Pass], h: Shared[Hypothesis]) -> Replies[Verdict]:
    with net.phase("test"):
        return net.broadcast(Check(plan, h), to=net.read(plan).weights)


def personalized(net: Network) -> None:
    personalize(net, GrowingSample() if net.setting.rows else learn_mixture, check)


def personalize(net: Network, learn: Learner, test: Tester) -> None:
    plan, active = net.share(first_pass), []
    while players := net.read(plan).weights:
        active.append(len(players))
        net.report(passes=len(active), active_players=active)
        h = learn(net, plan)
        plan = net.share(next_pass, plan, test(net, plan, h))


def first_pass(setting: Setting) -> Pass:
    return _plan(setting, 1, range(setting.k))


def next_pass(setting: Setting, last: Pass, verdicts: Mapping[int, Verdict]) -> Pass:
    left = [player for player, verdict in verdicts.items() if not verdict.passed]
    give_up = last.number == setting.options.max_passes or _out_of_rows(setting, last, left)
    return _plan(setting, last.number + 1, () if give_up else left)


def _out_of_rows(setting: Setting, plan: Pass, players: Iterable[int]) -> bool:
    """Whether a table's players used every row, so that another pass could only repeat this one."""
    rows = setting.rows
    return rows is not None and all(plan.quota(setting, i) >= rows[i] for i in players)


def _plan(setting: Setting, number: int, players: Iterable[int]) -> Pass:
    extra = max(0, number - planned_passes(setting.k))
    return Pass(
        number=number,
        weights=dict.fromkeys(players, 1),
        epsilon=setting.epsilon / 4,
        delta=setting.delta / (2 * planned_passes(setting.k)) / 2**extra,
        scale=2 ** (number - 1 if setting.options.sizes == "doubling" else extra),
    )


def planned_passes(k: int) -> int:
    return (k + 1).bit_length() - 1


def forecast(setting: Setting) -> Forecast:
    """R passes, with the players halving in each."""
    plan, rounds = first_pass(setting), planned_passes(setting.k)
    sent = forecast_mixture(setting, plan.epsilon, plan.delta)
    tests = forecast_tests(setting, setting.epsilon, plan.delta / setting.k)
    total = min(rounds * sent, sum(setting.rows)) if setting.rows else rounds * sent
    return Forecast(
        examples_drawn=total + min(2, rounds) * tests,
        examples_sent=total,
        other_bits=min(2, rounds) * setting.k,
        examples_held=sent,
    )
