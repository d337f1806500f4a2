"""Personalized learning when up to A players are adversaries, after Qiao (2018).

Honest players must have no noise. While the adversaries can be at most a tenth of the active
players, each pass does this:

    1. Every active player broadcasts a sample.
    2. Leave out as few players' samples as it takes to fit the rest without a mistake.
    3. Every active player tests that hypothesis. Those who accept it keep it, and leave.

The players who remain then learn alone.

Guarantee, with proved sizes: with probability 1 − δ, every honest player's error is at most ε.
Cost: of order A + ln k times one learner's sample. The search in step 2 is exponential in A.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from pacwire.center.adversaries import AdversaryBound
from pacwire.center.assumptions import Assumption, HiddenAssumption
from pacwire.center.collaborative.steps.cn_test import (
    PassOptions,
    Verdict,
    forecast_tests,
    passes_test,
)
from pacwire.center.collaborative.steps.mixture import Examples
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.errors import count_of
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import Halt, Network, Player, Setting, Shared, message

PLAYERS_PER_ADVERSARY = 10


class RobustOptions(PassOptions, AdversaryBound):
    pass


class RobustPass(NamedTuple):
    """Which pass this is, from 1, and the players who are still active in it."""

    number: int
    active: Sequence[int]

    def delta(self, setting: Setting) -> float:
        """δ/(5j²), which sums over all passes to less than δ/3."""
        return setting.delta / (5 * self.number**2)

    def quota(self, setting: Setting) -> int:
        """Each player's sample. The term n·ln 2 covers every subset that step 2 could keep."""
        n = len(self.active)
        complexity = setting.complexity + n * math.log(2) + math.log(1 / self.delta(setting))
        return math.ceil(8 * complexity / (setting.epsilon * n))

    def should_run(self, setting: Setting) -> bool:
        enough_players = len(self.active) >= max(1, PLAYERS_PER_ADVERSARY * setting.adversaries)
        return enough_players and self.number <= RobustOptions.of(setting).max_passes


@message
class DrawRobustQuota:
    """Step 1."""

    current: Shared[RobustPass]

    def answer(self, me: Player) -> Examples:
        return Examples(me.draw(me.read(self.current).quota(me.setting)))


def fit_consistent(setting: Setting, posts: Mapping[int, Examples]) -> Hypothesis:
    """Step 2."""
    for count in range(setting.adversaries + 1):
        for left_out in combinations(posts, count):
            rest = Sample.join(post.sample for i, post in posts.items() if i not in left_out)
            h = setting.hypotheses.fit(rest)
            if not rest.mistakes_of(h).any():
                return h
    allowed = count_of(setting.adversaries, "player")
    reason = f"No hypothesis fits after leaving out {allowed}, so there are more adversaries."
    raise Halt("infeasible", reason)


@message
class RobustTest:
    """Step 3."""

    current: Shared[RobustPass]
    h: Shared[Hypothesis]

    def answer(self, me: Player) -> Verdict:
        current = me.read(self.current)
        h = me.read(self.h)
        alpha = current.delta(me.setting) / len(current.active)
        accepted = me.memory["accepted"] = passes_test(me, h, me.setting.epsilon, alpha)
        if accepted:
            me.keep(h)
        return Verdict(accepted)


def learn_alone_if_left_over(me: Player) -> None:
    if not me.memory.get("accepted"):
        me.keep(me.setting.hypotheses.fit(me.draw(_local_size(me.setting))))


def first_round(setting: Setting) -> RobustPass:
    return RobustPass(1, range(setting.k))


def next_round(setting: Setting, last: RobustPass, verdicts: Mapping[int, Verdict]) -> RobustPass:
    return RobustPass(last.number + 1, [i for i, verdict in verdicts.items() if not verdict.passed])


def _local_size(setting: Setting) -> int:
    return setting.sample_size(setting.epsilon, setting.delta / (3 * setting.k))


def forecast(setting: Setting) -> Forecast:
    """Assume that each pass removes half of the active players."""
    first = current = first_round(setting)
    sent = 0
    tests = 0
    while current.should_run(setting):
        sent += current.quota(setting) * len(current.active)
        tests += len(current.active)
        current = RobustPass(current.number + 1, range(len(current.active) // 2))
    k = setting.k
    test_size = forecast_tests(setting, setting.epsilon, first.delta(setting) / k) / k
    return Forecast(
        examples_drawn=sent + tests * test_size + len(current.active) * _local_size(setting),
        examples_sent=sent,
        other_bits=tests,
        examples_held=max(first.quota(setting) * k, _local_size(setting)),
    )


def _can_fit_without_mistakes(setting: Setting) -> bool:
    return setting.hypotheses.exact and not setting.worst_noise and not setting.rows


def _search_is_affordable(setting: Setting) -> bool:
    first = first_round(setting)
    examples_fitted = math.comb(setting.k, setting.adversaries) * first.quota(setting) * setting.k
    return not first.should_run(setting) or examples_fitted <= setting.limits.draws


ASSUMPTIONS = (
    Assumption(
        "ERM is exact, and players draw from distributions without noise",
        _can_fit_without_mistakes,
        "robust needs exact ERM and players with neither noise nor a table.",
        required=True,
    ),
    Assumption(
        "at most a tenth of the players are adversaries",
        lambda setting: first_round(setting).should_run(setting),
        "Over a tenth of the players may be adversaries, so every player will learn alone.",
    ),
    HiddenAssumption(
        "there are at most A adversaries",
        lambda setting, truth: truth.adversaries <= setting.adversaries,
        "The world has more adversaries than options.adversaries, so no guarantee holds.",
    ),
    Assumption(
        "every choice of A players can be tried within limits.draws",
        _search_is_affordable,
        lambda setting: (
            "robust would refit its sample for each choice of "
            f"{count_of(setting.adversaries, 'player')} out of {setting.k:,}, which is more "
            "examples than limits.draws allows. Raise that, or use fewer adversaries."
        ),
        required=True,
    ),
)


@register("robust", options=RobustOptions, forecast=forecast, assumes=ASSUMPTIONS)
def robust(net: Network) -> None:
    """Personalized learning when some players are adversaries."""
    handle = net.share(first_round)
    while (current := net.read(handle)).should_run(net.setting):
        with net.phase("learn"):
            h = net.share(fit_consistent, net.broadcast(DrawRobustQuota(handle), to=current.active))
        with net.phase("test"):
            verdicts = net.broadcast(RobustTest(handle, h), to=current.active)
        handle = net.share(next_round, handle, verdicts)
    net.report(passes=current.number - 1, learned_alone=len(current.active))
    with net.phase("learn alone"):
        net.locally(learn_alone_if_left_over)
