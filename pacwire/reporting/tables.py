"""A sweep's tables as text, for the terminal and the page."""

import pandas as pd

from pacwire.results.standing_table import standing_table
from pacwire.studies.grid import Sweep
from pacwire.studies.statistics import shown


def _number(values: pd.Series, style: str) -> pd.Series:
    return values.map(lambda value: "–" if pd.isna(value) else format(value, style)).astype("str")


def _interval(low: pd.Series, high: pd.Series, style: str) -> pd.Series:
    return (_number(low, style) + " to " + _number(high, style)).where(low.notna(), "–")


def has_curves(sweep: Sweep) -> bool:
    return sweep.comparisons[0].results[0].aim == "excess"


def error_table(sweep: Sweep) -> pd.DataFrame:
    rows = sweep.summary()
    table = rows[[*sweep.varied, "protocol"]].map(shown)
    table["mean error"] = _number(rows["mean_error"], ".4f")
    table["95% interval"] = _interval(rows["mean_error_low"], rows["mean_error_high"], ".4f")
    table["uplink bits"] = _number(rows["uplink_bits"], ",.0f")
    table["downlink bits"] = _number(rows["downlink_bits"], ",.0f")
    return table


def cost_table(sweep: Sweep, unit: str | None = None) -> pd.DataFrame:
    if unit is None and has_curves(sweep):
        points = zip(sweep.settings, sweep.comparisons, strict=True)
        return pd.DataFrame(
            {key: shown(value) for key, value in point.items()} | row
            for point, comparison in points
            for row in standing_table(comparison)
        )
    rows = sweep.summary(unit)
    table = rows[[*sweep.varied, "protocol"]].map(shown)
    table[" or ".join(rows["unit"].unique()).replace("_", " ")] = _number(rows["cost"], ",.0f")
    table["95% interval"] = _interval(rows["cost_low"], rows["cost_high"], ",.0f")
    if has_curves(sweep):
        return table.assign(error=_number(rows["mean_error"], ".1%"))
    if (rows["meets_delta"] == "").all():
        return table.assign(accuracy=_number(rows["accuracy"], ".2%"))
    table["theory"] = _number(rows["predicted"], ",.0f")
    table["missed ε"] = rows["failures"].astype("str") + "/" + rows["trials"].astype("str")
    table["failure rate"] = _interval(rows["failure_low"], rows["failure_high"], ".3f")
    table["within δ"] = rows["meets_delta"]
    return table


def slope_table(sweep: Sweep, unit: str | None = None) -> pd.DataFrame:
    rows = sweep.slopes(unit).head(0 if has_curves(sweep) else None)  # no theory gives their cost
    against = [
        f"{key} ({at})" if at else key for key, at in zip(rows["key"], rows["at"], strict=True)
    ]
    columns = {"against": against, "protocol": rows["protocol"]}
    columns["log-log slope"] = _number(rows["slope"], ".2f")
    columns["95% interval"] = _interval(rows["low"], rows["high"], ".2f")
    return pd.DataFrame(columns | {"theory": _number(rows["theory"], ".2f")})
