"""Selection when workers err at different rates on 0s and on 1s, and the flip reduction.

Heinecke ranks by overall error and then needs a bound for each class. Here each class gets the
naive selector's T gold points, and workers are ranked by their worse class.
"""

import numpy as np

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.selectors import (
    Selection,
    SelectionOptions,
    Selector,
    naive_tests,
    rank_by_error,
    slack,
    within_slack,
)
from pacwire.learning.sample import Labels
from pacwire.protocol import CrowdNetwork, CrowdSetting


def by_worse_class(net: CrowdNetwork, delta: float) -> Selection | None:
    """Select by the worse class. Return None if `options.max_gold` points hold too few of one."""
    setting = net.setting
    max_gold = SelectionOptions.of(net.setting).max_gold
    tests = naive_tests(2 * setting.workers, delta, slack(setting))
    gold = Gold(net, max_gold, delta)
    while (needed := np.maximum(tests - np.bincount(gold.labels, minlength=2), 0).sum()) > 0:
        if len(gold) + needed > max_gold:
            return None
        gold.extend(len(gold) + int(needed))
    questions = np.stack([np.flatnonzero(gold.labels == label)[:tests] for label in (False, True)])
    mistakes_by_class = gold.test(np.arange(setting.workers), questions[:, :, None]).sum(axis=1)
    worse = mistakes_by_class.max(axis=0)
    return within_slack(net, rank_by_error(net, worse)[: SelectionOptions.of(setting).top])


def flip_chance(on_negatives: float, on_positives: float) -> float:
    gap = abs(on_positives - on_negatives)
    return gap / (1 + gap)


def flipped_rate(on_negatives: float, on_positives: float) -> float:
    """Return the symmetric noise rate after `flip`."""
    return max(on_negatives, on_positives) / (1 + abs(on_positives - on_negatives))


def flip(labels: Labels, rates: tuple[float, float], rng: np.random.Generator) -> Labels:
    """Turn some labels into the class that noise hides more often, making the noise symmetric."""
    return np.where(rng.random(len(labels)) < flip_chance(*rates), rates[1] > rates[0], labels)


def _forecast(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points = 2 * naive_tests(2 * setting.workers, delta, slack(setting))
    return points, setting.workers * points


BY_WORSE_CLASS = Selector(by_worse_class, _forecast)
