"""Estimates with intervals, fitted slopes, and crossings."""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, pairwise
from typing import Any

import numpy as np
import pandas as pd

from pacwire.results.comparison import Comparison
from pacwire.results.intervals import mean_interval, student
from pacwire.results.result import COMPLETE, Result, counted, mean_error_of
from pacwire.results.standings import Standing


def failure_interval(failures: int, trials: int) -> tuple[float, float]:
    """Clopper and Pearson's 95% interval."""
    from scipy.stats import binomtest

    low, high = binomtest(int(failures), int(trials)).proportion_ci()
    return float(low), float(high)


def estimates(comparison: Comparison, unit: str) -> Iterator[dict[str, Any]]:
    """A row for each protocol. A trial cut short counts as a failure, and not in the cost."""
    delta = comparison.scenario["delta"]
    for name in dict.fromkeys(result.protocol for result in comparison.results):
        results = comparison.of(name)
        averaged = counted(results)
        costs = [getattr(result.cost, unit) for result in averaged]
        cost, low, high = mean_interval(costs)
        errors = [error for error in map(mean_error_of, averaged) if error is not None]
        error, error_low, error_high = mean_interval(errors)
        failures = sum(not result.success for result in results)
        rarest, commonest = failure_interval(failures, len(results))
        met = "yes" if commonest <= delta else "no" if rarest > delta else "unsure"
        yield {
            "protocol": name,
            "trials": len(results),
            "unit": unit,
            "cost": cost,
            "cost_low": max(low, 0),
            "cost_high": high,
            "predicted": (results[0].predicted or {}).get(unit, math.nan),
            "failures": failures,
            "failure_low": rarest,
            "failure_high": commonest,
            "allowed": delta,
            "meets_delta": "" if results[0].aim in ("labels", "excess") else met,
            "accuracy": _mean(result.accuracy for result in averaged),
            "cut_short": sum(result.status not in COMPLETE for result in results),
            "golden_queries": _mean(result.cost.golden_queries for result in averaged),
            "mean_error": error,
            "mean_error_low": max(error_low, 0),
            "mean_error_high": error_high,
            "uplink_bits": _mean(result.uplink_bits for result in averaged),
            "downlink_bits": _mean(result.downlink_bits for result in averaged),
            "to_target": _to_target(name, results, comparison),
        }


def _mean(values: Iterable[float | None]) -> float:
    return mean_interval([value for value in values if value is not None])[0]


def _to_target(name: str, results: list[Result], comparison: Comparison) -> float:
    if results[0].aim != "excess":
        return math.nan
    cost = Standing(name, results, comparison.baseline["unit"]).to_target
    return math.nan if cost is None else cost


def is_comparable(rows: pd.DataFrame) -> pd.Series:
    """Whether each row's cost is all that it took: some trial finished, with no golden query."""
    free_of_gold = (rows["golden_queries"] == 0) | (rows["unit"] == "golden_queries")
    given_to_all = rows["meets_delta"] == ""  # a recorded crowd's gold
    return (rows["cut_short"] < rows["trials"]) & (free_of_gold | given_to_all)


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
    return f"{value:g}" if isinstance(value, float) else str(value)


def fit_slope(x: Any, y: Any) -> tuple[float, float, float]:
    """The least-squares slope of ln y on ln x, with a 95% interval from three points or more."""
    from scipy.stats import linregress

    points = np.array([x, y], np.float64)
    logarithms = np.log(points[:, (points > 0).all(axis=0)])
    if len(np.unique(logarithms[0])) < 2:
        return math.nan, math.nan, math.nan
    line = linregress(*logarithms)
    reach = student(logarithms.shape[1] - 2) * float(line.stderr)
    return float(line.slope), float(line.slope) - reach, float(line.slope) + reach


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
        missed_a_reference = (panel["meets_delta"] == "") & (panel["failures"] > 0)
        fair = panel[
            (panel["meets_delta"] != "no")
            & ~missed_a_reference
            & (panel["cost"] > 0)
            & is_comparable(panel)
        ]
        costs = fair.pivot(index=key, columns="protocol", values="cost")
        for one, other in combinations(fair["protocol"].unique(), 2):
            gaps = np.log(costs[one] / costs[other]).dropna()
            for (x0, gap0), (x1, gap1) in pairwise(gaps[gaps != 0].items()):
                if gap0 * gap1 < 0:
                    part = gap0 / (gap0 - gap1)
                    value = x0 * (x1 / x0) ** part if x0 > 0 else x0 + (x1 - x0) * part
                    rows.append((key, at, value, *((one, other) if gap0 < 0 else (other, one))))
    return pd.DataFrame(rows, columns=["key", "at", "value", "cheaper_below", "cheaper_above"])
