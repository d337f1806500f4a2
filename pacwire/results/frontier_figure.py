"""Where each protocol ended, as score against cost. The values of a swept option make a line."""

from collections.abc import Mapping, Sequence
from statistics import fmean, stdev
from typing import Any, NamedTuple

from pacwire.files.figures import drawable, legend, look, short, styled
from pacwire.results.curve_figure import draw_target, scale_costs, score_axes
from pacwire.results.header import Results
from pacwire.results.summary import ProtocolSummary, summarise
from pacwire.results.units import cost_of

MOST_LABELLED_POINTS = 30
# Methods often end at the same point, where a filled mark would hide the one beneath it.
_HOLLOW = {"markerfacecolor": "none", "markersize": 9, "markeredgewidth": 1.2}


class FrontierPoint(NamedTuple):
    """The mean over the seeds, with the standard deviation of the score."""

    cost: float
    score: float
    deviation: float
    label: str


def has_series(run: Results) -> bool:
    """Whether some protocol ran with several values of its own options."""
    return any(result.variant and result.variant["varied"] for result in run.results)


@styled()
def frontier_figure(runs: Sequence[tuple[Mapping[str, Any], Results]], unit: str | None) -> Any:
    """`runs` differ only in their options, and each comes with the values that tell it apart."""
    first = runs[0][1]
    unit = unit or first.baseline["unit"]
    axes = score_axes(first, unit)
    lines: dict[str, list[FrontierPoint]] = {}
    for setting, run in runs:
        for summary in summarise(run, with_rivals=True):
            variant = summary.results[0].variant
            values = [*setting.values(), *(variant["varied"].values() if variant else ())]
            line = lines.setdefault(variant["series"] if variant else summary.protocol, [])
            if point := _point(summary, unit, ", ".join(map(_shown, values))):
                line.append(point)
    is_labelled = sum(map(len, lines.values())) <= MOST_LABELLED_POINTS
    for place, (name, points) in enumerate(lines.items()):
        _draw(axes, short(name), _distinct(points), look(place), is_labelled)
    draw_target(axes, first)
    scale_costs(axes, unit)
    legend(axes)
    return axes.figure


def _point(summary: ProtocolSummary, unit: str, label: str) -> FrontierPoint | None:
    """A mean that leaves out trials which made no model says so."""
    ends = [(cost_of(result, unit), result.score) for result in summary.results]
    known = [(cost, score) for cost, score in ends if cost is not None and score is not None]
    if not known:
        return None
    costs, scores = zip(*known, strict=True)
    if len(known) < summary.trials:
        label += f" ({len(known)} of {summary.trials} trials)"
    return FrontierPoint(fmean(costs), fmean(scores), stdev(scores) if scores[1:] else 0, label)


def _distinct(points: list[FrontierPoint]) -> list[FrontierPoint]:
    """In order of cost. A protocol that ignores the swept option ends at one point every time."""
    if len(points) > 1 and len({point[:3] for point in points}) == 1:
        return [points[0]._replace(label="")]
    return sorted(points)


def _draw(
    axes: Any, name: str, points: list[FrontierPoint], style: dict[str, Any], is_labelled: bool
) -> None:
    paid = [point for point in points if point.cost]
    if points and not paid:
        level = fmean(point.score for point in points)
        axes.axhline(level, color=style["color"], ls=":", label=f"{name} (free)")
    if not paid:
        return
    costs, scores, deviations, _ = zip(*paid, strict=True)
    axes.plot(costs, scores, label=name, ls="-" if paid[1:] else "", **style, **_HOLLOW)
    axes.vlines(
        costs,
        [score - each for score, each in zip(scores, deviations, strict=True)],
        [score + each for score, each in zip(scores, deviations, strict=True)],
        color=style["color"],
        lw=1,
    )
    for point in paid if is_labelled else ():
        beside = {"xytext": (5, 5), "textcoords": "offset points", "fontsize": "x-small"}
        axes.annotate(drawable(point.label), point[:2], color=style["color"], **beside)


def _shown(value: Any) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)
