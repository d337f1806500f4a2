"""A sweep's figures. `order` lists the protocols, so that each keeps its colour throughout."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd

from pacwire.files.figures import COLOURS, drawable, legend, log_scale, look, new_axes, short
from pacwire.results.comparison import Comparison
from pacwire.results.result import Result, completed
from pacwire.results.units import CURVE_UNITS, UPLINK, cost_among, unit_title
from pacwire.studies.axes import NOISE_FACTOR, PLAYERS, axis_of
from pacwire.studies.statistics import fit_slope, is_numeric, shown
from pacwire.studies.theory import THEOREM_KEYS, explain_symbols

MOST_NAMES = 24  # players named on an axis
MOST_TICKS = 9  # measured values that each get a tick
LEGEND_WIDTH = 115  # characters
LEGEND_LINE_HEIGHT = 0.17  # inches
LOG_AXIS_RATIO = 4  # values that span this ratio are plotted on a logarithmic axis
_TITLES = {"epsilon": "ε", "delta": "δ", PLAYERS: "k, the number of players"}


def words(name: str) -> str:
    """A key or a unit, as the title of an axis."""
    return _TITLES.get(name, drawable(name if "." in name else unit_title(name)))


def costs(rows: pd.DataFrame, key: str, order: list[str]) -> Any:
    """Each protocol's measured cost along one key, with the theorem's bound and our forecast."""
    axis = axis_of(rows, key)
    is_line = is_numeric(rows[axis])
    rows = rows.sort_values(axis, kind="stable") if is_line else rows
    axes = new_axes(words(axis), words(rows["unit"].iloc[0]))
    theories: dict[str, Any] = {}
    for name, own in rows.groupby("protocol", sort=False):
        x = _positions(rows, own, axis, order)
        style = look(order.index(name))
        reach = own[["cost_low", "cost_high"]].sub(own["cost"], axis=0).abs().fillna(0)
        label = None if key == "protocol" else short(name) + _slope_label(own, axis)
        line = "-" if is_line else ""
        axes.errorbar(x, own["cost"], reach.to_numpy().T, ls=line, capsize=3, label=label, **style)
        if is_line and key in THEOREM_KEYS:
            theories |= _plot_theorem(axes, x, own, style["color"])
        theories |= _plot_forecast(axes, x, own, style["color"], order.index(name), is_line)
    if (rows["cost"].dropna() > 0).all() and rows["cost"].notna().any():
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], rows[["cost", "predicted"]].min().min() / 4))
        log_scale(axes, "y")
    else:
        axes.yaxis.set_major_formatter("{x:,.10g}")
    _finish(axes, rows, axis)
    _explain_theories(axes.figure, theories, " ".join(rows["forecast_formula"]))
    return axes.figure


def _slope_label(own: pd.DataFrame, axis: str) -> str:
    finished = own[own["cut_short"] < own["trials"]]
    slope = fit_slope(finished[axis], finished["cost"])[0] if is_numeric(own[axis]) else np.nan
    return "" if np.isnan(slope) else f" (slope {slope:z.2f})"


def _plot_theorem(axes: Any, x: Any, own: pd.DataFrame, colour: str) -> dict[str, Any]:
    """A theorem has no constant, so its curve is scaled to meet the first measurement."""
    first = own.iloc[0]
    if not (first["theorem"] > 0 and first["cost"] > 0):
        return {}
    [line] = axes.plot(x, own["theorem"] * first["cost"] / first["theorem"], ":", color=colour)
    label = f"the theorem, scaled to the first point: {first['theorem_formula']}"
    return {f"{short(first['protocol'])}, {label}": line}


def _plot_forecast(
    axes: Any, x: Any, own: pd.DataFrame, colour: str, place: int, is_line: bool
) -> dict[str, Any]:
    if not (own["predicted"] > 0).any():
        return {}
    dashes = 3 * place, (4, 4)  # out of step, so that equal forecasts both show
    style = {"ls": dashes, "lw": 1} if is_line else {"ls": "", "marker": "_", "ms": 18}
    [line] = axes.plot(x, own["predicted"], color=colour, **style)
    formulas = " or ".join(filter(None, own["forecast_formula"].unique()))
    label = f"our forecast: {formulas}" if formulas else "the forecast that it declares"
    return {f"{short(own['protocol'].iloc[0])}, {label}": line}


def _explain_theories(figure: Any, theories: dict[str, Any], formulas: str) -> None:
    """Add a second legend below the axes, with a line for each theory curve."""
    if not theories:
        return
    labels = [textwrap.fill(label, LEGEND_WIDTH) for label in theories]
    symbols = textwrap.fill(explain_symbols(formulas), LEGEND_WIDTH)
    lines = "\n".join([*labels, symbols]).count("\n") + 1
    figure.set_figheight(figure.get_figheight() + LEGEND_LINE_HEIGHT * lines)
    small = {"fontsize": "x-small", "title_fontsize": "x-small", "alignment": "left"}
    figure.legend(theories.values(), labels, title=symbols, loc="outside lower left", **small)


def failures(rows: pd.DataFrame, key: str, order: list[str]) -> Any:
    """Each protocol's failure rate along one key, with its interval, beside δ."""
    axis = axis_of(rows, key)
    axes = new_axes(words(axis), "share of trials that missed ε")
    for name, own in rows.groupby("protocol", sort=False):
        rate = own["failures"] / own["trials"]
        reach = np.clip([rate - own["failure_low"], own["failure_high"] - rate], 0, None)
        x = _positions(rows, own, axis, order, staggered=True)
        label = None if key == "protocol" else short(name)
        axes.errorbar(x, rate, reach, ls="", capsize=3, label=label, **look(order.index(name)))
    deltas = rows.drop_duplicates(key)
    if deltas["allowed"].nunique() == 1:
        axes.axhline(deltas["allowed"].iloc[0], color="grey", ls="--", label="δ")
    else:
        x = _positions(rows, deltas, axis, [])
        axes.plot(x, deltas["allowed"], "--", color="grey", label="δ")
    _finish(axes, rows, axis)
    return axes.figure


