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
from typing import Any

import numpy as np

from pacwire.center.crowd.steps.poll import Poll, Pool
from pacwire.learning import Hypothesis
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, CrowdSetting

ENOUGH = 0.75
ACCURACY_AFTER_CHECK = 0.7
LABELS_AT_ONCE = 2**20


class Restart(Exception):
    pass


def with_pruning(
    net: CrowdNetwork, boost: Callable[[Pool, float, float, float, Any], Hypothesis]
) -> Hypothesis:
    setting = net.setting
    pruner = Pruner(net)
    epsilon = setting.epsilon
    delta = _delta_of_attempt(setting)
    try:
        while pruner.alpha < ENOUGH:
            with suppress(Restart):
                pool = pruner.pool()
                with net.phase("check"):
                    pruner.label(Poll(pool, net.draw(check_size(setting))), delta / 4)
                return boost(pool, ACCURACY_AFTER_CHECK, 3 * epsilon / 4, delta / 2, pruner.label)
        return boost(pruner.pool(), pruner.alpha, epsilon, delta, None)
    finally:
        net.report(golden_bound=most_restarts(setting.alpha), banned=np.flatnonzero(pruner.banned))


class Pruner:
    """What outlives a restart: α, the golden points and the bans."""

    def __init__(self, net: CrowdNetwork) -> None:
        self._net = net
        self.alpha = net.setting.alpha
        self.banned = np.zeros(net.setting.workers, np.bool_)
        self._golden: list[tuple[int, int, Labels]] = []  # point, truth, who has answered it

    def pool(self) -> Pool:
        return Pool(self._net, np.flatnonzero(~self.banned), self._vet)

    def label(self, poll: Poll, delta: float) -> Labels:
        """PRUNE-AND-LABEL, in growing blocks, so that a restart wastes at most half its labels."""
        votes = min(vote_size(len(poll), delta, self.alpha), len(poll.pool.order))
        labels = poll.majority
        done = 0
        while done < len(poll):
            size = min(done + 1, len(poll) - done, 1 + LABELS_AT_ONCE // votes)
            block = poll.fresh(done + np.arange(size))
            block.more(np.arange(size), votes)
            share = block.tally.max(axis=1) / block.asked
            if share.min() <= 1 - self.alpha / 4:
                self._prune(block.fresh(share.argmin(keepdims=True)))
                raise Restart
            labels[done : done + size] = block.majority
            done += size
        return labels

    def _prune(self, contested: Poll) -> None:
        with self._net.phase("prune"):
            truth = int(self._net.golden(contested.points)[0])
        held = contested.held()
        self.banned[held.workers[held.answers != truth]] = True
        answered = np.zeros_like(self.banned)
        answered[held.workers] = True
        self._golden.append((contested.points[0], truth, answered))
        self.alpha /= 1 - self.alpha / 8

    def _vet(self, drawn: Indices) -> Labels:
        """Bans are enforced lazily: a worker takes the golden tests when it is first drawn."""
        for point, truth, answered in self._golden:
            if (new := np.unique(drawn[~(answered[drawn] | self.banned[drawn])])).size:
                with self._net.phase("prune"):
                    self.banned[new] = self._net.label(new, point) != truth
                answered[new] = True
        return ~self.banned[drawn]


def most_restarts(alpha: float) -> int:
    return max(0, math.ceil(8 * (1 / alpha - 1 / ENOUGH)))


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
    return setting.delta / (most_restarts(setting.alpha) + 1)
