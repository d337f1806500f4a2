"""Measurements with intervals, and the one rule that turns them into a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pacwire.results.intervals import mean_interval
from pacwire.results.result import Result
from pacwire.studies.statistics import failure_interval, fit_slope

Verdict = Literal["holds", "holds-corrected", "fails", "inconclusive"]
Estimate = tuple[float, float, float]  # a value, and its 95% interval

RULE = (
    "Each check has a 95% interval and an allowed range. It passes if the interval is inside the "
    "range, fails if it is wholly outside, and is otherwise unsure. A claim holds if all its "
    "checks pass. If one fails, it holds once corrected when all the checks of its correction "
    "pass, and fails when one of those fails or it has none. Anything else is inconclusive."
)


@dataclass(frozen=True)
class Check:
    """A measured `value`, with its 95% interval from `low` to `high`, and the range allowed."""

    what: str
    value: float
    low: float
    high: float
    at_least: float = -math.inf
    at_most: float = math.inf

    @property
    def outcome(self) -> Literal["passes", "fails", "unsure"]:
        """Whether the interval lies inside the allowed range, outside it, or across its edge."""
        if self.at_least <= self.low and self.high <= self.at_most:
            return "passes"
        return "fails" if self.high < self.at_least or self.low > self.at_most else "unsure"


@dataclass(frozen=True)
class Evidence:
    """`checks` test the claim as printed, and `corrected` test it after the `correction`."""

    experiment: str
    checks: Sequence[Check]
    correction: str = ""
    corrected: Sequence[Check] = ()
    figures: Sequence[Any] = ()

    @property
    def verdict(self) -> Verdict:
        printed = {check.outcome for check in self.checks}
        corrected = {check.outcome for check in self.corrected} or {"fails"}
        if "fails" not in printed:
            return "holds" if printed == {"passes"} else "inconclusive"
        if "fails" in corrected:
            return "fails"
        return "holds-corrected" if corrected == {"passes"} else "inconclusive"


def exact(value: float) -> Estimate:
    return float(value), float(value), float(value)


def rate(events: int, trials: int) -> Estimate:
    return (events / trials, *failure_interval(events, trials)) if trials else (math.nan, 0, 1)


def share(events: Sequence[bool]) -> Estimate:
    return rate(sum(events), len(events))


def exponent(xs: Sequence[float], ys: Sequence[Sequence[float]]) -> Estimate:
    """The log-log slope. `ys` has each x's trials; each set of nth trials gives one slope."""
    return mean_interval([fit_slope(xs, replicate)[0] for replicate in zip(*ys, strict=True)])


def meets_delta(results: Sequence[Result], delta: float, what: str = "") -> Check:
    missed = share([not result.success for result in results])
    return Check(
        f"{what or results[0].protocol}: share of trials that miss", *missed, at_most=delta
    )


def meet_delta(runs: Sequence[Sequence[Result]], delta: float) -> list[Check]:
    """Pooled, for a narrow interval; and apart, so that the pool cannot hide one bad setting."""
    worst = max(meets_delta(run, delta).low for run in runs)
    return [
        meets_delta([result for run in runs for result in run], delta),
        Check("the same at the worst setting: its lower limit", *exact(worst), at_most=delta),
    ]
