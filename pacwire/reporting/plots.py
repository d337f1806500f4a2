"""A sweep's figures. `order` lists the protocols, so that each keeps its colour throughout."""

from typing import Any

import numpy as np
import pandas as pd

from pacwire.files.figures import COLOURS, drawable, legend, log_scale, look, new_axes
from pacwire.results.comparison import Comparison
from pacwire.results.result import Result, counted
from pacwire.studies.statistics import is_numeric, shown

MOST_NAMES = 24
_SYMBOLS = {"epsilon": "ε", "delta": "δ"}


def words(name: str) -> str:
    return _SYMBOLS.get(name, drawable(name if "." in name else name.replace("_", " ")))


def short(name: str) -> str:
    return drawable(name if len(name) <= 28 else f"…{name[-27:]}")


def costs(rows: pd.DataFrame, key: str, order: list[str]) -> Any:
    axes = new_axes(words(key), words(rows["unit"].iloc[0]))
    joined = is_numeric(rows[key])
    for name, own in rows.groupby("protocol", sort=False):
        x = _places(rows, own, key, order)
        style = look(order.index(name))
        bars = (
            (own[["cost_low", "cost_high"]].sub(own["cost"], axis=0).abs().fillna(0)).to_numpy().T
        )
        label = short(name) if key != "protocol" else None
        axes.errorbar(
            x, own["cost"], bars, ls="-" if joined else "", capsize=3, label=label, **style
        )
        dashes = 3 * order.index(name), (3, 6)  # out of step, so that equal theories both show
        line = {"ls": dashes, "lw": 1} if joined else {"ls": "", "marker": "_", "ms": 18}
        axes.plot(x, own["predicted"], color=style["color"], **line)
    if rows["predicted"].notna().any():
        axes.plot([], [], "--" if joined else "-", color="grey", lw=1, label="theory")
    if not (rows["cost"] <= 0).any() and rows["cost"].notna().any():
        axes.set_yscale("log")
        axes.set_ylim(bottom=max(axes.get_ylim()[0], rows[["cost", "predicted"]].min().min() / 4))
        log_scale(axes, "y")
    else:
        axes.yaxis.set_major_formatter("{x:,.10g}")
    return _finish(axes, rows, key)


def failures(rows: pd.DataFrame, key: str, order: list[str]) -> Any:
    axes = new_axes(words(key), "share of trials that missed ε")
    for name, own in rows.groupby("protocol", sort=False):
        rate = own["failures"] / own["trials"]
        bars = np.clip([rate - own["failure_low"], own["failure_high"] - rate], 0, None)
        x = _places(rows, own, key, order, apart=True)
        label = short(name) if key != "protocol" else None
        axes.errorbar(x, rate, bars, ls="", capsize=3, label=label, **look(order.index(name)))
    allowed = rows.drop_duplicates(key)
    if allowed["allowed"].nunique() == 1:
        axes.axhline(allowed["allowed"].iloc[0], color="grey", ls="--", label="δ")
    else:
        axes.plot(
            _places(rows, allowed, key, []), allowed["allowed"], "--", color="grey", label="δ"
        )
    return _finish(axes, rows, key)


def accuracy(rows: pd.DataFrame, order: list[str]) -> Any:
    axes = new_axes("labels bought", "accuracy of the labels (%)")
    for name, own in rows.sort_values("labels").groupby("protocol", sort=False):
        axes.plot(
            own["labels"], 100 * own["accuracy"], label=short(name), **look(order.index(name))
        )
    axes.set_xlim(left=0)
    legend(axes)
    return axes.figure


def checkpoints(curves: pd.DataFrame, order: list[str]) -> Any:
    axes = new_axes("total bits", "error")
    for name, own in curves.groupby("protocol", sort=False):
        for place, (_, trial) in enumerate(own.groupby("seed")):
            label = None if place else short(name)
            axes.plot(
                trial["total_bits"], trial["error"], label=label, ms=3, **look(order.index(name))
            )
    if (curves["total_bits"] > 0).all():
        log_scale(axes, "x")
    legend(axes)
    return axes.figure


def phases(comparison: Comparison) -> Any:
    unit = comparison.baseline["unit"]
    names = comparison.scenario["protocols"]
    means = pd.DataFrame(
        pd.DataFrame(
            {phase: getattr(cost, unit) for phase, cost in result.phases.items()}
            for result in counted(comparison.of(name))
        )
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


def loads(result: Result) -> pd.Series:
    """What each player gave, busiest first."""
    unit = "examples_sent" if result.aim == "excess" else "examples_drawn"
    given = result.load or {player.name: getattr(player, unit) for player in result.players}
    return pd.Series(given, dtype="int64").sort_values(ascending=False, kind="stable")


def load_per_player(comparison: Comparison, order: list[str]) -> Any:
    firsts = {name: loads(comparison.of(name)[0]) for name in comparison.scenario["protocols"]}
    named = list(dict.fromkeys(name for load in firsts.values() for name in load.index))
    few = len(named) <= MOST_NAMES
    unit = comparison.baseline["unit"].replace("total_bits", "rows sent")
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


def _logarithmic(column: pd.Series) -> bool:
    return is_numeric(column) and column.min() > 0 and column.max() >= 4 * column.min()


def _places(
    rows: pd.DataFrame, own: pd.DataFrame, key: str, order: list[str], apart: bool = False
) -> Any:
    """Where these rows go on the x axis. Protocols are set a little apart where bars would hide."""
    name = own["protocol"].iloc[0]
    shift = order.index(name) - (len(order) - 1) / 2 if order and key != "protocol" else 0
    if not is_numeric(column := rows[key]):
        return pd.Index(column.unique()).get_indexer(own[key]) + 0.08 * shift
    if _logarithmic(column):
        return own[key] * (column.max() / column.min()) ** (0.012 * shift * apart)
    return own[key] + (column.max() - column.min()) * 0.012 * shift * apart


def _finish(axes: Any, rows: pd.DataFrame, key: str) -> Any:
    if not is_numeric(rows[key]):
        labels = [short(shown(value)) for value in rows[key].unique()]
        axes.set_xticks(range(len(labels)), labels, rotation=20, ha="right")
        axes.set_xlim(-0.5, len(labels) - 0.5)
    elif _logarithmic(rows[key]):
        log_scale(axes, "x")
    legend(axes)
    return axes.figure
