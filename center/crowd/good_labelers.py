"""Finding the good labelers when none is perfect: the task of Awasthi et al. (2017).

It assumes that a strict majority err at most ε, and everybody else at least 4ε. Then good pairs
differ on at most 2ε of the points, and a good and a bad worker on at least 3ε. Guarantee: exactly
the good set, with probability 1 − δ. Cost: all n workers label (23/ε) ln(n(n − 1)/2δ) points.
It also assumes that few of those points repeat, since a repeated answer adds nothing.
"""

import math

import numpy as np

from pacwire.center.assumptions import GroundTruth, HiddenAssumption
from pacwire.center.crowd.steps.persistence import Load, fresh_answers
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt


def sample_size(setting: CrowdSetting) -> int:
    pairs = max(math.comb(setting.workers, 2), 1)
    return math.ceil(23 / setting.epsilon * math.log(pairs / setting.delta))


def forecast(setting: CrowdSetting) -> Forecast:
    n = setting.workers
    size = sample_size(setting)
    return Forecast(examples_drawn=size, labels=n * size, labels_held=n * max(size, n / 4))


def _is_separated(setting: CrowdSetting, facts: GroundTruth) -> bool:
    good = facts.rates <= setting.epsilon
    return 2 * good.sum() > setting.workers and bool(
        (facts.rates[~good] >= 4 * setting.epsilon).all()
    )


def _load(setting: CrowdSetting, rate: float) -> Load:
    return Load(sample_size(setting), setting.space.size, setting.epsilon)


SEPARATED = HiddenAssumption("a majority err at most ε, and the others at least 4ε", _is_separated)


@register(
    "good-labelers", forecast=forecast, assumes=[SEPARATED, *fresh_answers(_load)], aim="workers"
)
def good_labelers(net: CrowdNetwork) -> None:
    """Find every good worker."""
    from scipy.sparse.csgraph import connected_components

    n = net.setting.workers
    size = sample_size(net.setting)
    with net.phase("compare"):
        answers = net.label(np.arange(n)[:, None], net.draw(size))
    gave = ((answers == label).astype(np.float64) for label in range(net.setting.classes))
    disagreement = 1 - sum(each @ each.T for each in gave) / size
    _, component = connected_components(disagreement < 2.5 * net.setting.epsilon, directed=False)
    good = np.flatnonzero(component == np.bincount(component).argmax())
    net.report(selected=good)
    if 2 * len(good) <= n:
        raise Halt(
            "infeasible",
            f"The largest group that agrees has {len(good):,} of {n:,} workers, so no majority "
            "errs at most ε. Raise epsilon.",
        )
