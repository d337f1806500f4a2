"""The smallest sample-size multiplier at which a protocol still meets (ε, δ).

Some bounds are looser than others, so comparing protocols at their bounds can mislead. Here a
multiplier passes if the Clopper–Pearson upper limit on its failure rate is at most δ, and bisection
finds the smallest that passes. The winner of a search is partly lucky, so it must then pass again
on new seeds. If it does not, the next larger multiplier is tried.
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
from pacwire.trials.runner import RunPlan, run_batch
from pacwire.trials.scenario import ScenarioSource

# The multipliers tried are 2^(step/4), from 1/256 to 16.
STEPS_PER_DOUBLING = 4
LOWEST_STEP = -8 * STEPS_PER_DOUBLING
HIGHEST_STEP = 4 * STEPS_PER_DOUBLING
MOST_CONFIRMATIONS = 4
SIGNIFICANCE = 0.05 / MOST_CONFIRMATIONS  # so that all of them together have 95% confidence
EXPECTED_FAILURES = 20  # the default number of trials would have this many, at a rate of δ


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """The multiplier that `calibrate` found for one protocol.

    Attributes:
        protocol: The protocol's name.
        multiplier: The value for `options.multiplier`.
        confirmed: Whether new seeds show, with 95% confidence, a failure rate of at most δ.
        floor: Whether this is the smallest multiplier that the search tries.
        first_seed: The first of the new seeds.
        trials: The number of new seeds.
        failures: How many of those trials missed ε.
        failure_high: The upper confidence limit on the failure rate.
        unit: The unit of the two costs.
        cost: The mean cost at this multiplier.
        cost_at_one: The mean cost at a multiplier of 1.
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
    """Find the smallest `options.multiplier` at which each protocol still meets (ε, δ).

    The search uses practical sizes, and tries multipliers from 1/256 to 16.

    Args:
        scenario: The name of a bundled scenario, the path of a TOML file, or a dict.
        protocols: The protocols to tune in place of the scenario's, as for `run`.
        settings: Values for the scenario's dotted keys.
        **options: As for `sweep`. `trials` is the number for each multiplier, by default 20/δ.

    Returns:
        The multiplier for each protocol, with its cost and failure rate.

    Example:
        >>> small = {"world.groups": [2], "world.points": 40, "delta": 0.5}
        >>> [found] = pacwire.calibrate(
        ...     "blocks", protocols="local", settings=small, backend="inprocess"
        ... )
        >>> found.confirmed, found.cost < found.cost_at_one
        (True, True)
    """

    def experiment_at(step: int) -> Experiment:
        sizes = {"options.sizes": "practical", "options.multiplier": _multiplier(step)}
        return prepare(scenario, protocols, {**(settings or {}), **sizes})

    unscaled = experiment_at(0)
    if not unscaled.family.has_guarantees:
        raise InputError(f"{unscaled.family.parties.capitalize()} has no (ε, δ) to calibrate for.")
    delta = unscaled.header.scenario["delta"]
    options.setdefault("trials", math.ceil(EXPECTED_FAILURES / delta))
    plan = RunPlan(**options)
    plan.jobs([unscaled])  # refuses a bad plan
    if plan.trials < (fewest := least(lambda n: upper_limit(0, n, SIGNIFICANCE) <= delta)):
        raise InputError(f"Showing a failure rate below δ takes at least {fewest:,} trials.")
    plan.store()  # refuses a folder that cannot be written, before a cluster starts
    with plan.connected():
        return [
            _search(name, partial(_run_trials, experiment_at, name, plan), unscaled)
            for name in unscaled.protocols
        ]


def _multiplier(step: int) -> float:
    return float(f"{2 ** (step / STEPS_PER_DOUBLING):.3g}")


def _run_trials(
    experiment_at: Callable[[int], Experiment], name: str, plan: RunPlan, step: int, batch: int
) -> list[Result]:
    """One protocol's trials at one multiplier. Each `batch` has seeds of its own."""
    whole = experiment_at(step)
    alone = replace(whole, protocols={name: whole.protocols[name]})
    return run_batch(alone, replace(plan, seed=plan.seed + batch * plan.trials))


def _search(
    name: str, run: Callable[[int, int], list[Result]], unscaled: Experiment
) -> Calibration:
    delta = unscaled.header.scenario["delta"]
    unit = unscaled.family.unit

    def failure_limit(results: list[Result]) -> float:
        return upper_limit(
            sum(not result.success for result in results), len(results), SIGNIFICANCE
        )

    at_one = run(0, 0)
    low, high = (LOWEST_STEP, 0) if failure_limit(at_one) <= delta else (1, HIGHEST_STEP)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if failure_limit(run(middle, 0)) <= delta else (middle + 1, high)
    for batch, step in enumerate(range(high, min(high + MOST_CONFIRMATIONS, HIGHEST_STEP + 1)), 1):
        if failure_limit(fresh := run(step, batch)) <= delta:
            break
    return Calibration(
        protocol=name,
        multiplier=_multiplier(step),
        confirmed=failure_limit(fresh) <= delta,
        floor=step == LOWEST_STEP,
        first_seed=fresh[0].seed,
        trials=len(fresh),
        failures=sum(not result.success for result in fresh),
        failure_high=failure_limit(fresh),
        unit=unit,
        cost=fmean(getattr(result.cost, unit) for result in fresh),
        cost_at_one=fmean(getattr(result.cost, unit) for result in at_one),
    )
