"""Finding the good labelers when none is perfect: the task of Awasthi et al. (2017).

It assumes that a strict majority err at most ε, and everybody else at least 4ε. Then good pairs
differ on at most 2ε of the points, and a good and a bad worker on at least 3ε. Guarantee: exactly
the good set, with probability 1 − δ. Cost: all n workers label (23/ε) ln(n(n − 1)/2δ) points.
It also assumes that few of those points repeat, since a repeated answer adds nothing.
"""

import math

import numpy as np

from pacwire.center.assumptions import GroundTruth, HiddenAssumption
from pacwire.center.crowd.steps.persistence import WorkerLoad, independent_answers
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt

JOIN_BELOW = 2.5  # times ε: midway between good pairs' disagreement and a good and a bad worker's
CHERNOFF_CONSTANT = 23  # keeps each pair's observed disagreement on its own side of that


def sample_size(setting: CrowdSetting) -> int:
    pairs = max(math.comb(setting.workers, 2), 1)
    return math.ceil(CHERNOFF_CONSTANT / setting.epsilon * math.log(pairs / setting.delta))


def forecast(setting: CrowdSetting) -> Forecast:
    n = setting.workers
    size = sample_size(setting)
    return Forecast(examples_drawn=size, labels=n * size, labels_held=n * max(size, n / 4))


def _is_separated(setting: CrowdSetting, truth: GroundTruth) -> bool:
    good = truth.rates <= setting.epsilon
    bad = truth.rates >= 4 * setting.epsilon
    return bool(2 * good.sum() > setting.workers and (good | bad).all())


def _busiest_worker(setting: CrowdSetting, rate: float) -> WorkerLoad:
    return WorkerLoad(sample_size(setting), setting.space.size, setting.epsilon)


SEPARATED = HiddenAssumption("a majority err at most ε, and the others at least 4ε", _is_separated)


@register(
    "good-labelers",
    forecast=forecast,
    assumes=[SEPARATED, *independent_answers(_busiest_worker)],
    aim="workers",
)
def good_labelers(net: CrowdNetwork) -> None:
    """Find every good worker, by how often pairs of workers disagree."""
    from scipy.sparse.csgraph import connected_components

    n = net.setting.workers
    size = sample_size(net.setting)
    with net.phase("compare"):
        answers = net.label(np.arange(n)[:, None], net.draw(size))
    one_hot = ((answers == label).astype(np.float64) for label in range(net.setting.classes))
    disagreement = 1 - sum(chose @ chose.T for chose in one_hot) / size
    _, component = connected_components(
        disagreement < JOIN_BELOW * net.setting.epsilon, directed=False
    )
    good = np.flatnonzero(component == np.bincount(component).argmax())
    net.report(selected=good)
    if 2 * len(good) <= n:
        raise Halt(
            "infeasible",
            f"The largest group that agrees has {len(good):,} of {n:,} workers, so no majority "
            "errs at most ε. Raise epsilon.",
        )
