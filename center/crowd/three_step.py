"""The three-step algorithm of Heinecke and Reyzin (2019).

1. Vote on T points, so that with probability 1 − δ/3 all their labels are right.
2. Test workers on them, and select K whose mean rate is within Δ of the best K's.
3. Learn from those workers alone.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: T votes, the selector's tests less the votes that
serve as tests, and m(ε, δ/3, η* + Δ). With the naive selector the first two come to nT.
"""

from collections.abc import Callable

import numpy as np

from pacwire.center.crowd import asymmetric, optmai, selectors
from pacwire.center.crowd.random_worker import random_worker
from pacwire.center.crowd.selectors import Selection, naive_tests, slack
from pacwire.center.crowd.task_limit import tests_and_spare, within_task_limit
from pacwire.center.crowd.votes import mean_votes
from pacwire.center.forecast import Forecast
from pacwire.errors import InputError
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting

Selector = Callable[[CrowdNetwork, float], Selection | None]
SELECTORS: dict[str, Selector] = {
    "naive": selectors.naive,
    "perfect-worker": selectors.perfect_worker,
    "successive-elimination": selectors.successive_elimination,
    "optmai": optmai.optmai,
}


def three_step(net: CrowdNetwork) -> Hypothesis:
    setting, delta = net.setting, net.setting.delta / 3
    if (selection := _selector(setting)(net, delta)) is None:
        net.note("options.max_gold points held too few of one class, so random workers were used.")
        return random_worker(net)
    workers, noise = selection.workers, _after_flip(setting, selection.noise)
    net.report(selected=workers, noise_bound=noise)

    with net.phase("learn"):
        points = net.draw(setting.sample_size(setting.epsilon, delta, noise))
        labels = net.label(net.rng.permutation(np.resize(workers, len(points))), points)
    if setting.options.flip and setting.best_by_class:
        labels = asymmetric.flip(labels, setting.best_by_class, net.rng)
    return setting.hypotheses.fit(Sample(points, labels))


def _selector(setting: CrowdSetting) -> Selector:
    if setting.best_by_class:
        return asymmetric.by_worse_class
    if setting.options.task_limit:
        return within_task_limit
    if not setting.options.known_rates:
        return selectors.with_unknown_rates
    return SELECTORS[setting.options.selector]


def _after_flip(setting: CrowdSetting, noise: float) -> float:
    if setting.options.flip and setting.best_by_class:
        return (asymmetric.flipped_rate(*setting.best_by_class) + 0.5) / 2
    return noise


def check_setting(setting: CrowdSetting) -> list[str]:
    options, lopsided = setting.options, bool(setting.best_by_class)
    eliminating = options.selector == "successive-elimination"
    refusals = {
        "Asymmetric noise needs the naive selector, known rates and no task limit.": lopsided
        and (options.selector != "naive" or options.task_limit),
        "options.task_limit needs the naive selector, and chooses options.top itself.": (
            options.task_limit and (options.selector != "naive" or options.top > 1)
        ),
        "Unknown rates need the successive-elimination selector and unknown votes.": (
            not options.known_rates and not (eliminating and options.votes == "unknown")
        ),
        "Successive elimination selects one worker: options.top must be 1.": eliminating
        and options.top > 1,
        "options.flip is for asymmetric noise: set world.noise_on_positives.": options.flip
        and not lopsided,
        "options.slack plus the best workers' noise rate must be below 0.5.": (
            not options.task_limit and setting.best_noise + slack(setting) >= 0.5
        ),
    }
    for refusal in filter(refusals.get, refusals):
        raise InputError(refusal)
    warnings = {
        "Its guarantee is for noisy workers, and does not cover a gang.": setting.alpha < 1,
        "No worker here is perfect, as this selector assumes.": setting.best_noise
        and options.selector == "perfect-worker",
    }
    return list(filter(warnings.get, warnings))


def forecast(setting: CrowdSetting) -> Forecast:
    """With the adaptive selectors, the tests are those of a crowd at its mean rate."""
    delta, n, noise = setting.delta / 3, setting.workers, setting.best_noise + slack(setting)
    points, tests = _points_and_tests(setting, delta)
    if setting.options.task_limit:
        noise = min(setting.best_noise + slack(setting) / 2, (setting.best_noise + 0.5) / 2)
    votes = mean_votes(setting, points, delta, setting.accuracy)
    selection = points * votes + tests * (1 - votes / n)
    m = setting.sample_size(setting.epsilon, delta, _after_flip(setting, noise))
    return Forecast(
        examples_drawn=points + m,
        labels=selection + m,
        examples_held=m,
        labels_held=max(selection, m),
    )


def _points_and_tests(setting: CrowdSetting, delta: float) -> tuple[int, float]:
    n, gap = setting.workers, setting.mean_noise - setting.best_noise
    if setting.best_by_class:
        return (points := 2 * naive_tests(2 * n, delta, slack(setting))), n * points
    if setting.options.task_limit:
        return (points := tests_and_spare(setting, delta)[0]), n * points
    match setting.options.selector:
        case "perfect-worker":
            points, eta = selectors.perfect_tests(setting, delta), 1 - setting.accuracy
            return points, points + (n - 1) * ((1 - (1 - eta) ** points) / eta if eta else points)
        case "successive-elimination":
            points = selectors.elimination_tests(setting, delta)
            return points, n * points * (slack(setting) / max(gap, slack(setting))) ** 2
        case "optmai":
            plan = [
                each for each in optmai.schedule(setting, delta) if each[0] > setting.options.top
            ]
            return max(sum(t for _, t in plan), 1), sum(active * t for active, t in plan)
    return (points := naive_tests(n, delta, slack(setting))), n * points
