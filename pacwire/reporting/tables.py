"""A sweep's tables as text, for the terminal and the page."""

from collections.abc import Callable

import pandas as pd

from pacwire.results.comparison import Comparison
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.objectives.pac import PacObjective
from pacwire.results.site_table import disclosure_table, site_table
from pacwire.results.units import unit_title
from pacwire.studies.grid import Sweep
from pacwire.studies.statistics import shown


def _number(values: pd.Series, style: str) -> pd.Series:
    return values.map(lambda value: "–" if pd.isna(value) else format(value, style)).astype("str")


def _interval(low: pd.Series, high: pd.Series, style: str) -> pd.Series:
    return (_number(low, style) + " to " + _number(high, style)).where(low.notna(), "–")


def error_table(sweep: Sweep) -> pd.DataFrame:
    """Each protocol's mean error, and its bits in each direction."""
    rows = sweep.summary()
    # The papers' errors are far below 1%, and stand beside an ε that is written as a decimal.
    style = ".4f" if isinstance(objective_of(sweep.comparisons[0]), PacObjective) else ".1%"
    table = rows[[*sweep.varied, "protocol"]].map(shown)
    table["mean error"] = _number(rows["mean_error"], style)
    table["95% interval"] = _interval(rows["mean_error_low"], rows["mean_error_high"], style)
    table["uplink bits"] = _number(rows["uplink_bits"], ",.0f")
    table["downlink bits"] = _number(rows["downlink_bits"], ",.0f")
    return table


def summary_table(sweep: Sweep) -> pd.DataFrame:
    """The table that the command prints, for each setting."""
    return _for_each_setting(sweep, lambda comparison: objective_of(comparison).table(comparison))


def sites_table(sweep: Sweep) -> pd.DataFrame:
    """Each real site's score on its own test rows, for each setting."""
    return _for_each_setting(sweep, site_table)


def disclosures_table(sweep: Sweep) -> pd.DataFrame:
    """What each site disclosed, and to whom, for each setting."""
    return _for_each_setting(sweep, disclosure_table)


def _for_each_setting(
    sweep: Sweep, rows_of: Callable[[Comparison], list[dict[str, str]]]
) -> pd.DataFrame:
    return pd.DataFrame(
        {key: shown(value) for key, value in setting.items()} | row
        for setting, comparison in zip(sweep.settings, sweep.comparisons, strict=True)
        for row in rows_of(comparison)
    ).fillna("–")


def cost_table(sweep: Sweep, unit: str | None = None) -> pd.DataFrame:
    """Each protocol's mean cost in `unit`, with an interval. On a table, the default says more."""
    objective = objective_of(sweep.comparisons[0])
    gives_advice = sweep.comparisons[0].advice is not None
    if unit is None and gives_advice:
        return summary_table(sweep)
    rows = sweep.summary(unit)
    table = rows[[*sweep.varied, "protocol"]].map(shown)
    table[" or ".join(map(unit_title, rows["unit"].unique()))] = _number(rows["cost"], ",.0f")
    table["95% interval"] = _interval(rows["cost_low"], rows["cost_high"], ",.0f")
    if gives_advice:
        return table.assign(error=_number(rows["mean_error"], ".1%"))
    if not objective.has_epsilon_and_delta:
        return table.assign(accuracy=_number(rows["accuracy"], ".1%"))
    table["forecast"] = _number(rows["predicted"], ",.0f")
    table["missed ε"] = _number(rows["failures"], ",") + " of " + _number(rows["trials"], ",")
    table["failure rate"] = _interval(rows["failure_low"], rows["failure_high"], ".1%")
    table["within δ"] = rows["meets_delta"]
    return table
