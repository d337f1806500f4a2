"""The smallest sample-size multiplier at which a protocol still meets (ε, δ).

Bounds are loose by different amounts, so costs at the bounds can mislead. A multiplier passes if
the Clopper–Pearson limit on its failure rate is at most δ. Bisection finds the smallest that
passes. Picking it flatters it, so it must then pass on fresh seeds, or else the next one up must.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean
from typing import Any, Unpack

from pacwire.errors import InputError
from pacwire.learning.sizes import least, upper_limit
from pacwire.results.result import Result
from pacwire.studies.compare import RunOptions
from pacwire.trials.experiment import Experiment
from pacwire.trials.prepare import Protocols, prepare
from pacwire.trials.runner import Plan, run_batch
from pacwire.trials.scenario import ScenarioSource

STEPS_PER_DOUBLING = 4
LOWEST = -8 * STEPS_PER_DOUBLING
HIGHEST = 4 * STEPS_PER_DOUBLING
CONFIRMATIONS = 4
DOUBT = 0.05 / CONFIRMATIONS
EXPECTED_FAILURES = 20  # at a rate of δ, in the default number of trials


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """One protocol's multiplier, and how it did on `trials` fresh seeds from `first_seed`.

    If `confirmed`, the failure rate is at most δ, with 95% confidence. `cost` is the mean in
    `unit`, and `cost_at_one` that at a multiplier of 1. At the `floor` the search went no lower.
    """

    protocol: str
    multiplier: float
    confirmed: bool
    floor: bool
    first_seed: int
    trials: int
    failures: int
    failure_high: float
    unit: str
    cost: float
    cost_at_one: float


def calibrate(
    scenario: ScenarioSource,
    *,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> list[Calibration]:
    """Search each protocol's `options.multiplier`, from 1/256 to 16, with practical sizes.

    `trials` is for each multiplier tried, and defaults to 20/δ. The rest is as for `sweep`.
    """

    def at(step: int) -> Experiment:
        sizes = {"options.sizes": "practical", "options.multiplier": _multiplier(step)}
        return prepare(scenario, protocols, {**(settings or {}), **sizes})

    plain = at(0)
    if not plain.family.has_guarantees:
        raise InputError(f"{plain.family.parties.capitalize()} has no (ε, δ) to calibrate for.")
    delta = plain.header.scenario["delta"]
    options.setdefault("trials", math.ceil(EXPECTED_FAILURES / delta))
    (plan := Plan(**options)).jobs([plain])
    if plan.trials < (fewest := least(lambda n: upper_limit(0, n, DOUBT) <= delta)):
        raise InputError(f"Showing a failure rate below δ takes at least {fewest:,} trials.")
    plan.store()
    with plan.connected():
        return [_search(name, partial(_trials, at, name, plan), plain) for name in plain.contenders]


def _multiplier(step: int) -> float:
    return float(f"{2 ** (step / STEPS_PER_DOUBLING):.3g}")


def _trials(
    at: Callable[[int], Experiment], name: str, plan: Plan, step: int, batch: int
) -> list[Result]:
    whole = at(step)
    alone = replace(whole, contenders={name: whole.contenders[name]})
    return run_batch(alone, replace(plan, seed=plan.seed + batch * plan.trials))


def _search(name: str, run: Callable[[int, int], list[Result]], plain: Experiment) -> Calibration:
    delta = plain.header.scenario["delta"]
    unit = plain.family.unit

    def limit(results: list[Result]) -> float:
        return upper_limit(sum(not result.success for result in results), len(results), DOUBT)

    at_one = run(0, 0)
    low, high = (LOWEST, 0) if limit(at_one) <= delta else (1, HIGHEST)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if limit(run(middle, 0)) <= delta else (middle + 1, high)
    for batch, step in enumerate(range(high, min(high + CONFIRMATIONS, HIGHEST + 1)), 1):
        if limit(fresh := run(step, batch)) <= delta:
            break
    return Calibration(
        protocol=name,
        multiplier=_multiplier(step),
        confirmed=limit(fresh) <= delta,
        floor=step == LOWEST,
        first_seed=fresh[0].seed,
        trials=len(fresh),
        failures=sum(not result.success for result in fresh),
        failure_high=limit(fresh),
        unit=unit,
        cost=fmean(getattr(result.cost, unit) for result in fresh),
        cost_at_one=fmean(getattr(result.cost, unit) for result in at_one),
    )
