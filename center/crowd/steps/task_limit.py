"""Selection when no worker may give more than B labels: the fewest workers who can share step 3.

Heinecke's lemmas define K in a circle and leave out the load of the tests, so this searches for K.
"""

import numpy as np

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.selectors import (
    Selecting,
    Selection,
    Selector,
    best_first,
    naive_tests,
    slack,
)
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt


def within_task_limit(net: CrowdNetwork, delta: float) -> Selection:
    setting = net.setting
    n = net.setting.workers
    tests, spare = tests_and_spare(setting, delta)
    errors = Gold(net, tests, delta).exam(np.arange(n), range(tests)).mean(axis=0)
    ranking = best_first(net, errors)
    bounds = errors[ranking].cumsum() / np.arange(1, n + 1) + slack(setting) / 2
    top = 1
    while top <= n and bounds[top - 1] < 0.5:
        needed = -(-setting.sample_size(setting.epsilon, delta, bounds[top - 1]) // spare)
        if needed <= top:
            return Selection(ranking[:top], float(bounds[top - 1]))
        top = needed  # more workers are only noisier, so no number in between can do
    raise Halt(
        "infeasible",
        f"After {tests:,} tests each worker has {spare:,} labels left under options.task_limit, "
        "and no group of the best workers can supply enough.",
    )


def tests_and_spare(setting: CrowdSetting, delta: float) -> tuple[int, int]:
    tests = naive_tests(2 * setting.workers, delta, slack(setting))
    if (limit := Selecting.of(setting).task_limit or 0) <= tests:
        raise Halt(
            "infeasible",
            f"Selection alone needs {tests:,} labels from each worker, and options.task_limit is "
            f"{limit:,}. Raise that or options.slack.",
        )
    return tests, limit - tests


def _forecast(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points, _ = tests_and_spare(setting, delta)
    return points, setting.workers * points


WITHIN_TASK_LIMIT = Selector(within_task_limit, _forecast)
