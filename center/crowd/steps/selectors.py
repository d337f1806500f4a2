"""Step 2 of the three-step algorithm: finding workers within Δ of the best, with gold tests.

A worker's t-th test is gold point t. Each selector is given one δ. The votes on its gold may be
wrong with that probability, and so, separately, may its selection.
"""

import math
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.votes import VotingOptions
from pacwire.errors import count_of
from pacwire.learning.sample import Indices, Weights
from pacwire.learning.sizes import least
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt
from pacwire.protocol.crowds.options import TaskLimit, TopWorkers
from pacwire.protocol.options import PositiveCount


class SelectionOptions(VotingOptions, TopWorkers, TaskLimit):
    slack: Annotated[float, Field(gt=0, lt=0.5)] | None = Field(
        default=None, description="Δ, how much worse than the best they may be; unset, (½ − η*)/2"
    )
    max_gold: PositiveCount = Field(
        default=10_000, description="the most points to vote on, to find tests of both classes"
    )


class Selection(NamedTuple):
    """Workers, and a bound on their mean noise rate."""

    workers: Indices
    noise: float


class Selector(NamedTuple):
    """A way to select workers. `forecast` gives the gold points and tests that `select` needs."""

    select: Callable[[CrowdNetwork, float], Selection | None]
    forecast: Callable[[CrowdSetting, float], tuple[int, float]]


def slack(setting: CrowdSetting) -> float:
    """Return Δ: the selected workers' mean noise rate is at most this far above the best."""
    return SelectionOptions.of(setting).slack or (0.5 - setting.best_noise) / 2


def rank_by_error(net: CrowdNetwork, errors: NDArray[Any]) -> Indices:
    """Return positions from the lowest error to the highest. Ties are broken at random."""
    return np.lexsort((net.rng.random(len(errors)), errors))


def within_slack(net: CrowdNetwork, workers: Indices) -> Selection:
    """Return these workers with the bound η* + Δ, which a selector guarantees for them."""
    return Selection(workers, net.setting.best_noise + slack(net.setting))


def naive_tests(estimates: int, delta: float, slack: float) -> int:
    """Return T, the tests that put every one of the estimates within Δ/2, by Hoeffding."""
    return math.ceil(2 * math.log(estimates / delta) / slack**2)


def naive(net: CrowdNetwork, delta: float) -> Selection:
    """Everybody takes every test."""
    n = net.setting.workers
    tests = naive_tests(n, delta, slack(net.setting))
    wrong = Gold(net, tests, delta).test_all(np.arange(n), range(tests))
    return within_slack(
        net, rank_by_error(net, wrong.sum(axis=0))[: SelectionOptions.of(net.setting).top]
    )


def perfect_tests(setting: CrowdSetting, delta: float) -> int:
    """Return T, the tests in which every worker with error above Δ makes a mistake."""
    return math.ceil(math.log(setting.workers / delta) / slack(setting))


def perfect_worker(net: CrowdNetwork, delta: float) -> Selection:
    """Drop each worker at its first mistake."""
    tests = perfect_tests(net.setting, delta)
    top = SelectionOptions.of(net.setting).top
    gold = Gold(net, tests, delta)
    survivors = np.arange(net.setting.workers)
    for question in range(tests):
        survivors = survivors[~gold.test(survivors, question)]
        if len(survivors) < top:
            break
    return pick_survivors(net, survivors)


def pick_survivors(net: CrowdNetwork, survivors: Indices) -> Selection:
    """Select `options.top` of the workers who made no mistake, at random."""
    top = SelectionOptions.of(net.setting).top
    if len(survivors) < top:
        raise Halt(
            "infeasible",
            f"This selector needs {count_of(top, 'worker')} with no mistake, and found "
            f"{len(survivors):,}. Choose another options.selector.",
        )
    return within_slack(net, net.rng.choice(survivors, top, replace=False))


def radius(tests: Any, n: int, delta: float) -> Any:
    """Return the confidence radius r, which holds for all n workers after any number of tests."""
    return np.sqrt(np.log(4.0 * n * tests * tests / delta) / (2.0 * tests))


def elimination_tests(setting: CrowdSetting, delta: float) -> int:
    """Return T, the tests after which every confidence interval is at most Δ wide."""
    return least(lambda t: 2 * radius(t, setting.workers, delta) <= slack(setting))


def successive_elimination(net: CrowdNetwork, delta: float) -> Selection:
    """Even-Dar et al. (2006). Each worker has its own count of tests, as some may be away."""
    n = net.setting.workers
    max_tests = elimination_tests(net.setting, delta)
    gold = Gold(net, max_tests, delta)
    survivors = np.arange(n)
    tests, right = np.zeros((2, n), np.int64)
    accuracy = np.zeros(n)
    radii = np.full(n, np.inf)
    while len(survivors) > 1 and (due := survivors[tests[survivors] < max_tests]).size:
        gold.extend(int(tests[due].max()) + 1)
        with net.phase("select"):
            present = net.first_to_appear(due)
        right[present] += ~gold.test(present, tests[present])
        tests[present] += 1
        accuracy[present] = right[present] / tests[present]
        radii[present] = radius(tests[present], n, delta)
        survivors = _eliminate(survivors, accuracy[survivors], radii[survivors])
    return within_slack(net, survivors[rank_by_error(net, -accuracy[survivors])[:1]])


def with_unknown_rates(net: CrowdNetwork, delta: float) -> Selection:
    """Successive elimination, until the leader's own accuracy shows it to be within Δ."""
    n = net.setting.workers
    gold = Gold(net, 0, delta)
    survivors = np.arange(n)
    right = np.zeros(n)
    tests = 0
    while True:
        right[survivors] += ~gold.test(survivors, tests)
        tests += 1
        r = radius(tests, n, delta)
        leader = right[survivors].max() / tests
        survivors = _eliminate(survivors, right[survivors] / tests, r)
        if 2 * r <= (leader - r - 0.5) / 2:
            return Selection(survivors[rank_by_error(net, -right[survivors])[:1]], 1 - leader + r)


def _eliminate(workers: Indices, accuracy: Weights, radii: Weights) -> Any:
    """Drop each worker whose confidence interval lies wholly below another's."""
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
