"""Step 2 of the three-step algorithm: finding workers within Δ of the best, with gold tests.

A worker's t-th test is gold point t. The votes fail with probability δ, and so does the selection.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.center.crowd.gold import Gold
from pacwire.learning.sample import Indices, Weights
from pacwire.learning.sizes import least
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt


class Selection(NamedTuple):
    """Workers, and a bound on their mean noise rate."""

    workers: Indices
    noise: float


def slack(setting: CrowdSetting) -> float:
    """Δ."""
    return setting.options.slack or (0.5 - setting.best_noise) / 2


def best_first(net: CrowdNetwork, errors: NDArray[Any]) -> Indices:
    return np.lexsort((net.rng.random(len(errors)), errors))


def promised(net: CrowdNetwork, workers: Indices) -> Selection:
    return Selection(workers, net.setting.best_noise + slack(net.setting))


def naive_tests(estimates: int, delta: float, slack: float) -> int:
    return math.ceil(2 * math.log(estimates / delta) / slack**2)


def naive(net: CrowdNetwork, delta: float) -> Selection:
    """Everybody takes every test."""
    n = net.setting.workers
    tests = naive_tests(n, delta, slack(net.setting))
    wrong = Gold(net, tests, delta).mistakes(np.arange(n), np.arange(tests)[:, None])
    return promised(net, best_first(net, wrong.sum(axis=0))[: net.setting.options.top])


def perfect_tests(setting: CrowdSetting, delta: float) -> int:
    return math.ceil(math.log(setting.workers / delta) / slack(setting))


def perfect_worker(net: CrowdNetwork, delta: float) -> Selection:
    """Drop each worker at its first mistake."""
    tests, top = perfect_tests(net.setting, delta), net.setting.options.top
    gold, survivors = Gold(net, tests, delta), np.arange(net.setting.workers)
    for turn in range(tests):
        survivors = survivors[~gold.mistakes(survivors, turn)]
        if len(survivors) < top:
            raise Halt(
                "infeasible",
                f"Fewer than {top} worker(s) made no mistake. Choose another options.selector.",
            )
    return promised(net, net.rng.choice(survivors, top, replace=False))


def radius(tests: Any, n: int, delta: float) -> Any:
    """Every accuracy is this near its true value, after any number of tests."""
    return np.sqrt(np.log(4.0 * n * tests * tests / delta) / (2.0 * tests))


def elimination_tests(setting: CrowdSetting, delta: float) -> int:
    return least(lambda t: 2 * radius(t, setting.workers, delta) <= slack(setting))


def successive_elimination(net: CrowdNetwork, delta: float) -> Selection:
    """Even-Dar et al. (2006). Each worker has its own count of tests, as some may be away."""
    n, most = net.setting.workers, elimination_tests(net.setting, delta)
    gold, survivors = Gold(net, most, delta), np.arange(n)
    tests, right = np.zeros((2, n), np.int64)
    accuracy, radii = np.zeros(n), np.full(n, np.inf)
    while len(survivors) > 1 and (due := survivors[tests[survivors] < most]).size:
        gold.extend(int(tests[due].max()) + 1)
        with net.phase("select"):
            here = net.first_to_appear(due)
        right[here] += ~gold.mistakes(here, tests[here])
        tests[here] += 1
        accuracy[here], radii[here] = right[here] / tests[here], radius(tests[here], n, delta)
        survivors = _not_outclassed(survivors, accuracy[survivors], radii[survivors])
    return promised(net, survivors[best_first(net, -accuracy[survivors])[:1]])


def with_unknown_rates(net: CrowdNetwork, delta: float) -> Selection:
    """Successive elimination, until the leader's own accuracy shows it to be within Δ."""
    n = net.setting.workers
    gold, survivors, right, tests = Gold(net, 0, delta), np.arange(n), np.zeros(n), 0
    while True:
        right[survivors] += ~gold.mistakes(survivors, tests)
        tests += 1
        r, leader = radius(tests, n, delta), right[survivors].max() / tests
        survivors = _not_outclassed(survivors, right[survivors] / tests, r)
        if 2 * r <= (leader - r - 0.5) / 2:
            return Selection(survivors[best_first(net, -right[survivors])[:1]], 1 - leader + r)


def _not_outclassed(workers: Indices, accuracy: Weights, radii: Weights) -> Any:
    return workers[accuracy + radii >= (accuracy - radii).max()]
