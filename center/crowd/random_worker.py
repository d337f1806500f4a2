"""The baseline with no votes: one uniformly drawn worker labels each point, and ERM does the rest.

A random worker flips a label with probability at most η = 1 − a. Guarantee, with proved sizes:
(ε, δ)-PAC. Cost: exactly m(ε, δ, η) labels. It assumes that a worker seldom meets a point twice,
since a repeated answer adds nothing.
"""

from pacwire.center.crowd.steps.persistence import WorkerLoad, independent_answers
from pacwire.center.crowd.steps.votes import require_majority
from pacwire.center.forecast import Forecast
from pacwire.center.printed import AsPrinted, is_printed, report_printed
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting
from pacwire.protocol.options import Sizing


class RandomWorkerOptions(Sizing, AsPrinted):
    pass


def _sample_size(setting: CrowdSetting) -> int:
    require_majority(setting.accuracy)
    eta = 1 - setting.alpha + setting.alpha * setting.mean_noise
    return setting.sample_size(setting.epsilon, setting.delta, eta)


def forecast(setting: CrowdSetting) -> Forecast:
    m = _sample_size(setting)
    return Forecast(examples_drawn=m, labels=m, examples_held=m, labels_held=m)


def _busiest_worker(setting: CrowdSetting, rate: float) -> WorkerLoad:
    """All n workers' answers count, so one worker's alone need only reach an error of nε."""
    n = setting.workers
    return WorkerLoad(_sample_size(setting) / n, setting.space.size, min(n * setting.epsilon, 1))


@register(
    "random-worker",
    options=RandomWorkerOptions,
    forecast=forecast,
    assumes=independent_answers(_busiest_worker),
    baseline=True,
)
def random_worker(net: CrowdNetwork) -> Hypothesis:
    """A random worker labels each point."""
    if is_printed(net.setting):
        report_printed(net, "the same as the default, since this baseline needs no correction")
    with net.phase("learn"):
        points = net.draw(_sample_size(net.setting))
        labels = net.label(net.rng.integers(net.setting.workers, size=len(points)), points)
    return net.setting.hypotheses.fit(Sample(points, labels))
