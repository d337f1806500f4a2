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
from pacwire.center.crowd.steps import asymmetric, optmai, printed_selectors, selectors, task_limit
from pacwire.center.crowd.steps.persistence import WorkerLoad, independent_answers
from pacwire.center.crowd.steps.selectors import Selection, SelectionOptions, Selector, slack
from pacwire.center.crowd.steps.votes import expected_votes
from pacwire.center.forecast import Forecast
from pacwire.center.printed import is_printed, report_printed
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


class ThreeStepOptions(SelectionOptions):
    selector: Literal["naive", "perfect-worker", "successive-elimination", "optmai"] = Field(
        default="naive", description="how workers are tested and chosen"
    )
    flip: bool = Field(default=False, description="make asymmetric noise symmetric")

    @model_validator(mode="before")
    @classmethod
    def _choose_selector(cls, given: dict[str, Any]) -> dict[str, Any]:
        if given.get("as_printed") is True:
            # The thesis allows any bandit algorithm, and uses OptMAI for more than one worker.
            selector = "naive" if given.get("top", 1) == 1 else "optmai"
            return {"selector": selector} | given | {"slack": None, "flip": False}
        if given.get("known_rates") is False:
            return {"selector": "successive-elimination"} | given
        return given


def learn_from(net: CrowdNetwork, selection: Selection, delta: float) -> Hypothesis:
    """Step 3: the selected workers share the labelling evenly or, as printed, at random."""
    setting = net.setting
    noise = _noise_after_flip(setting, selection.noise)
    net.report(selected=selection.workers, noise_bound=noise)
    with net.phase("learn"):
        points = net.draw(setting.sample_size(setting.epsilon, delta, noise))
        if is_printed(setting):
            workers = net.rng.choice(selection.workers, len(points))
        else:
            workers = net.rng.permutation(np.resize(selection.workers, len(points)))
        labels = net.label(workers, points)
    if ThreeStepOptions.of(setting).flip and setting.best_by_class:
        labels = asymmetric.flip(labels, setting.best_by_class, net.rng)
    return setting.hypotheses.fit(Sample(points, labels))


def _selector(setting: CrowdSetting) -> Selector:
    options = ThreeStepOptions.of(setting)
    printed = options.as_printed
    if setting.best_by_class:
        return printed_selectors.BY_OVERALL_ERROR if printed else asymmetric.BY_WORSE_CLASS
    if options.task_limit:
        return printed_selectors.WITHIN_TASK_LIMIT if printed else task_limit.WITHIN_TASK_LIMIT
    if printed and options.selector == "perfect-worker":
        return printed_selectors.PERFECT_WORKER
    if not options.known_rates:
        return selectors.WITH_UNKNOWN_RATES
    return SELECTORS[options.selector]


def _noise_after_flip(setting: CrowdSetting, noise: float) -> float:
    if ThreeStepOptions.of(setting).flip and setting.best_by_class:
        return (asymmetric.flipped_rate(*setting.best_by_class) + 0.5) / 2
    return noise


def _expected_noise_bound(setting: CrowdSetting) -> float:
    """Return the noise rate for which step 3 is likely to be sized."""
    options = ThreeStepOptions.of(setting)
    if options.as_printed and setting.best_by_class:
        return setting.best_noise
    if options.task_limit and not options.as_printed:
        return min(setting.best_noise + slack(setting) / 2, (setting.best_noise + 0.5) / 2)
    return setting.best_noise + slack(setting)


def forecast(setting: CrowdSetting) -> Forecast:
    """With the adaptive selectors, the tests are those of a crowd at its mean rate."""
    step_delta = setting.delta / STEPS
    points, tests = _selector(setting).forecast(setting, step_delta)
    noise = _expected_noise_bound(setting)
    votes = expected_votes(setting, points, step_delta, setting.accuracy)
    reused = 0 if is_printed(setting) else votes / setting.workers
    selection = points * votes + tests * (1 - reused)
    m = setting.sample_size(setting.epsilon, step_delta, _noise_after_flip(setting, noise))
    return Forecast(
        examples_drawn=points + m,
        labels=selection + m,
        examples_held=m,
        labels_held=max(selection, m),
    )


