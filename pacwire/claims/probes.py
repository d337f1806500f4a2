"""Single steps of the protocols, run alone so that a paper's lemma can be measured."""

from statistics import fmean

import numpy as np

from pacwire.center.collaborative.steps.cn_test import Verdict, passes_test
from pacwire.center.collaborative.steps.mixture import (
    Examples,
    Mixture,
    learn_mixture,
    unweighted_erm,
)
from pacwire.center.crowd.interleaving import filter_points
from pacwire.center.crowd.steps.votes import vote
from pacwire.center.crowd.steps.worker_pool import Vote, WorkerPool
from pacwire.learning import Grid, Hypothesis
from pacwire.learning.line import StepFunction
from pacwire.protocol import CrowdNetwork, Network, Player, Setting, Shared, message

POINTS_VOTED_ON = 100


@message
class TestKnownError:
    """Test a threshold of this error. Players must be uniform on a grid whose labels are all 1."""

    error: float

    def answer(self, me: Player) -> Verdict:
        setting = me.setting
        assert isinstance(setting.space, Grid)
        h = StepFunction(np.array([round(self.error * setting.space.size)]))
        return Verdict(passes_test(me, h, setting.epsilon, setting.delta))


def test_known_errors(net: Network) -> None:
    """Report how many players accept a classifier of error ε, and how many one of error ε/2."""

    def accepted(error: float) -> int:
        return sum(verdict.passed for verdict in net.broadcast(TestKnownError(error)).values())

    epsilon = net.setting.epsilon
    net.report(accepted_at_epsilon=accepted(epsilon), accepted_at_half=accepted(epsilon / 2))


@message
class DrawAtMeanNoise:
    def answer(self, me: Player) -> Examples:
        setting = me.setting
        size = setting.sample_size(setting.epsilon, setting.delta, fmean(setting.noise))
        return Examples(me.draw(-(-size // setting.k)))


def mixture_at_mean_noise(net: Network) -> Shared[Hypothesis]:
    return net.share(unweighted_erm, net.broadcast(DrawAtMeanNoise()))


def _all_players(setting: Setting) -> Mixture:
    weights = dict.fromkeys(range(setting.k), 1)
    return Mixture(weights=weights, epsilon=setting.epsilon, delta=setting.delta)


def mixture_by_quota(net: Network) -> Shared[Hypothesis]:
    return learn_mixture(net, net.share(_all_players))


def vote_and_compare(net: CrowdNetwork) -> None:
    points = net.draw(POINTS_VOTED_ON)
    labels = vote(Vote(WorkerPool(net), points), net.setting.delta, net.setting.accuracy)
    net.report(wrong=(labels != net.golden(points)).sum())


def filter_and_compare(net: CrowdNetwork) -> None:
    """Reports how many points FILTER keeps, and of how many, among those h gets right and wrong."""
    count, length = (int(str(net.setting.options.custom[key])) for key in ("points", "length"))
    points = net.draw(count)
    h = StepFunction(np.array([0]))
    kept = np.zeros(count, np.bool_)
    kept[filter_points(Vote(WorkerPool(net), points), np.arange(count), h, length)] = True
    right = h.predict(points) == net.golden(points)
    net.report(right=[kept[right].sum(), right.sum()], wrong=[kept[~right].sum(), (~right).sum()])
