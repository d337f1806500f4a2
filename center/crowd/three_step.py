"""The three-step algorithm of Heinecke and Reyzin (2019).

1. Vote on T points, so that with probability 1 − δ/3 all their labels are right.
2. Test workers on them, and select K whose mean rate is within Δ of the best K's.
3. Learn from those workers alone.

Guarantee, with proved sizes: (ε, δ)-PAC. Cost: T votes, the selector's tests less the votes that
serve as tests, and m(ε, δ/3, η* + Δ). With the naive selector the first two come to nT. It
assumes that a worker seldom meets a point twice, since a repeated answer adds nothing.
"""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from pacwire.center.assumptions import Assumption
from pacwire.center.crowd.random_worker import random_worker
from pacwire.center.crowd.steps import asymmetric, optmai, selectors, task_limit
from pacwire.center.crowd.steps.persistence import Load, fresh_answers
from pacwire.center.crowd.steps.selectors import Selecting, Selection, Selector, slack
from pacwire.center.crowd.steps.votes import mean_votes
from pacwire.center.forecast import Forecast
from pacwire.center.registry import register
from pacwire.learning import Hypothesis, Sample
from pacwire.protocol import CrowdNetwork, CrowdSetting

STEPS = 3
SELECTORS = {
    "naive": selectors.NAIVE,
    "perfect-worker": selectors.PERFECT_WORKER,
    "successive-elimination": selectors.SUCCESSIVE_ELIMINATION,
    "optmai": optmai.OPTMAI,
}


class ThreeStep(Selecting):
    selector: Literal["naive", "perfect-worker", "successive-elimination", "optmai"] = Field(
        default="naive", description="how workers are tested and chosen"
    )
    flip: bool = Field(default=False, description="make asymmetric noise symmetric")

    @model_validator(mode="before")
    @classmethod
    def _without_rates_eliminate(cls, given: dict[str, Any]) -> dict[str, Any]:
        unknown = given.get("known_rates") is False
        return {"selector": "successive-elimination"} | given if unknown else given


def learn_from(net: CrowdNetwork, selection: Selection, delta: float) -> Hypothesis:
    """Step 3: the selected workers share the labelling evenly."""
    setting = net.setting
    noise = _after_flip(setting, selection.noise)
    net.report(selected=selection.workers, noise_bound=noise)
    with net.phase("learn"):
        points = net.draw(setting.sample_size(setting.epsilon, delta, noise))
        workers = net.rng.permutation(np.resize(selection.workers, len(points)))
        labels = net.label(workers, points)
    if ThreeStep.of(setting).flip and setting.best_by_class:
        labels = asymmetric.flip(labels, setting.best_by_class, net.rng)
    return setting.hypotheses.fit(Sample(points, labels))


def _selector(setting: CrowdSetting) -> Selector:
    options = ThreeStep.of(setting)
    if setting.best_by_class:
        return asymmetric.BY_WORSE_CLASS
    if options.task_limit:
        return task_limit.WITHIN_TASK_LIMIT
    if not options.known_rates:
        return selectors.WITH_UNKNOWN_RATES
    return SELECTORS[options.selector]


def _after_flip(setting: CrowdSetting, noise: float) -> float:
    if ThreeStep.of(setting).flip and setting.best_by_class:
        return (asymmetric.flipped_rate(*setting.best_by_class) + 0.5) / 2
    return noise


def forecast(setting: CrowdSetting) -> Forecast:
    """With the adaptive selectors, the tests are those of a crowd at its mean rate."""
    step_delta = setting.delta / STEPS
    points, tests = _selector(setting).forecast(setting, step_delta)
    noise = setting.best_noise + slack(setting)
    if ThreeStep.of(setting).task_limit:
        noise = min(setting.best_noise + slack(setting) / 2, (setting.best_noise + 0.5) / 2)
    votes = mean_votes(setting, points, step_delta, setting.accuracy)
    selection = points * votes + tests * (1 - votes / setting.workers)
    m = setting.sample_size(setting.epsilon, step_delta, _after_flip(setting, noise))
    return Forecast(
        examples_drawn=points + m,
        labels=selection + m,
        examples_held=m,
        labels_held=max(selection, m),
    )


def _load(setting: CrowdSetting, rate: float) -> Load:
    """Step 3 is sized for the best workers, whatever the others' rate."""
    options = ThreeStep.of(setting)
    step_delta = setting.delta / STEPS
    tests, _ = _selector(setting).forecast(setting, step_delta)
    if options.task_limit:
        return Load(options.task_limit, setting.space.size, 1)
    m = setting.sample_size(setting.epsilon, step_delta, setting.best_noise + slack(setting))
    return Load(tests + m / options.top, setting.space.size, min(options.top * setting.epsilon, 1))


def _needs(statement: str, holds: Callable[[Any, ThreeStep], Any], refusal: str) -> Assumption:
    return Assumption(statement, lambda s: holds(s, ThreeStep.of(s)), refusal, required=True)


ASSUMPTIONS = (
    _needs(
        "asymmetric noise meets the naive selector, with no task limit",
        lambda s, o: not s.best_by_class or (o.selector == "naive" and not o.task_limit),
        "Asymmetric noise needs the naive selector, known rates and no task limit.",
    ),
    _needs(
        "a task limit meets the naive selector",
        lambda s, o: not o.task_limit or (o.selector == "naive" and o.top == 1),
        "options.task_limit needs the naive selector, and chooses options.top itself.",
    ),
    _needs(
        "unknown rates meet successive elimination and unknown votes",
        lambda s, o: (
            o.known_rates or (o.selector, o.votes) == ("successive-elimination", "unknown")
        ),
        "Unknown rates need options.selector=successive-elimination and options.votes=unknown.",
    ),
    _needs(
        "successive elimination selects one worker",
        lambda s, o: o.selector != "successive-elimination" or o.top == 1,
        "Successive elimination selects one worker: options.top must be 1.",
    ),
    _needs(
        "only asymmetric noise is flipped",
        lambda s, o: s.best_by_class or not o.flip,
        "options.flip is for asymmetric noise: set world.noise_on_positives.",
    ),
    _needs(
        "η* + Δ is below ½",
        lambda s, o: o.task_limit or s.best_noise + slack(s) < 0.5,
        "options.slack plus the best workers' noise rate must be below 0.5.",
    ),
    Assumption(
        "there is no gang",
        lambda setting: setting.alpha == 1,
        "Its guarantee is for noisy workers, and does not cover a gang.",
    ),
    Assumption(
        "the perfect-worker selector has one to find",
        lambda s: ThreeStep.of(s).selector != "perfect-worker" or not s.best_noise,
        "No worker here is perfect, as this selector assumes.",
    ),
    Assumption(
        "proved sizes meet a selector with a proof",
        lambda s: ThreeStep.of(s).selector != "optmai" or s.options.sizes != "proved",
        "The optmai selector's budget is empirical, so the guarantee is not proved.",
    ),
    *fresh_answers(_load),
)


@register("three-step", options=ThreeStep, forecast=forecast, assumes=ASSUMPTIONS)
def three_step(net: CrowdNetwork) -> Hypothesis:
    """Vote on gold, pick the best workers, learn from them."""
    step_delta = net.setting.delta / STEPS
    # Steps 1 and 2 run together: a selector has its gold voted on as it needs it.
    selection = _selector(net.setting).select(net, step_delta)
    if selection is None:
        net.note("options.max_gold points held too few of one class, so random workers were used.")
        return random_worker(net)
    return learn_from(net, selection, step_delta)