def accuracy(rows: pd.DataFrame, order: list[str]) -> Any:
    """For a recorded crowd, the labels' accuracy against the number bought."""
    axes = new_axes("labels bought", "accuracy of the labels (%)")
    for name, own in rows.sort_values("labels").groupby("protocol", sort=False):
        axes.plot(
            own["labels"], 100 * own["accuracy"], label=short(name), **look(order.index(name))
        )
    axes.set_xlim(left=0)
    legend(axes)
    return axes.figure


def checkpoints(curves: pd.DataFrame, order: list[str], unit: str = "total_bits") -> Any:
    """Each trial's error at its checkpoints, against the bits sent so far."""
    is_counted = unit in CURVE_UNITS and curves["link_bits"].notna().all()
    unit = unit if is_counted else "total_bits"
    curves = curves.assign(**{unit: [cost_among(row, unit) for _, row in curves.iterrows()]})
    axes = new_axes(words(unit), "error")
    for name, own in curves.groupby("protocol", sort=False):
        for place, (_, trial) in enumerate(own.groupby("seed")):
            label = None if place else short(name)
            axes.plot(trial[unit], trial["error"], label=label, ms=3, **look(order.index(name)))
    if (curves[unit] > 0).all() and unit != "rounds":
        log_scale(axes, "x")
    legend(axes)
    return axes.figure


