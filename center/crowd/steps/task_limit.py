"""Selection when no worker may give more than B labels: the fewest workers who can share step 3.

The thesis defines K in terms of the best K workers' noise rate, and leaves the votes out of a
worker's load. So this tests every worker, and then searches for the smallest K that is enough.
"""

import math

import numpy as np

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.selectors import (
    Selection,
    SelectionOptions,
    Selector,
    naive_tests,
    rank_by_error,
    slack,
)
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt


def within_task_limit(net: CrowdNetwork, delta: float) -> Selection:
    setting = net.setting
    n = net.setting.workers
    tests, labels_left = _split_limit(setting, delta)
    errors = Gold(net, tests, delta).test_all(np.arange(n), range(tests)).mean(axis=0)
    ranking = rank_by_error(net, errors)
    # For each K, an upper bound on the mean noise rate of the K who did best.
    bounds = errors[ranking].cumsum() / np.arange(1, n + 1) + slack(setting) / 2
    top = 1
    while top <= n and bounds[top - 1] < 0.5:
        labels = setting.sample_size(setting.epsilon, delta, bounds[top - 1])
        needed = math.ceil(labels / labels_left)
        if needed <= top:
            return Selection(ranking[:top], float(bounds[top - 1]))
        top = needed  # more workers are only noisier, so no number in between can do
    raise Halt(
        "infeasible",
        f"After {tests:,} tests each worker has {labels_left:,} labels left under "
        "options.task_limit, and no group of the best workers can supply enough.",
    )


def _split_limit(setting: CrowdSetting, delta: float) -> tuple[int, int]:
    """Return each worker's tests, and the labels that it may still give after them."""
    tests = naive_tests(2 * setting.workers, delta, slack(setting))
    if (limit := SelectionOptions.of(setting).task_limit or 0) <= tests:
        raise Halt(
            "infeasible",
            f"Selection alone needs {tests:,} labels from each worker, and options.task_limit is "
            f"{limit:,}. Raise that or options.slack.",
        )
    return tests, limit - tests


def _forecast(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points, _ = _split_limit(setting, delta)
    return points, setting.workers * points


WITHIN_TASK_LIMIT = Selector(within_task_limit, _forecast)
