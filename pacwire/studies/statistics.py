"""Estimates with intervals, fitted slopes, and crossings."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from pacwire.results.comparison import Comparison
from pacwire.results.intervals import mean_interval, t_interval
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.result import COMPLETE, mean_error_of
from pacwire.results.summary import ProtocolSummary, summarise
from pacwire.results.units import cost_of


def failure_interval(failures: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval."""
    from scipy.stats import binomtest

    low, high = binomtest(int(failures), int(trials)).proportion_ci()
    return float(low), float(high)


def estimates(comparison: Comparison, unit: str) -> Iterator[dict[str, Any]]:
    """A row for each protocol. A trial cut short counts as a failure, and not in the cost."""
    objective = objective_of(comparison)
    delta = comparison.scenario["delta"]
    for summary in summarise(comparison):
        cost, cost_low, cost_high = _interval(cost_of(r, unit) for r in summary.averaged)
        error, error_low, error_high = _interval(map(mean_error_of, summary.averaged))
        failures = summary.trials - summary.successes
        rarest, commonest = failure_interval(failures, summary.trials)
        meets_delta = "yes" if commonest <= delta else "no" if rarest > delta else "unsure"
        yield {
            "protocol": summary.protocol,
            "trials": summary.trials,
            "unit": unit,
            "cost": cost,
            "cost_low": max(cost_low, 0),
            "cost_high": cost_high,
            "predicted": (summary.results[0].predicted or {}).get(unit, math.nan),
            "failures": failures,
            "failure_low": rarest,
            "failure_high": commonest,
            "allowed": delta,
            "meets_delta": meets_delta if objective.has_epsilon_and_delta else "",
            "accuracy": _or_nan(summary.mean(lambda result: result.accuracy)),
            "cut_short": sum(result.status not in COMPLETE for result in summary.results),
            "golden_queries": _or_nan(summary.cost("golden_queries")),
            "mean_error": error,
            "mean_error_low": max(error_low, 0),
            "mean_error_high": min(error_high, 1),
            "uplink_bits": _or_nan(summary.mean(lambda result: result.uplink_bits)),
            "downlink_bits": _or_nan(summary.mean(lambda result: result.downlink_bits)),
            "to_target": _typical_crossing(summary),
            "score": _or_nan(summary.mean(lambda result: result.score)),
            "comparable": objective.is_comparable(comparison, summary, unit),
        }


def _interval(values: Iterable[float | None]) -> tuple[float, float, float]:
    return mean_interval([value for value in values if value is not None])


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def _typical_crossing(summary: ProtocolSummary) -> float:
    """The median cost of first meeting the target, in hindsight, if every trial did."""
    return float(np.median([_or_nan(result.to_target) for result in summary.results]))


def is_numeric(column: pd.Series) -> bool:
    return column.dtype.kind in "if"


def panels(
    summary: pd.DataFrame, varied: list[str], key: str
) -> Iterator[tuple[str, pd.DataFrame]]:
    """The summary's rows along one key, for each setting of the others, with that in words."""
    others = [other for other in varied if other != key]
    for values, rows in summary.groupby(others, sort=False) if others else [((), summary)]:
        ordered = rows.sort_values(key, kind="stable") if is_numeric(rows[key]) else rows
        yield describe(dict(zip(others, values, strict=True))), ordered


def describe(point: dict[str, Any]) -> str:
    return ", ".join(f"{key} = {shown(value)}" for key, value in point.items())


def shown(value: Any) -> str:
    """A setting's value as text."""
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return f"{value:,}"
    return f"{value:g}" if isinstance(value, float) else str(value)


def fit_slope(x: Any, y: Any) -> tuple[float, float, float]:
    """The least-squares slope of ln y on ln x, with a 95% interval from three points or more."""
    from scipy.stats import linregress

    points = np.array([x, y], np.float64)
    logarithms = np.log(points[:, (points > 0).all(axis=0)])
    if len(np.unique(logarithms[0])) < 2:
        return math.nan, math.nan, math.nan
    line = linregress(*logarithms)
    slope = float(line.slope)
    return slope, *t_interval(slope, float(line.stderr), logarithms.shape[1] - 2)


def _numeric_panels(summary: pd.DataFrame, varied: list[str]) -> Iterator[tuple[str, str, Any]]:
    for key in (key for key in varied if is_numeric(summary[key])):
        yield from ((key, at, rows) for at, rows in panels(summary, varied, key))


def slopes(summary: pd.DataFrame, varied: list[str]) -> pd.DataFrame:
    rows = [
        (key, at, name, *fit_slope(own[key], own["cost"]), fit_slope(own[key], own["predicted"])[0])
        for key, at, panel in _numeric_panels(summary, varied)
        for name, own in panel[panel["cut_short"] < panel["trials"]].groupby("protocol", sort=False)
    ]
    table = pd.DataFrame(rows, columns=["key", "at", "protocol", "slope", "low", "high", "theory"])
    return table.dropna(subset="slope", ignore_index=True)


def crossings(summary: pd.DataFrame, varied: list[str]) -> pd.DataFrame:
    """Points at which a protocol plainly fails (ε, δ) are left out: cheap failure is no win."""
    rows = []
    for key, at, panel in _numeric_panels(summary, varied):
        fair = panel[panel["comparable"] & (panel["meets_delta"] != "no") & (panel["cost"] > 0)]
        costs = fair.pivot(index=key, columns="protocol", values="cost")
        for one, other in combinations(fair["protocol"].unique(), 2):
            gaps = np.log(costs[one] / costs[other]).dropna()
            for (x0, gap0), (x1, gap1) in pairwise(gaps[gaps != 0].items()):
                if gap0 * gap1 < 0:
                    part = gap0 / (gap0 - gap1)
                    value = x0 * (x1 / x0) ** part if x0 > 0 else x0 + (x1 - x0) * part
                    rows.append((key, at, value, *((one, other) if gap0 < 0 else (other, one))))
    return pd.DataFrame(rows, columns=["key", "at", "value", "cheaper_below", "cheaper_above"])
