"""The OptMAI selector of Zhou, Chen and Li (2014), for the top K, reconstructed from its outline.

Each round spends a shrinking share of a budget Q and removes a quarter of the active workers. The
budget's constant is empirical, so this selector's guarantee is not proved.
"""

import math

import numpy as np

from pacwire.center.crowd.steps.gold import Gold
from pacwire.center.crowd.steps.selectors import (
    Selecting,
    Selection,
    Selector,
    best_first,
    promised,
    slack,
)
from pacwire.protocol import CrowdNetwork, CrowdSetting

BUDGET_CONSTANT = 2
DECAY = 0.75 * math.exp(0.2)


def optmai(net: CrowdNetwork, delta: float) -> Selection:
    setting = net.setting
    top = Selecting.of(setting).top
    plan = schedule(setting, delta)
    gold = Gold(net, sum(tests for _, tests in plan), delta)
    done = 0
    active = np.arange(setting.workers)
    seated = list[int]()
    for _, tests in plan:
        if (seats := top - len(seated)) in (0, len(active)):
            break
        errors = gold.exam(active, range(done, done + tests)).mean(axis=0)
        done = done + tests
        ranking = best_first(net, errors)
        quarter = math.ceil(len(active) / 4)
        active = active[ranking]
        errors = errors[ranking]
        if len(active) >= 4 * top:
            active = active[:-quarter]
            continue
        gaps = np.maximum(errors[seats] - errors, errors - errors[seats - 1])
        stays = np.ones(len(active), np.bool_)
        for rank in best_first(net, -gaps)[:quarter]:
            stays[rank] = False
            if rank < seats:
                seated.append(active[rank])
            if top - len(seated) in (0, stays.sum()):
                break
        active = active[stays]
    net.report(selection_budget=round(budget(setting, delta)))
    return promised(net, np.array([*seated, *active][:top]))


def budget(setting: CrowdSetting, delta: float) -> float:
    """Q."""
    n = setting.workers
    top = Selecting.of(setting).top
    confidence = math.log(1 / delta)
    effort = 1 + confidence / top if 2 * top <= n else (n - top) * (n - top + confidence) / top**2
    return BUDGET_CONSTANT * n * effort / slack(setting) ** 2


def schedule(setting: CrowdSetting, delta: float) -> list[tuple[int, int]]:
    """The active workers and the tests for each, in every round until one worker is left."""
    rounds = []
    active = setting.workers
    share = (1 - DECAY) * budget(setting, delta)
    while active > 1:
        rounds.append((active, max(1, int(share / active))))
        active = active - math.ceil(active / 4)
        share = share * DECAY
    return rounds


def _forecast(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    top = Selecting.of(setting).top
    plan = [(active, tests) for active, tests in schedule(setting, delta) if active > top]
    points = sum(tests for _, tests in plan)
    return max(points, 1), sum(active * tests for active, tests in plan)


OPTMAI = Selector(optmai, _forecast)
