"""Step 2 of the three-step algorithm: finding workers within Δ of the best, with gold tests.

A worker's t-th test is gold point t. The votes fail with probability δ, and so does the selection.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.votes import Voting
from pacwire.learning.sample import Indices, Weights
from pacwire.learning.sizes import least
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt
from pacwire.protocol.crowds.options import TaskLimit, TopK
from pacwire.protocol.options import PositiveCount


class Selecting(Voting, TopK, TaskLimit):
    slack: Annotated[float, Field(gt=0, lt=0.5)] | None = Field(
        default=None, description="Δ, how far from the best they may be; else (½ − η*)/2"
    )
    max_gold: PositiveCount = Field(
        default=10_000, description="points to search for gold of both classes"
    )


class Selection(NamedTuple):
    """Workers, and a bound on their mean noise rate."""

    workers: Indices
    noise: float


class Selector(NamedTuple):
    """`forecast` gives the gold points that `select` will need, and the tests in all."""

    select: Callable[[CrowdNetwork, float], Selection | None]
    forecast: Callable[[CrowdSetting, float], tuple[int, float]]


def slack(setting: CrowdSetting) -> float:
    """Δ."""
    return Selecting.of(setting).slack or (0.5 - setting.best_noise) / 2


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
    wrong = Gold(net, tests, delta).exam(np.arange(n), range(tests))
    return promised(net, best_first(net, wrong.sum(axis=0))[: Selecting.of(net.setting).top])


def perfect_tests(setting: CrowdSetting, delta: float) -> int:
    return math.ceil(math.log(setting.workers / delta) / slack(setting))


def perfect_worker(net: CrowdNetwork, delta: float) -> Selection:
    """Drop each worker at its first mistake."""
    tests = perfect_tests(net.setting, delta)
    top = Selecting.of(net.setting).top
    gold = Gold(net, tests, delta)
    survivors = np.arange(net.setting.workers)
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
    n = net.setting.workers
    most = elimination_tests(net.setting, delta)
    gold = Gold(net, most, delta)
    survivors = np.arange(n)
    tests, right = np.zeros((2, n), np.int64)
    accuracy = np.zeros(n)
    radii = np.full(n, np.inf)
    while len(survivors) > 1 and (due := survivors[tests[survivors] < most]).size:
        gold.extend(int(tests[due].max()) + 1)
        with net.phase("select"):
            here = net.first_to_appear(due)
        right[here] += ~gold.mistakes(here, tests[here])
        tests[here] += 1
        accuracy[here] = right[here] / tests[here]
        radii[here] = radius(tests[here], n, delta)
        survivors = _not_outclassed(survivors, accuracy[survivors], radii[survivors])
    return promised(net, survivors[best_first(net, -accuracy[survivors])[:1]])


def with_unknown_rates(net: CrowdNetwork, delta: float) -> Selection:
    """Successive elimination, until the leader's own accuracy shows it to be within Δ."""
    n = net.setting.workers
    gold = Gold(net, 0, delta)
    survivors = np.arange(n)
    right = np.zeros(n)
    tests = 0
    while True:
        right[survivors] += ~gold.mistakes(survivors, tests)
        tests += 1
        r = radius(tests, n, delta)
        leader = right[survivors].max() / tests
        survivors = _not_outclassed(survivors, right[survivors] / tests, r)
        if 2 * r <= (leader - r - 0.5) / 2:
            return Selection(survivors[best_first(net, -right[survivors])[:1]], 1 - leader + r)


def _not_outclassed(workers: Indices, accuracy: Weights, radii: Weights) -> Any:
    return workers[accuracy + radii >= (accuracy - radii).max()]


def _forecast_naive(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points = naive_tests(setting.workers, delta, slack(setting))
    return points, setting.workers * points


def _forecast_perfect_worker(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points = perfect_tests(setting, delta)
    eta = 1 - setting.accuracy
    until_a_mistake = (1 - (1 - eta) ** points) / eta if eta else points
    return points, points + (setting.workers - 1) * until_a_mistake


def _forecast_elimination(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    points = elimination_tests(setting, delta)
    gap = max(setting.mean_noise - setting.best_noise, slack(setting))
    return points, setting.workers * points * (slack(setting) / gap) ** 2


NAIVE = Selector(naive, _forecast_naive)
PERFECT_WORKER = Selector(perfect_worker, _forecast_perfect_worker)
SUCCESSIVE_ELIMINATION = Selector(successive_elimination, _forecast_elimination)
WITH_UNKNOWN_RATES = Selector(with_unknown_rates, _forecast_elimination)
