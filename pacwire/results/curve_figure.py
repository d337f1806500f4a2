"""A model's score against the logarithm of its cost, with a band over the seeds."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from pacwire.files.figures import drawable, legend, log_scale, look, new_axes, styled
from pacwire.results.header import Results
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.objectives.reference import ReferenceObjective
from pacwire.results.objectives.table_run import kind_of
from pacwire.results.summary import ProtocolSummary, mean_over_seeds

POINTS = 80
LONGEST_NAME = 28
_KINDS = {
    "sends_rows": (" (rows)", "-"),
    "no_rows": (" (no rows)", "--"),
    "private": (" (private)", "-."),
}


def curve_title(run: Results) -> str:
    """As "Error against link bits"."""
    title = _objective(run).table_run(run).metric.title
    return f"{title[0].upper()}{title[1:]} against {run.baseline['unit'].replace('_', ' ')}"


@styled()
def curve_figure(run: Results) -> Any:
    objective = _objective(run)
    table = objective.table_run(run)
    metric = table.metric
    unit = run.baseline["unit"]
    axes = new_axes(unit.replace("_", " "), f"test {metric.title}", height=4.4)
    if metric.is_percentage:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    kinds = {kind_of(each) for each in table.summaries.values() if each.cost(unit)}
    tells_kinds_apart = len(kinds) > 1
    final_losses: list[float] = []
    for place, summary in enumerate(table.summaries.values()):
        if scores := [result.score for result in summary.results if result.score is not None]:
            label, line = _KINDS[kind_of(summary)] if tells_kinds_apart else ("", "-")
            _draw(axes, summary, unit, label, look(place) | {"ls": line})
            final_losses += map(metric.loss, scores)
    if (reference := mean_over_seeds(run, lambda result: result.reference_score)) is not None:
        label = objective.reference.removeprefix("the ")
        axes.axhline(reference, color="grey", lw=1, label=label)
        loss = metric.loss(reference)
        axes.axhspan(reference, metric.loss(loss + table.tolerance), color="grey", alpha=0.15, lw=0)
        shown = _losses_to_show(
            sorted(map(metric.loss, axes.get_ylim())), loss, final_losses, table.tolerance
        )
        axes.set_ylim(sorted(map(metric.loss, shown)))
    if axes.dataLim.x1 > 1:
        log_scale(axes, "x")
    legend(axes)
    return axes.figure


def _objective(run: Results) -> ReferenceObjective:
    objective = objective_of(run)
    assert isinstance(objective, ReferenceObjective)
    return objective


def _losses_to_show(
    drawn: list[float], reference: float, final_losses: list[float], tolerance: float
) -> tuple[float, float]:
    """The first checkpoints can be so poor that they would flatten everything else."""
    worst_end = max(final_losses, default=reference) - reference
    highest = max(reference + max(1.3 * worst_end, 12 * tolerance), 3 * reference)
    return max(min(reference - 2 * tolerance, drawn[0]), 0), min(drawn[1], highest)


def _draw(axes: Any, summary: ProtocolSummary, unit: str, kind: str, style: dict[str, Any]) -> None:
    name = drawable(summary.protocol[-LONGEST_NAME:])
    curves = [
        curve for result in summary.results if (curve := _paid_points(result.curve, unit)).size
    ]
    if not curves:
        if summary.cost(unit) == 0 and (level := summary.mean(lambda r: r.score)) is not None:
            axes.axhline(level, color=style["color"], ls=":", label=f"{name} (free)")
        return
    # From where every seed has begun to where they typically end. One that has ended stays level.
    last = math.exp(fmean(math.log(costs[-1]) for costs, _ in curves))
    grid = np.geomspace(min(max(costs[0] for costs, _ in curves), last), last, POINTS)
    scores = np.array([np.interp(np.log(grid), np.log(costs), own) for costs, own in curves])
    axes.plot(grid, scores.mean(axis=0), label=name + kind, markevery=[-1], **style)
    axes.fill_between(grid, scores.min(0), scores.max(0), color=style["color"], alpha=0.18, lw=0)


def _paid_points(curve: list[Any], unit: str) -> Any:
    """The costs and the scores of the checkpoints that a logarithmic axis can show."""
    return np.array([(p[unit], p["score"]) for p in curve if p[unit] and p["score"] is not None]).T
