"""Personalized learning with up to A adversarial players, after Qiao (2018).

While adversaries are at most a tenth of the active players, all of those broadcast examples, and
the fewest players are dropped whose absence leaves a consistent hypothesis. Whoever it suits
leaves; the remainder learn alone. Honest players must be noiseless.

Guarantee, with proved sizes: every honest player's error is at most ε with probability 1 − δ.
Cost: an overhead of order A + ln k. The search for whom to drop is exponential in A.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from pacwire.center.adversaries import AdversaryBound
from pacwire.center.assumptions import Assumption, HiddenAssumption
from pacwire.center.collaborative.steps.mixture import Examples
from pacwire.center.collaborative.steps.testing import Retrying, Verdict, forecast_tests, passes
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Halt, Network, Player, Setting, Shared, message


class Robust(Retrying, AdversaryBound):
    pass


class RobustPass(NamedTuple):
    number: int
    active: Sequence[int]

    def delta(self, setting: Setting) -> float:
        return setting.delta / (5 * self.number**2)

    def quota(self, setting: Setting) -> int:
        n = len(self.active)
        complexity = setting.complexity + n * math.log(2) + math.log(1 / self.delta(setting))
        return math.ceil(8 * complexity / (setting.epsilon * n))

    def goes_ahead(self, setting: Setting) -> bool:
        enough = len(self.active) >= max(1, 10 * setting.adversaries)
        return enough and self.number <= Robust.of(setting).max_passes


@message
class DrawRobustQuota:
    plan: Shared[RobustPass]

    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(me.read(self.plan).quota(me.setting)))


@message
class RobustTest:
    plan: Shared[RobustPass]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        plan = me.read(self.plan)
        h = me.read(self.h)
        if passed := passes(me, h, me.setting.epsilon, plan.delta(me.setting) / len(plan.active)):
            me.keep(h)
        me.memory["left"] = passed
        return Verdict(passed)


def learn_alone_if_left_over(me: Player) -> None:
    if not me.memory.get("left"):
        me.keep(me.setting.hypotheses.fit(me.draw(_local_size(me.setting))))


def fit_consistent(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    for count in range(setting.adversaries + 1):
        for dropped in combinations(posts, count):
            rest = Sample.join(post.sample for i, post in posts.items() if i not in dropped)
            if not rest.mistakes_of(h := setting.hypotheses.fit(rest)).any():
                return h
    reason = f"No hypothesis fits without {setting.adversaries} players: more than that are lying."
    raise Halt("infeasible", reason)


def first_round(setting: Setting) -> RobustPass:
    return RobustPass(1, range(setting.k))


def next_round(setting: Setting, last: RobustPass, verdicts: Mapping[int, Verdict]) -> RobustPass:
    return RobustPass(last.number + 1, [i for i, verdict in verdicts.items() if not verdict.passed])


def _local_size(setting: Setting) -> int:
    return setting.sample_size(setting.epsilon, setting.delta / (3 * setting.k))


def forecast(setting: Setting) -> Forecast:
    """The active players halve in each round, until ten times the adversaries are left."""
    plan = first_round(setting)
    sent = 0
    tested = 0
    while plan.goes_ahead(setting):
        sent += plan.quota(setting) * len(plan.active)
        tested += len(plan.active)
        plan = RobustPass(plan.number + 1, range(len(plan.active) // 2))
    tests = forecast_tests(setting, setting.epsilon, setting.delta / (5 * setting.k)) / setting.k
    return Forecast(
        examples_drawn=sent + tested * tests + len(plan.active) * _local_size(setting),
        examples_sent=sent,
        other_bits=tested,
        examples_held=max(first_round(setting).quota(setting) * setting.k, _local_size(setting)),
    )


def _search_is_affordable(setting: Setting) -> bool:
    plan = first_round(setting)
    refitted = math.comb(setting.k, setting.adversaries) * plan.quota(setting) * setting.k
    return not plan.goes_ahead(setting) or refitted <= setting.limits.draws


ASSUMPTIONS = (
    Assumption(
        "ERM is exact, and examples are clean and endless",
        lambda s: s.hypotheses.exact and not s.worst_noise and s.supply.total == math.inf,
        "robust needs exact ERM and players with neither noise nor a table.",
        required=True,
    ),
    Assumption(
        "at most a tenth of the players are adversaries",
        lambda setting: first_round(setting).goes_ahead(setting),
        "Over a tenth of the players may be adversaries, so robust only learns alone.",
    ),
    HiddenAssumption(
        "there are at most A adversaries",
        lambda setting, facts: facts.adversaries <= setting.adversaries,
        "The world has more adversaries than options.adversaries, so no guarantee holds.",
    ),
    Assumption(
        "every choice of A players can be tried",
        _search_is_affordable,
        lambda setting: (
            f"robust would refit its sample for each choice of {setting.adversaries} players out "
            f"of {setting.k}: more examples than limits.draws. Raise it, or use fewer adversaries."
        ),
        required=True,
    ),
)


@register("robust", options=Robust, forecast=forecast, assumes=ASSUMPTIONS)
def robust(net: Network) -> None:
    """Personalized, with adversarial players."""
    handle = net.share(first_round)
    while (plan := net.read(handle)).goes_ahead(net.setting):
        with net.phase("learn"):
            h = net.share(fit_consistent, net.broadcast(DrawRobustQuota(handle), to=plan.active))
        with net.phase("test"):
            handle = net.share(
                next_round, handle, net.broadcast(RobustTest(handle, h), to=plan.active)
            )
    net.report(passes=plan.number - 1, learned_alone=len(plan.active))
    with net.phase("learn alone"):
        net.locally(learn_alone_if_left_over)
