"""A sweep in a few plain sentences: who won, where, and by how much."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

import pandas as pd

from pacwire.errors import count_of
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.objectives.pac import BASELINES, PacObjective, other_aims
from pacwire.results.units import unit_title
from pacwire.studies.grid import Sweep
from pacwire.studies.statistics import describe, panels, shown

MOST_PANELS = 6


def opening(sweep: Sweep, unit: str | None = None) -> list[str]:
    """The conclusion, in the three sentences that open a report."""
    first = sweep.comparisons[0]
    objective = objective_of(first)
    if not sweep.varied:
        return objective.opening(first, unit)
    if isinstance(objective, PacObjective):
        at, panel = next(panels(sweep.summary(unit), sweep.varied, sweep.varied[0]))
        conclusion = _with_setting(at, next(_winners(panel, sweep.varied[0])))
    elif first.advice is not None:
        conclusion = _advice_by_setting(sweep)
    else:
        conclusion = _with_setting(describe(sweep.settings[0]), objective.opening(first)[0])
    protocols = {result.protocol for each in sweep.comparisons for result in each.results}
    trials = sum(len(each.results) for each in sweep.comparisons)
    return [
        conclusion,
        f"This report compares {count_of(len(protocols), 'protocol')} at "
        f"{count_of(len(sweep.comparisons), 'setting')} of {' and '.join(sweep.varied)}, in "
        f"{count_of(trials, 'trial')}.",
        "The findings below cover each setting, and say where a protocol missed its target.",
    ]


def findings(sweep: Sweep, unit: str | None = None) -> list[str]:
    """Everything that the results show, in sentences."""
    objective = objective_of(sweep.comparisons[0])
    if not sweep.varied:
        sentences = objective.verdicts(sweep.comparisons[0], unit)
    elif isinstance(objective, PacObjective):
        sentences = [*_along_the_first_key(sweep, unit), *other_aims(sweep.comparisons[0])]
    else:
        sentences = list(_at_each_setting(sweep))
    failed = [r for each in sweep.comparisons for r in each.results if r.status == "failed"]
    if failed:
        sentences.append(
            f"{count_of(len(failed), 'trial')} failed. The first: {failed[0].notes[0]}"
        )
    return sentences


def _advice_by_setting(sweep: Sweep) -> str:
    settings_by_choice: dict[str, list[str]] = {}
    for setting, comparison in zip(sweep.settings, sweep.comparisons, strict=True):
        choice = (comparison.advice or {}).get("protocol") or "no protocol"
        settings_by_choice.setdefault(choice, []).append(describe(setting))
    if len(settings_by_choice) == 1:
        return f"At every setting, {next(iter(settings_by_choice))} is advised."
    parts = (
        f"{choice} at {settings[0]}" + (f" and {len(settings) - 1:,} more" if settings[1:] else "")
        for choice, settings in settings_by_choice.items()
    )
    return f"The advice depends on the setting: {'; '.join(parts)}."


def _at_each_setting(sweep: Sweep) -> Iterator[str]:
    for setting, comparison in zip(sweep.settings[:MOST_PANELS], sweep.comparisons, strict=False):
        reason = (comparison.advice or {}).get("reason")
        text = reason or " ".join(objective_of(comparison).verdicts(comparison))
        yield f"At {describe(setting)}: {text}"
    if (more := len(sweep.comparisons) - MOST_PANELS) > 0:
        yield f"The tables have {count_of(more, 'more setting')}."


def _along_the_first_key(sweep: Sweep, unit: str | None) -> Iterator[str]:
    key = sweep.varied[0]
    parts = list(panels(sweep.summary(unit), sweep.varied, key))
    for at, panel in parts[:MOST_PANELS]:
        sentences = [*_winners(panel, key), *_losers(panel, key)]
        yield from [_with_setting(at, " ".join(sentences))] if at else sentences
    if (more := len(parts) - MOST_PANELS) > 0:
        yield f"The tables have {count_of(more, 'more setting')}."
    for row in sweep.crossings(unit).head(MOST_PANELS).itertuples():
        yield (
            f"{row.cheaper_below} is cheaper than {row.cheaper_above} below {row.key} ≈ "
            f"{row.value:.3g}, and costs more above it{row.at and f' ({row.at})'}."
        )


def _winners(panel: pd.DataFrame, key: str) -> Iterator[str]:
    """The cheapest protocol that missed ε no more often than δ allows, along the key."""
    fair = _met_delta(panel[panel["comparable"]])
    unit = unit_title(panel["unit"].iloc[0])
    rankings = {x: fair[fair[key] == x].sort_values("cost", kind="stable") for x in panel[key]}
    for name, run in groupby(rankings, lambda x: next(iter(rankings[x]["protocol"]), None)):
        where = _where(key, values := list(run))
        contested = [rankings[x] for x in values if len(rankings[x]) > 1]
        if name is None:
            yield f"No protocol can be ranked {where}: {_why_unranked(panel, unit)}."
        elif not contested:
            costs = [rankings[x]["cost"].iloc[0] for x in values]
            only = " No other protocol could be ranked." if panel["protocol"].nunique() > 1 else ""
            yield f"{name} took {_span(costs, ',.0f')} {unit} {where}.{only}"
        elif all(each["cost"].iloc[0] > 0 for each in contested):
            ratios = [each["cost"].iloc[1] / each["cost"].iloc[0] for each in contested]
            rivals = " or ".join(dict.fromkeys(each["protocol"].iloc[1] for each in contested))
            yield (
                f"{name} won {where}: {rivals} took {_span(ratios, ',.2f')} times as many "
                f"{unit}{_doubt(contested)}."
            )
        else:
            yield f"{name} won {where}, with no {unit}."


def _why_unranked(panel: pd.DataFrame, unit: str) -> str:
    if panel["cost"].isna().all():
        return f"these results have no {unit}"
    or_gold = ", or took golden queries" if panel["golden_queries"].any() else ""
    return f"each missed ε more often than δ allows{or_gold}"


def _doubt(rankings: list[pd.DataFrame]) -> str:
    if any(each["cost_high"].iloc[:2].isna().any() for each in rankings):
        return ", though fewer than three trials give no interval"
    if any(each["cost_high"].iloc[0] >= each["cost_low"].iloc[1] for each in rankings):
        return ", though some of their intervals overlap"
    return ""


def _losers(panel: pd.DataFrame, key: str) -> Iterator[str]:
    fair = _met_delta(panel)
    baseline = fair[fair["protocol"].isin(BASELINES)].groupby(key)["cost"].min()
    for name, own in panel.groupby("protocol", sort=False):
        if len(missed := own.drop(fair.index, errors="ignore")):
            counts = f"{missed['failures'].sum():,} of {count_of(missed['trials'].sum(), 'trial')}"
            yield f"{name} missed ε in {counts} at {key} = {_listed(missed[key])}."
        if len(golden := own[(own["golden_queries"] > 0) & ~own["comparable"]]):
            yield f"{name} took golden queries at {key} = {_listed(golden[key])}, so is not ranked."
        if name not in BASELINES and len(costlier := own[own["cost"] > own[key].map(baseline)]):
            yield f"{name} lost to the best baseline at {key} = {_listed(costlier[key])}."


def _met_delta(panel: pd.DataFrame) -> pd.DataFrame:
    return panel[panel["failures"] <= panel["allowed"] * panel["trials"] + 1e-9]


def _with_setting(at: str, sentence: str) -> str:
    return f"With {at}: {sentence}" if at else sentence


def _where(key: str, values: list[Any]) -> str:
    if len(values) > 2 and isinstance(values[0], int | float):
        return f"from {key} = {shown(values[0])} to {shown(values[-1])}"
    return f"at {key} = {_listed(values)}"


def _listed(values: Any) -> str:
    return ", ".join(map(shown, values))


def _span(values: list[float], style: str) -> str:
    return " to ".join(dict.fromkeys(format(end(values), style) for end in (min, max)))
