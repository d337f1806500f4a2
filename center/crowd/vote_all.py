"""The BASELINE of Awasthi et al. (2017): vote on every point, then learn as if without noise.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: m·k(m, δ/2) labels, for m = m(ε, δ/2).
"""

from pacwire.center.crowd.votes import accuracy, fit_voted, majority, vote_size, voters
from pacwire.center.forecast import Forecast
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting


def vote_all(net: CrowdNetwork) -> Hypothesis:
    m, votes = _sizes(net.setting)
    with net.phase("vote"):
        asked, points = voters(net, m, votes), net.draw(m)
        labels = majority(net.label(asked, points[:, None]))
    return fit_voted(net, Sample(points, labels))


def _sizes(setting: CrowdSetting) -> tuple[int, int]:
    m = setting.sample_size(setting.epsilon, setting.delta / 2)
    return m, vote_size(m, setting.delta / 2, accuracy(setting))


def forecast(setting: CrowdSetting) -> Forecast:
    m, votes = _sizes(setting)
    labels = m * votes if votes <= setting.workers else 0
    return Forecast(examples_drawn=m, labels=labels, examples_held=m, labels_held=labels)
