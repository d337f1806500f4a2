"""A model's score against the logarithm of its cost, with a band over the seeds."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from pacwire.errors import InputError
from pacwire.files.figures import legend, log_scale, look, new_axes, short, styled
from pacwire.results.header import Results
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.objectives.reference import ReferenceObjective, fixed_target
from pacwire.results.objectives.table_run import kind_of
from pacwire.results.summary import ProtocolSummary, mean_over_seeds
from pacwire.results.units import CURVE_UNITS, cost_among, unit_title

POINTS = 80
_KINDS = {
    "sends_rows": (" (rows)", "-"),
    "no_rows": (" (no rows)", "--"),
    "private": (" (private)", "-."),
}


def curve_title(run: Results, unit: str | None = None) -> str:
    """As "Error against link bits"."""
    title = _objective(run).table_run(run).metric.title
    return f"{title[0].upper()}{title[1:]} against {unit_title(_curve_unit(run, unit))}"


@styled()
def curve_figure(run: Results, unit: str | None = None) -> Any:
    table = _objective(run).table_run(run)
    metric = table.metric
    unit = _curve_unit(run, unit)
    axes = score_axes(run, unit)
    kinds = {kind_of(each) for each in table.summaries.values() if each.cost(unit)}
    tells_kinds_apart = len(kinds) > 1
    final_losses: list[float] = []
    for place, summary in enumerate(table.summaries.values()):
        if scores := [result.score for result in summary.results if result.score is not None]:
            label, line = _KINDS[kind_of(summary)] if tells_kinds_apart else ("", "-")
            _draw(axes, summary, unit, label, look(place) | {"ls": line})
            final_losses += map(metric.loss, scores)
    if (level := draw_target(axes, run)) is not None:
        drawn = sorted(map(metric.loss, axes.get_ylim()))
        shown = _losses_to_show(drawn, metric.loss(level), final_losses, table.tolerance)
        axes.set_ylim(sorted(map(metric.loss, shown)))
    scale_costs(axes, unit)
    legend(axes)
    return axes.figure


def score_axes(run: Results, unit: str) -> Any:
    """Empty axes, for the run's metric against a cost."""
    metric = _objective(run).table_run(run).metric
    axes = new_axes(unit_title(unit), f"test {metric.title}", height=4.4)
    if metric.is_percentage:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    return axes


def draw_target(axes: Any, run: Results) -> float | None:
    """Draws the reference model, and the user's target or else the tolerance.

    Returns the reference model's score, if there is one and it sets the target.
    """
    objective = _objective(run)
    table = objective.table_run(run)
    if (reference := mean_over_seeds(run, lambda result: result.reference_score)) is not None:
        axes.axhline(reference, color="grey", lw=1, label=objective.reference.removeprefix("the "))
    if (target := fixed_target(run)) is not None:
        axes.axhline(target, color="grey", lw=1, ls="--", label="target")
        return None
    if reference is not None:
        edge = table.metric.loss(table.metric.loss(reference) + table.tolerance)
        axes.axhspan(reference, edge, color="grey", alpha=0.15, lw=0)
    return reference


def scale_costs(axes: Any, unit: str) -> None:
    """Rounds are on a linear axis, as papers draw them, and other costs on a logarithmic one."""
    if unit == "rounds":
        axes.set_xlim(left=0)
        axes.locator_params(axis="x", integer=True)
    elif axes.dataLim.x1 > 1:
        log_scale(axes, "x")


def _curve_unit(run: Results, unit: str | None) -> str:
    """A checkpoint records only some of the costs."""
    return str(unit if unit in CURVE_UNITS else run.baseline["unit"])


def _objective(run: Results) -> ReferenceObjective:
    objective = objective_of(run)
    if not isinstance(objective, ReferenceObjective):
        raise InputError(
            "Only tradeoff and crowdsource have a score to draw against cost. For this run's "
            "figures, call pacwire.figures."
        )
    return objective


def _losses_to_show(
    drawn: list[float], reference: float, final_losses: list[float], tolerance: float
) -> tuple[float, float]:
    """The first checkpoints can be so poor that they would flatten everything else."""
    worst_end = max(final_losses, default=reference) - reference
    highest = max(reference + max(1.3 * worst_end, 12 * tolerance), 3 * reference)
    return max(min(reference - 2 * tolerance, drawn[0]), 0), min(drawn[1], highest)


def _draw(axes: Any, summary: ProtocolSummary, unit: str, kind: str, style: dict[str, Any]) -> None:
    name = short(summary.protocol)
    curves = [
        curve for result in summary.results if (curve := _paid_points(result.curve, unit)).size
    ]
    if not curves:
        if summary.cost(unit) == 0 and (level := summary.mean(lambda r: r.score)) is not None:
            axes.axhline(level, color=style["color"], ls=":", label=f"{name} (free)")
        return
    # From where every seed has begun to where they typically end. One that has ended stays level.
    last = math.exp(fmean(math.log(costs[-1]) for costs, _ in curves))
    first = min(max(costs[0] for costs, _ in curves), last)
    grid = (np.linspace if unit == "rounds" else np.geomspace)(first, last, POINTS)
    scores = np.array([np.interp(np.log(grid), np.log(costs), own) for costs, own in curves])
    axes.plot(grid, scores.mean(axis=0), label=name + kind, markevery=[-1], **style)
    axes.fill_between(grid, scores.min(0), scores.max(0), color=style["color"], alpha=0.18, lw=0)


def _paid_points(curve: list[Any], unit: str) -> Any:
    """The costs and the scores of the checkpoints that a logarithmic axis can show."""
    pairs = [(cost_among(point, unit), point["score"]) for point in curve]
    return np.array([(cost, score) for cost, score in pairs if cost and score is not None]).T
