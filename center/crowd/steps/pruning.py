"""Interleaving for any share α of perfect workers, by pruning with golden queries.

Awasthi et al. (2017), with a restart rule of our own. A vote with a large majority must have the
perfect workers on its side. Any other vote earns a golden query, which bans at least α/8 of the
pool, and the run starts again. Each restart lowers 1/α by ⅛, so there are at most
R = ⌈8(1/α − 4/3)⌉ golden queries. Perfect workers are never banned.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: at most R + 1 attempts.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from pacwire.center.crowd.steps.worker_pool import Vote, WorkerPool
from pacwire.center.printed import is_printed
from pacwire.learning import Hypothesis
from pacwire.learning.sample import Indices, Labels, Mask
from pacwire.protocol import CrowdNetwork, CrowdSetting

STRONG_MAJORITY = 0.75  # with this share of perfect workers, no more pruning is needed
ACCURACY_AFTER_CHECK = 0.7
LABELS_AT_ONCE = 2**20


class Restart(Exception):
    """Workers were banned, so the present attempt is abandoned."""


class PruningRule(NamedTuple):
    """A vote is contested if its minority has `minority` × α of it. That bans `banned` × α."""

    minority: float
    banned: float


CORRECTED = PruningRule(minority=1 / 4, banned=1 / 8)  # allows for a sampling error of α/8
PRINTED = PruningRule(minority=1 / 2, banned=1 / 2)


class GoldenPoint(NamedTuple):
    point: int
    truth: int
    has_answered: Mask


def with_pruning(
    net: CrowdNetwork, boost: Callable[[WorkerPool, float, float, float, Any], Hypothesis]
) -> Hypothesis:
    """Run `boost` with PRUNE-AND-LABEL for its votes, starting again after each golden query."""
    setting = net.setting
    pruner = Pruner(net)
    epsilon = setting.epsilon
    delta = _delta_of_attempt(setting)
    try:
        while pruner.alpha < STRONG_MAJORITY:
            with suppress(Restart):
                pool = pruner.make_pool()
                with net.phase("check"):
                    pruner.label(Vote(pool, net.draw(check_size(setting))), delta / 4)
                return boost(pool, ACCURACY_AFTER_CHECK, 3 * epsilon / 4, delta / 2, pruner.label)
        return boost(pruner.make_pool(), pruner.alpha, epsilon, delta, None)
    finally:
        golden_bound = max_restarts(setting.alpha, _rule(setting))
        net.report(golden_bound=golden_bound, banned=np.flatnonzero(pruner.banned))


class Pruner:
    """Holds what is kept across restarts: α, the golden points and the bans."""

    def __init__(self, net: CrowdNetwork) -> None:
        self._net = net
        self.alpha = net.setting.alpha
        self.banned = np.zeros(net.setting.workers, np.bool_)
        self._golden: list[GoldenPoint] = []
        self._rule = _rule(net.setting)

    def make_pool(self) -> WorkerPool:
        return WorkerPool(self._net, np.flatnonzero(~self.banned), self._test_on_golden_points)

    def label(self, ballot: Vote, delta: float) -> Labels:
        """PRUNE-AND-LABEL, in growing blocks, so that a restart wastes at most half its labels."""
        votes = min(vote_size(len(ballot), delta, self.alpha), len(ballot.pool))
        labels = ballot.majority
        done = 0
        while done < len(ballot):
            size = min(done + 1, len(ballot) - done, 1 + LABELS_AT_ONCE // votes)
            block = ballot.revote(done + np.arange(size))
            block.ask(np.arange(size), votes)
            share = block.tally.max(axis=1) / block.asked
            if share.min() <= 1 - self._rule.minority * self.alpha:
                self._prune(block.revote(share.argmin(keepdims=True)))
                raise Restart
            labels[done : done + size] = block.majority
            done += size
        return labels

    def _prune(self, contested: Vote) -> None:
        """Make a golden query, and ban those who got it wrong."""
        with self._net.phase("prune"):
            truth = int(self._net.golden(contested.points)[0])
        held = contested.collect_answers()
        self.banned[held.workers[held.answers != truth]] = True
        answered = np.zeros_like(self.banned)
        answered[held.workers] = True
        self._golden.append(GoldenPoint(contested.points[0], truth, answered))
        self.alpha /= 1 - self._rule.banned * self.alpha

    def _test_on_golden_points(self, drawn: Indices) -> Mask:
        """Return who is not banned. A worker answers a golden point only once it is next drawn."""
        for point, truth, answered in self._golden:
            if (new := np.unique(drawn[~(answered[drawn] | self.banned[drawn])])).size:
                with self._net.phase("prune"):
                    self.banned[new] = self._net.label(new, point) != truth
                answered[new] = True
        return ~self.banned[drawn]


def _rule(setting: CrowdSetting) -> PruningRule:
    return PRINTED if is_printed(setting) else CORRECTED


def max_restarts(alpha: float, rule: PruningRule = CORRECTED) -> int:
    """Return R. Each restart lowers 1/α by `rule.banned`."""
    return max(0, math.ceil((1 / alpha - 1 / STRONG_MAJORITY) / rule.banned))


def vote_size(points: int, delta: float, alpha: float) -> int:
    """Enough to estimate every point's vote share within α/8."""
    return math.ceil(32 * math.log(2 * points / delta) / alpha**2)


def check_size(setting: CrowdSetting) -> int:
    """If this many points pass, a random worker is right with probability 0.7 outside mass ε/4."""
    return math.ceil(4 / setting.epsilon * math.log(4 / _delta_of_attempt(setting)))


def votes_for_check(setting: CrowdSetting) -> float:
    votes = vote_size(check_size(setting), _delta_of_attempt(setting) / 4, setting.alpha)
    return min(votes, setting.alpha * setting.workers)


def _delta_of_attempt(setting: CrowdSetting) -> float:
    return setting.delta / (max_restarts(setting.alpha, _rule(setting)) + 1)