def phases(comparison: Comparison, unit: str) -> Any:
    """Each protocol's mean cost, as a bar that is divided into its phases."""
    names = comparison.scenario["protocols"]
    means = pd.DataFrame(
        pd.DataFrame(_by_phase(result, unit) for result in completed(comparison.of(name)))
        .fillna(0)
        .mean()
        for name in names
    ).fillna(0)
    axes = new_axes(words(unit), "", 1.8 + 0.4 * len(names))
    left = np.zeros(len(names))
    for place, (phase, cost) in enumerate(means.loc[:, means.any()].items()):
        style = {"color": COLOURS[place % len(COLOURS)], "hatch": "/" * (place // len(COLOURS))}
        axes.barh(range(len(names)), cost, left=left, label=short(str(phase)), **style)
        left = left + cost.to_numpy()
    axes.set_yticks(range(len(names)), map(short, names))
    axes.invert_yaxis()
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.locator_params(axis="x", nbins=5)
    legend(axes)
    return axes.figure


def _by_phase(result: Result, unit: str) -> dict[str, float]:
    """Results in formats 1 and 2 do not tell a phase's directions apart."""
    sent = result.uplink_by_phase
    return {
        phase: cost_among(
            vars(cost) | {UPLINK: sent.get(phase, 0) if sent is not None else None}, unit
        )
        or 0
        for phase, cost in result.phases.items()
    }


def _load_unit(result: Result) -> str:
    """Players with a table are compared by the rows that they send, since drawing one is free."""
    if not result.players:
        return "labels"
    return "examples_sent" if result.scoring == "held-out" else "examples_drawn"


def loads(result: Result) -> pd.Series:
    """The examples or labels that each player supplied, starting with the busiest."""
    unit = _load_unit(result)
    given = result.load or {player.name: getattr(player, unit) for player in result.players}
    return pd.Series(given, dtype="int64").sort_values(ascending=False, kind="stable")


def load_per_player(comparison: Comparison, order: list[str]) -> Any:
    """What each player supplied in each protocol's first trial."""
    firsts = {name: loads(comparison.of(name)[0]) for name in comparison.scenario["protocols"]}
    named = list(dict.fromkeys(name for load in firsts.values() for name in load.index))
    few = len(named) <= MOST_NAMES
    unit = _load_unit(max(comparison.results, key=lambda result: len(result.players)))
    axes = new_axes("player" if few else "players, busiest first", words(unit))
    for name, load in firsts.items():
        style = look(order.index(name)) | ({"ls": ""} if few else {"marker": ""})
        y = load.reindex(named) if few else load
        axes.plot(range(1, len(y) + 1), y, label=short(name), drawstyle="steps-mid", **style)
    if few:
        axes.set_xticks(range(1, len(named) + 1), map(short, named), rotation=45, ha="right")
    else:
        log_scale(axes, "x")
    if any(load.any() for load in firsts.values()):
        log_scale(axes, "y")
    legend(axes)
    return axes.figure


def _is_logarithmic(column: pd.Series) -> bool:
    if column.name in (PLAYERS, NOISE_FACTOR):
        return True
    return is_numeric(column) and 0 < LOG_AXIS_RATIO * column.min() <= column.max()


def _positions(
    rows: pd.DataFrame, own: pd.DataFrame, axis: str, order: list[str], staggered: bool = False
) -> Any:
    """Where one protocol's rows go on the x axis.

    Protocols are shifted a little, so that their bars do not hide each other. On a numeric axis
    that is done only if `staggered`.
    """
    name = own["protocol"].iloc[0]
    place = order.index(name) - (len(order) - 1) / 2 if order and axis != "protocol" else 0
    if not is_numeric(column := rows[axis]):
        return pd.Index(column.unique()).get_indexer(own[axis]) + 0.08 * place
    shift = 0.012 * place if staggered else 0  # as a share of the axis
    if _is_logarithmic(column):
        return own[axis] * (column.max() / column.min()) ** shift
    return own[axis] + (column.max() - column.min()) * shift


def _finish(axes: Any, rows: pd.DataFrame, axis: str) -> None:
    """Set the scale and the ticks of the x axis, and add the legend."""
    values = rows[axis].unique()
    if not is_numeric(rows[axis]):
        labels = [short(shown(value)) for value in values]
        axes.set_xticks(range(len(labels)), labels, rotation=20, ha="right")
        axes.set_xlim(-0.5, len(labels) - 0.5)
    elif _is_logarithmic(rows[axis]):
        log_scale(axes, "x")
        if axis in (PLAYERS, NOISE_FACTOR) and len(values) <= MOST_TICKS:
            axes.set_xticks(values, [f"{round(value, 2):,g}" for value in values])
            axes.set_xticks([], minor=True)
    legend(axes)
