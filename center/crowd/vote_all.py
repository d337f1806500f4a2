"""The BASELINE of Awasthi et al. (2017): vote on every point, then learn as if without noise.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: m·k(m, δ/2) labels, for m = m(ε, δ/2).
"""

from pacwire.center.crowd.poll import Poll, Pool
from pacwire.center.crowd.votes import fit_voted, mean_votes, vote
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting


def vote_all(net: CrowdNetwork) -> Hypothesis:
    setting = net.setting
    with net.phase("vote"):
        points = net.draw(setting.sample_size(setting.epsilon, setting.delta / 2))
        labels = vote(Poll(Pool(net), points), setting.delta / 2, setting.accuracy)
    return fit_voted(net, Sample(points, labels))


def forecast(setting: CrowdSetting) -> Forecast:
    m = setting.sample_size(setting.epsilon, setting.delta / 2)
    labels = m * mean_votes(setting, m, setting.delta / 2, setting.accuracy)
    return Forecast(examples_drawn=m, labels=labels, examples_held=m, labels_held=labels)
