"""Step 2 of the three-step algorithm exactly as Heinecke's thesis prints it.

Where the thesis gives a bound with no constant, the corrected algorithm's constant is used.
"""

import math

import numpy as np

from pacwire.center.crowd.steps import optmai
from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.selectors import (
    Selection,
    SelectionOptions,
    Selector,
    naive_tests,
    perfect_tests,
    pick_survivors,
    rank_by_error,
)
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt


def perfect_worker(net: CrowdNetwork, delta: float) -> Selection:
    """Lemma 12: every worker takes every test, and any who makes no mistake will do."""
    workers = np.arange(net.setting.workers)
    tests = perfect_tests(net.setting, delta)
    mistakes = Gold(net, tests, delta).test_all(workers, range(tests))
    return pick_survivors(net, workers[~mistakes.any(axis=0)])


def by_overall_error(net: CrowdNetwork, delta: float) -> Selection:
    """Theorem 22: rank by error over both classes, and size step 3 for the best worker's rates."""
    setting = net.setting
    tests = _asymmetric_tests(setting, delta)
    mistakes = Gold(net, tests, delta).test_all(np.arange(setting.workers), range(tests))
    ranking = rank_by_error(net, mistakes.sum(axis=0))
    return Selection(ranking[: SelectionOptions.of(setting).top], setting.best_noise)


def _asymmetric_tests(setting: CrowdSetting, delta: float) -> int:
    """Δ needs the best overall error. Not told the class balance, the center assumes 50:50."""
    assert setting.best_by_class is not None
    best_overall_error = sum(setting.best_by_class) / 2
    return naive_tests(setting.workers, delta, slack=(0.5 - best_overall_error) / 2)


def within_task_limit(net: CrowdNetwork, delta: float) -> Selection:
    """Lemma 24: compute K from the task limit B, and select K workers with OptMAI."""
    return optmai.select_top(net, delta, workers_needed(net.setting, delta))


def workers_needed(setting: CrowdSetting, delta: float) -> int:
    """Solve the equation in the proof of Lemma 24 for K."""
    limit = SelectionOptions.of(setting).task_limit or 0
    margin_squared = (1 - 2 * setting.best_noise) ** 2
    log_term = math.log(1 / delta)
    labels = 2 * setting.hypotheses.dimension * log_term / (setting.epsilon * margin_squared)
    tests_each = 2 * setting.workers**0.7 / margin_squared
    if limit > tests_each:
        top: int = math.ceil((labels + tests_each * log_term) / (limit - tests_each))
        if top <= setting.workers:
            return top
    raise Halt(
        "infeasible",
        f"As printed, Lemma 24 gives no K of at most {setting.workers:,} workers when "
        f"options.task_limit is {limit:,}.",
    )


def _forecast_perfect_worker(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points = perfect_tests(setting, delta)
    return points, setting.workers * points


def _forecast_overall_error(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points = _asymmetric_tests(setting, delta)
    return points, setting.workers * points


def _forecast_task_limit(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    return optmai.forecast_top(setting, delta, workers_needed(setting, delta))


PERFECT_WORKER = Selector(perfect_worker, _forecast_perfect_worker)
BY_OVERALL_ERROR = Selector(by_overall_error, _forecast_overall_error)
WITHIN_TASK_LIMIT = Selector(within_task_limit, _forecast_task_limit)
