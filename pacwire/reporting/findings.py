"""A sweep in a few plain sentences: who won, where, and by how much."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pandas as pd

from pacwire.results.summary import BASELINES, aims, verdicts
from pacwire.studies.grid import Sweep
from pacwire.studies.statistics import describe, is_comparable, panels, shown

MOST_PANELS = 6


def findings(sweep: Sweep, unit: str | None = None) -> list[str]:
    failed = [r for each in sweep.comparisons for r in each.results if r.status == "failed"]
    crashes = [f"{len(failed):,} trial(s) failed. The first: {r.notes[0]}" for r in failed[:1]]
    if not sweep.varied:
        return verdicts(sweep.comparisons[0], unit) + crashes
    if sweep.comparisons[0].results[0].aim in ("labels", "excess"):
        points = list(zip(sweep.settings, sweep.comparisons, strict=True))[:MOST_PANELS]
        return [f"At {describe(p)}: {' '.join(verdicts(c))}" for p, c in points] + crashes
    summary = sweep.summary(unit)
    key = sweep.varied[0]
    sentences = []
    for at, panel in (parts := list(panels(summary, sweep.varied, key)))[:MOST_PANELS]:
        own = [*_winners(panel, key), *_losers(panel, key)]
        sentences += [f"With {at}: {' '.join(own)}"] if at else own
    if len(parts) > MOST_PANELS:
        sentences.append(f"The tables have {len(parts) - MOST_PANELS} more settings.")
    for row in sweep.crossings(unit).head(MOST_PANELS).itertuples():
        sentences.append(
            f"{row.cheaper_below} is cheaper than {row.cheaper_above} below {row.key} ≈ "
            f"{row.value:.3g}, and dearer above it{row.at and f' ({row.at})'}."
        )
    return sentences + aims(sweep.comparisons[0]) + crashes


def _winners(panel: pd.DataFrame, key: str) -> Iterator[str]:
    """The cheapest protocol that missed ε no more often than δ allows, along the key."""
    fair = _kept_promise(panel[is_comparable(panel)])
    unit = str(panel["unit"].iloc[0]).replace("_", " ")
    rankings = {x: fair[fair[key] == x].sort_values("cost", kind="stable") for x in panel[key]}
    for name, run in groupby(rankings, lambda x: next(iter(rankings[x]["protocol"]), None)):
        where = _where(key, values := list(run))
        ranked = [rankings[x] for x in values if len(rankings[x]) > 1]
        if name is None:
            unless = ", or took golden queries," if panel["golden_queries"].any() else ""
            yield f"Every protocol missed ε more often than δ allows{unless} {where}."
        elif not ranked:
            costs = [rankings[x]["cost"].iloc[0] for x in values]
            only = " No other protocol could be ranked." if panel["protocol"].nunique() > 1 else ""
            yield f"{name} took {_span(costs, ',.0f')} {unit} {where}.{only}"
        elif all(each["cost"].iloc[0] > 0 for each in ranked):
            times = _span([each["cost"].iloc[1] / each["cost"].iloc[0] for each in ranked], ",.2f")
            rivals = " or ".join(dict.fromkeys(each["protocol"].iloc[1] for each in ranked))
            close = any(each["cost_high"].iloc[0] >= each["cost_low"].iloc[1] for each in ranked)
            doubt = " Some of their intervals overlap, so the lead is not certain." if close else ""
            yield f"{name} won {where}: {rivals} took {times} times its {unit}.{doubt}"
        else:
            yield f"{name} won {where}, with no {unit}."


def _losers(panel: pd.DataFrame, key: str) -> Iterator[str]:
    fair = _kept_promise(panel)
    baseline = fair[fair["protocol"].isin(BASELINES)].groupby(key)["cost"].min()
    for name, own in panel.groupby("protocol", sort=False):
        if len(missed := own.drop(fair.index, errors="ignore")):
            counts = f"{missed['failures'].sum():,} of {missed['trials'].sum():,} trials"
            yield f"{name} missed ε in {counts} at {key} = {_listed(missed[key])}."
        if len(golden := own[(own["golden_queries"] > 0) & ~is_comparable(own)]):
            yield f"{name} took golden queries at {key} = {_listed(golden[key])}, so is not ranked."
        if name not in BASELINES and len(dearer := own[own["cost"] > own[key].map(baseline)]):
            yield f"{name} lost to the best baseline at {key} = {_listed(dearer[key])}."


def _kept_promise(panel: pd.DataFrame) -> pd.DataFrame:
    return panel[panel["failures"] <= panel["allowed"] * panel["trials"] + 1e-9]


def _where(key: str, values: list[Any]) -> str:
    if len(values) > 2 and isinstance(values[0], int | float):
        return f"from {key} = {shown(values[0])} to {shown(values[-1])}"
    return f"at {key} = {_listed(values)}"


def _listed(values: Any) -> str:
    return ", ".join(map(shown, values))


def _span(values: list[float], style: str) -> str:
    return " to ".join(dict.fromkeys(format(end(values), style) for end in (min, max)))
