"""The OptMAI selector of Zhou, Chen and Li (2014), for the top K, reconstructed from its outline.

Each round spends a shrinking share of a budget Q and removes a quarter of the active workers. The
budget's constant is empirical, so this selector's guarantee is not proved.
"""

import math

import numpy as np

from pacwire.center.crowd.gold import Gold
from pacwire.center.crowd.selectors import Selection, best_first, promised, slack
from pacwire.protocol import CrowdNetwork, CrowdSetting

BUDGET_CONSTANT = 2
DECAY = 0.75 * math.exp(0.2)


def optmai(net: CrowdNetwork, delta: float) -> Selection:
    setting, plan = net.setting, schedule(net.setting, delta)
    gold, done = Gold(net, sum(tests for _, tests in plan), delta), 0
    active, seated = np.arange(setting.workers), list[int]()
    for _, tests in plan:
        if (seats := setting.options.top - len(seated)) in (0, len(active)):
            break
        errors = gold.mistakes(active, np.arange(done, done + tests)[:, None]).mean(axis=0)
        done, ranking, quarter = done + tests, best_first(net, errors), math.ceil(len(active) / 4)
        active, errors = active[ranking], errors[ranking]
        if len(active) >= 4 * setting.options.top:
            active = active[:-quarter]
            continue
        gaps = np.maximum(errors[seats] - errors, errors - errors[seats - 1])
        stays = np.ones(len(active), np.bool_)
        for rank in best_first(net, -gaps)[:quarter]:
            stays[rank] = False
            if rank < seats:
                seated.append(active[rank])
            if setting.options.top - len(seated) in (0, stays.sum()):
                break
        active = active[stays]
    net.report(selection_budget=round(budget(setting, delta)))
    return promised(net, np.array([*seated, *active][: setting.options.top]))


def budget(setting: CrowdSetting, delta: float) -> float:
    """Q."""
    n, top, confidence = setting.workers, setting.options.top, math.log(1 / delta)
    effort = 1 + confidence / top if 2 * top <= n else (n - top) * (n - top + confidence) / top**2
    return BUDGET_CONSTANT * n * effort / slack(setting) ** 2


def schedule(setting: CrowdSetting, delta: float) -> list[tuple[int, int]]:
    """The active workers and the tests for each, in every round until one worker is left."""
    rounds, active, share = [], setting.workers, (1 - DECAY) * budget(setting, delta)
    while active > 1:
        rounds.append((active, max(1, int(share / active))))
        active, share = active - math.ceil(active / 4), share * DECAY
    return rounds
