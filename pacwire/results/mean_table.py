"""A table for a paper: each protocol's score and costs, as mean ± standard deviation."""

import math
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, stdev
from typing import NamedTuple

from pacwire.learning.metrics import METRICS
from pacwire.results.curves import cost_to_reach
from pacwire.results.header import Results
from pacwire.results.result import Result, mean_error_of
from pacwire.results.summary import ProtocolSummary, summarise
from pacwire.results.units import CURVE_UNITS, DOWNLINK, UPLINK, cost_among, cost_of, unit_title

SIGNIFICANT_DIGITS = 3
REFERENCE = "pooled model"
_BIT_MULTIPLES = {"Gbit": 10**9, "Mbit": 10**6, "kbit": 10**3}


class ScoreColumn(NamedTuple):
    title: str
    value_of: Callable[[Result], float | None]
    scale: float
    decimals: int


def mean_tables(runs: Sequence[Results], unit: str | None) -> list[list[dict[str, str]]]:
    """For each run, a row for each protocol. Bits have the same multiple throughout.

    If the trials have a target, the last column is the cost of first meeting it, in `unit`.
    """
    uplinks = [result.uplink_bits or 0 for run in runs for result in run.results]
    multiples = (each for each in _BIT_MULTIPLES.items() if max(uplinks) >= each[1])
    bits = next(multiples, ("bits", 1))
    return [_rows(run, unit or run.baseline["unit"], *bits) for run in runs]


def _rows(run: Results, unit: str, bits: str, multiple: int) -> list[dict[str, str]]:
    summaries = summarise(run, with_rivals=True)
    score = _score_column(run)
    units = [run.baseline["unit"]] if run.baseline["unit"] != "link_bits" else []
    units += [UPLINK, DOWNLINK, "link_bits", "rounds", unit]
    has_target = unit in CURVE_UNITS and any(r.curve and r.target is not None for r in run.results)
    is_any_short = any(len(each.averaged) < each.trials for each in summaries)

    def title(unit: str, suffix: str = "") -> str:
        words = unit_title(unit)
        return (
            f"{words.replace(' bits', '')}{suffix} ({bits})" if "bits" in unit else words + suffix
        )

    def cell(unit: str, costs: Iterable[float | None]) -> str:
        return mean_and_deviation(costs, 1 / multiple if "bits" in unit else 1)

    rows = []
    for summary in summaries:
        scores = map(score.value_of, summary.averaged)
        row = {"protocol": summary.protocol}
        row[score.title] = mean_and_deviation(scores, score.scale, score.decimals)
        for each in units:
            row[title(each)] = cell(each, (cost_of(result, each) for result in summary.averaged))
        if has_target:
            costs = [_cost_to_target(result, unit) for result in summary.results]
            row[title(unit, " to target")] = cell(unit, costs) + _if_only_some(costs)
        if is_any_short:
            row["trials"] = _finished(summary)
        rows.append(row)
    if references := {
        r.seed: r.reference_score for r in run.results if r.reference_score is not None
    }:
        pooled = mean_and_deviation(references.values(), score.scale, score.decimals)
        name = REFERENCE if run.baseline["unit"] != "labels" else "every true label"
        rows.append(dict.fromkeys(rows[0], "–") | {"protocol": name, score.title: pooled})
    return rows


def mean_and_deviation(
    values: Iterable[float | None], scale: float = 1, decimals: int | None = None
) -> str:
    """The standard deviation is the sample's, so one value has none.

    >>> mean_and_deviation([1.0, 2.0, 4.0]), mean_and_deviation([0.125, None], 100, 1)
    ('2.33 ± 1.53', '12.5')
    """
    known = [scale * value for value in values if value is not None]
    if not known:
        return "–"
    mean = fmean(known)
    if decimals is None:
        is_whole = scale == 1 and len(set(known)) == 1 and mean % 1 == 0
        digits = math.floor(math.log10(mean)) + 1 if mean and not is_whole else SIGNIFICANT_DIGITS
        decimals = max(SIGNIFICANT_DIGITS - digits, 0)
    spread = f" ± {stdev(known):,.{decimals}f}" if len(known) > 1 else ""
    return f"{mean:,.{decimals}f}{spread}"


def _score_column(run: Results) -> ScoreColumn:
    if name := next((result.metric for result in run.results if result.metric), None):
        metric = METRICS[name]
        if metric.is_percentage:
            return ScoreColumn(f"{metric.title} (%)", lambda result: result.score, 100, 1)
        return ScoreColumn(metric.title, lambda result: result.score, 1, 3)
    if any(result.accuracy is not None for result in run.results):
        return ScoreColumn("accuracy (%)", lambda result: result.accuracy, 100, 1)
    return ScoreColumn("mean error", mean_error_of, 1, 4)


def _cost_to_target(result: Result, unit: str) -> float | None:
    curve = [{"score": point["score"], unit: cost_among(point, unit)} for point in result.curve]
    known = [point for point in curve if point[unit] is not None]
    return cost_to_reach(known, result.target, unit, METRICS[result.metric or "error"])


def _if_only_some(costs: Sequence[float | None]) -> str:
    """A mean over only the trials that got there would otherwise flatter the protocol."""
    met = sum(cost is not None for cost in costs)
    return f" ({met} of {len(costs)})" if 0 < met < len(costs) else ""


def _finished(summary: ProtocolSummary) -> str:
    return f"{len(summary.averaged)} of {summary.trials}"
