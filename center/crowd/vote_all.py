"""The BASELINE of Awasthi et al. (2017): vote on every point, then learn as if without noise.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: m·k(m, δ/2) labels, for m = m(ε, δ/2).
"""

from pacwire.center.crowd.steps.votes import VotingOptions, expected_votes, fit_voted, vote
from pacwire.center.crowd.steps.worker_pool import Vote, WorkerPool
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting


def _step_delta(setting: CrowdSetting) -> float:
    """The sample and the votes can each fail. The slides give the whole of δ to each."""
    return setting.delta if is_printed(setting) else setting.delta / 2


def forecast(setting: CrowdSetting) -> Forecast:
    delta = _step_delta(setting)
    m = setting.sample_size(setting.epsilon, delta)
    labels = m * expected_votes(setting, m, delta, setting.accuracy)
    return Forecast(examples_drawn=m, labels=labels, examples_held=m, labels_held=labels)


@register("vote-all", options=VotingOptions, forecast=forecast, baseline=True)
def vote_all(net: CrowdNetwork) -> Hypothesis:
    """A majority vote on every point."""
    setting = net.setting
    if is_printed(setting):
        report_printed(net, "fixed votes, and all of δ for both the sample and the votes")
    delta = _step_delta(setting)
    with net.phase("vote"):
        size = setting.sample_size(setting.epsilon, delta)
        net.require_room(size)
        points = net.draw(size)
        labels = vote(Vote(WorkerPool(net), points), delta, setting.accuracy)
    return fit_voted(net, Sample(points, labels))
