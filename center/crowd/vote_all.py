"""The BASELINE of Awasthi et al. (2017): vote on every point, then learn as if without noise.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: m·k(m, δ/2) labels, for m = m(ε, δ/2).
"""

from pacwire.center.crowd.steps.poll import Poll, Pool
from pacwire.center.crowd.steps.votes import Voting, fit_voted, mean_votes, vote
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting


def forecast(setting: CrowdSetting) -> Forecast:
    m = setting.sample_size(setting.epsilon, setting.delta / 2)
    labels = m * mean_votes(setting, m, setting.delta / 2, setting.accuracy)
    return Forecast(examples_drawn=m, labels=labels, examples_held=m, labels_held=labels)


@register("vote-all", options=Voting, forecast=forecast, baseline=True)
def vote_all(net: CrowdNetwork) -> Hypothesis:
    """A majority vote on every point."""
    setting = net.setting
    with net.phase("vote"):
        size = setting.sample_size(setting.epsilon, setting.delta / 2)
        net.require_room(size)
        points = net.draw(size)
        labels = vote(Poll(Pool(net), points), setting.delta / 2, setting.accuracy)
    return fit_voted(net, Sample(points, labels))
