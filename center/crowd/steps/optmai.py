"""The OptMAI selector of Zhou, Chen and Li (2014), for the top K, reconstructed from its outline.

Each round spends a shrinking share of a budget Q and removes a quarter of the active workers. The
budget's constant is empirical, so this selector's guarantee is not proved.
"""

import math

import numpy as np

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.selectors import (
    Selection,
    Selector,
    rank_by_error,
    slack,
    within_slack,
)
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import CrowdNetwork, CrowdSetting
from pacwire.protocol.crowds.options import TopWorkers

BUDGET_CONSTANT = 2
DECAY = 0.75 * math.exp(0.2)  # β: each round has this share of the last round's budget


def select_top(net: CrowdNetwork, delta: float, top: int) -> Selection:
    """Select K = `top` workers."""
    rounds = schedule(net.setting, delta, top)
    gold = Gold(net, sum(tests for _, tests in rounds), delta)
    asked = 0
    active: Indices = np.arange(net.setting.workers)
    accepted = list[int]()
    for _, tests in rounds:
        places = top - len(accepted)
        if places in (0, len(active)):
            break
        errors = gold.test_all(active, range(asked, asked + tests)).mean(axis=0)
        asked += tests
        ranking = rank_by_error(net, errors)
        active, errors = active[ranking], errors[ranking]
        if len(active) >= 4 * top:
            active = active[: -_quarter(len(active))]
        else:
            newly_accepted, active = _accept_or_reject(net, active, errors, places)
            accepted += newly_accepted
    net.report(selection_budget=round(budget(net.setting, delta, top)))
    return within_slack(net, np.array([*accepted, *active][:top]))


def _accept_or_reject(
    net: CrowdNetwork, ranked: Indices, errors: Weights, places: int
) -> tuple[list[int], Indices]:
    """Decide on the quarter of the workers who are furthest from the cut-off, above or below it.

    Return those who were accepted, and those who stay active.
    """
    gaps = np.maximum(errors[places] - errors, errors - errors[places - 1])
    accepted = []
    stays = np.ones(len(ranked), np.bool_)
    for rank in rank_by_error(net, -gaps)[: _quarter(len(ranked))]:
        stays[rank] = False
        if rank < places:
            accepted.append(ranked[rank])
        if places - len(accepted) in (0, stays.sum()):
            break
    return accepted, ranked[stays]


def _quarter(workers: int) -> int:
    return math.ceil(workers / 4)


def budget(setting: CrowdSetting, delta: float, top: int) -> float:
    """Return Q, the number of tests in all (Theorem 14 of the thesis, and its footnote)."""
    n = setting.workers
    log_term = math.log(1 / delta)
    factor = 1 + log_term / top if 2 * top <= n else (n - top) * (n - top + log_term) / top**2
    return BUDGET_CONSTANT * n * factor / slack(setting) ** 2


def schedule(setting: CrowdSetting, delta: float, top: int) -> list[tuple[int, int]]:
    """Return the active workers and the tests for each, in every round until one is left."""
    rounds = []
    active = setting.workers
    round_budget = (1 - DECAY) * budget(setting, delta, top)
    while active > 1:
        rounds.append((active, max(1, int(round_budget / active))))
        active -= _quarter(active)
        round_budget *= DECAY
    return rounds


def forecast_top(setting: CrowdSetting, delta: float, top: int) -> tuple[int, float]:
    rounds = [(active, tests) for active, tests in schedule(setting, delta, top) if active > top]
    points = sum(tests for _, tests in rounds)
    return max(points, 1), sum(active * tests for active, tests in rounds)


OPTMAI = Selector(
    lambda net, delta: select_top(net, delta, TopWorkers.of(net.setting).top),
    lambda setting, delta: forecast_top(setting, delta, TopWorkers.of(setting).top),
)
