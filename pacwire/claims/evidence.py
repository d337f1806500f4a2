"""Measurements with intervals, and the one rule that turns them into a verdict."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pacwire.results.intervals import mean_interval
from pacwire.results.result import Result
from pacwire.studies.statistics import failure_interval, fit_slope

ClaimVerdict = Literal["holds", "holds-corrected", "fails", "inconclusive"]
Measurement = tuple[float, float, float]  # a value, and its 95% interval

RULE = (
    "Each check measures one quantity with a 95% interval, and compares it with the range that the "
    "claim allows. It passes if the whole interval is inside that range, fails if the whole "
    "interval is outside, and is otherwise unsure. A claim holds if all its checks pass. If one "
    "fails, we test a corrected claim where we have one: the verdict is holds-corrected if all "
    "those checks pass, and fails if one of them fails too or there is no correction. Anything "
    "else is inconclusive."
)


@dataclass(frozen=True)
class Check:
    """One measurement that tests a claim.

    Attributes:
        what: The quantity that was measured.
        value: Its estimate.
        low: The lower end of its 95% interval.
        high: The upper end of that interval.
        at_least: The smallest value that the claim allows.
        at_most: The largest value that the claim allows.
    """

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
class ClaimEvidence:
    """`checks` test the claim as printed, and `corrected` test it after the `correction`."""

    experiment: str
    checks: Sequence[Check]
    correction: str = ""
    corrected: Sequence[Check] = ()
    figures: Sequence[Any] = ()

    @property
    def verdict(self) -> ClaimVerdict:
        printed = {check.outcome for check in self.checks}
        corrected = {check.outcome for check in self.corrected} or {"fails"}
        if "fails" not in printed:
            return "holds" if printed == {"passes"} else "inconclusive"
        if "fails" in corrected:
            return "fails"
        return "holds-corrected" if corrected == {"passes"} else "inconclusive"


def exact(value: float) -> Measurement:
    """A value with no sampling error."""
    return float(value), float(value), float(value)


def rate(events: int, trials: int) -> Measurement:
    """A probability, with its Clopper–Pearson interval."""
    return (events / trials, *failure_interval(events, trials)) if trials else (math.nan, 0, 1)


def share_of(events: Sequence[bool]) -> Measurement:
    return rate(sum(events), len(events))


def fit_exponent(xs: Sequence[float], ys: Sequence[Sequence[float]]) -> Measurement:
    """The log-log slope of y on x. `ys` has a list of trials for each x.

    The first trials at all the x give one slope, the second trials another, and so on. The interval
    is that of their mean.
    """
    return mean_interval([fit_slope(xs, replicate)[0] for replicate in zip(*ys, strict=True)])


def meets_delta(results: Sequence[Result], delta: float, what: str = "") -> Check:
    missed = share_of([not result.success for result in results])
    return Check(
        f"{what or results[0].protocol}: share of trials that miss ε", *missed, at_most=delta
    )


def all_meet_delta(runs: Sequence[Sequence[Result]], delta: float) -> list[Check]:
    """Check the failure rate over all the runs together, and in the worst of them.

    Pooling gives a narrow interval, but could hide one setting that always fails.
    """
    worst = max(meets_delta(run, delta).low for run in runs)
    return [
        meets_delta([result for run in runs for result in run], delta),
        Check(
            "that share at the worst setting, lower end of its interval",
            *exact(worst),
            at_most=delta,
        ),
    ]