def _busiest_worker(setting: CrowdSetting, rate: float) -> WorkerLoad:
    """Step 3 is sized for the best workers, whatever the others' rate."""
    options = ThreeStepOptions.of(setting)
    step_delta = setting.delta / STEPS
    tests, _ = _selector(setting).forecast(setting, step_delta)
    if options.task_limit:
        return WorkerLoad(options.task_limit, setting.space.size, 1)
    m = setting.sample_size(setting.epsilon, step_delta, setting.best_noise + slack(setting))
    return WorkerLoad(
        tests + m / options.top, setting.space.size, min(options.top * setting.epsilon, 1)
    )


def _require(
    statement: str, holds: Callable[[Any, ThreeStepOptions], Any], refusal: str
) -> Assumption:
    """Return an assumption on the setting `s` and the options `o`, without which it cannot run."""
    return Assumption(statement, lambda s: holds(s, ThreeStepOptions.of(s)), refusal, required=True)


ASSUMPTIONS = (
    _require(
        "with asymmetric noise, the selector is naive and there is no task limit",
        lambda s, o: not s.best_by_class or (o.selector == "naive" and not o.task_limit),
        "Asymmetric noise needs the naive selector, known rates and no task limit.",
    ),
    _require(
        "with a task limit, the selector is naive",
        lambda s, o: not o.task_limit or (o.selector == "naive" and o.top == 1),
        "options.task_limit needs the naive selector, and chooses options.top itself.",
    ),
    _require(
        "with unknown rates, the selector is successive elimination and votes are unknown",
        lambda s, o: (
            o.known_rates or (o.selector, o.votes) == ("successive-elimination", "unknown")
        ),
        "Unknown rates need options.selector=successive-elimination and options.votes=unknown.",
    ),
    _require(
        "successive elimination selects one worker",
        lambda s, o: o.selector != "successive-elimination" or o.top == 1,
        "Successive elimination selects one worker: options.top must be 1.",
    ),
    _require(
        "only asymmetric noise is flipped",
        lambda s, o: s.best_by_class or not o.flip,
        "options.flip is for asymmetric noise: set world.noise_on_positives.",
    ),
    _require(
        "η* + Δ is below ½",
        lambda s, o: o.task_limit or s.best_noise + slack(s) < 0.5,
        "options.slack plus the best workers' noise rate must be below 0.5.",
    ),
    Assumption(
        "a task limit is not run as printed",
        lambda s: not (is_printed(s) and ThreeStepOptions.of(s).task_limit),
        "As printed, Lemma 24 leaves out part of the load, so workers may pass options.task_limit.",
    ),
    Assumption(
        "there is no gang",
        lambda setting: setting.alpha == 1,
        "Its guarantee is for noisy workers, and does not cover a gang.",
    ),
    Assumption(
        "with the perfect-worker selector, some worker is perfect",
        lambda s: ThreeStepOptions.of(s).selector != "perfect-worker" or not s.best_noise,
        "No worker here is perfect, as this selector assumes.",
    ),
    Assumption(
        "with proved sizes, the selector has a proof",
        lambda s: ThreeStepOptions.of(s).selector != "optmai" or s.options.sizes != "proved",
        "The optmai selector's budget is empirical, so the guarantee is not proved.",
    ),
    *independent_answers(_busiest_worker),
)


@register("three-step", options=ThreeStepOptions, forecast=forecast, assumes=ASSUMPTIONS)
def three_step(net: CrowdNetwork) -> Hypothesis:
    """Vote on some test points, select the best workers with them, and learn from those."""
    if is_printed(net.setting):
        report_printed(
            net, "all the gold is voted on first, with fixed votes, and no vote is reused as a test"
        )
    step_delta = net.setting.delta / STEPS
    # Steps 1 and 2 run together: a selector has its gold voted on as it needs it.
    selection = _selector(net.setting).select(net, step_delta)
    if selection is None:
        net.note("options.max_gold points held too few of one class, so random workers were used.")
        return random_worker(net)
    return learn_from(net, selection, step_delta)
