"""The baseline with no votes: one uniformly drawn worker labels each point, and ERM does the rest.

A random worker flips a label with probability at most η = 1 − a. Guarantee, with proved sizes:
(ε, δ)-PAC. Cost: exactly m(ε, δ, η) labels. It assumes that a worker seldom meets a point twice,
since a repeated answer adds nothing.
"""

from pacwire.center.crowd.steps.persistence import Load, fresh_answers
from pacwire.center.crowd.steps.votes import margin
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting
from pacwire.protocol.options import Sizing


def _size(setting: CrowdSetting) -> int:
    margin(setting.accuracy)
    eta = 1 - setting.alpha + setting.alpha * setting.mean_noise
    return setting.sample_size(setting.epsilon, setting.delta, eta)


def forecast(setting: CrowdSetting) -> Forecast:
    m = _size(setting)
    return Forecast(examples_drawn=m, labels=m, examples_held=m, labels_held=m)


def _load(setting: CrowdSetting, rate: float) -> Load:
    """The workers' answers to one point add up, so each need reach only n times the error."""
    n = setting.workers
    return Load(_size(setting) / n, setting.space.size, min(n * setting.epsilon, 1))


@register(
    "random-worker", options=Sizing, forecast=forecast, assumes=fresh_answers(_load), baseline=True
)
def random_worker(net: CrowdNetwork) -> Hypothesis:
    """A random worker labels each point."""
    with net.phase("learn"):
        points = net.draw(_size(net.setting))
        labels = net.label(net.rng.integers(net.setting.workers, size=len(points)), points)
    return net.setting.hypotheses.fit(Sample(points, labels))
