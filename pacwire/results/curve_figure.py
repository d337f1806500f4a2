"""Error against the logarithm of cost, with a band over the seeds."""

import math
from statistics import fmean
from typing import Any

import numpy as np

from pacwire.files.figures import drawable, legend, log_scale, look, new_axes, styled
from pacwire.results.header import Results
from pacwire.results.standings import REFERENCES, THINGS, Standing, mean_over_seeds, standings

POINTS = 80


@styled()
def curve_figure(run: Results) -> Any:
    unit = run.baseline["unit"]
    axes = new_axes(THINGS[unit], "test error (%)", height=4.4)
    ends = []
    for place, standing in enumerate(each for each in standings(run) if each.scored):
        _draw(axes, standing, look(place))
        ends.append(100 * max(result.test_error or 0 for result in standing.scored))
    reference = 100 * (mean_over_seeds(run, lambda result: result.reference_error) or 0)
    axes.axhline(
        reference, color="grey", ls="--", lw=1, label=REFERENCES[unit].removeprefix("the ")
    )
    allowed = 100 * run.scenario["epsilon"]
    axes.axhspan(reference, reference + allowed, color="grey", alpha=0.15, lw=0)
    # The first checkpoints can be so poor that they would flatten everything else.
    low, high = axes.get_ylim()
    top = reference + max(1.3 * (max(ends, default=0) - reference), 12 * allowed)
    axes.set_ylim(max(min(reference - 2 * allowed, low), 0), min(high, max(top, 3 * reference)))
    if axes.dataLim.x1 > 1:
        log_scale(axes, "x")
    legend(axes)
    return axes.figure


def _draw(axes: Any, standing: Standing, style: dict[str, Any]) -> None:
    name = drawable(standing.protocol[-28:])
    curves = [
        np.array([(point[standing.unit], 100 * point["error"]) for point in result.curve]).T  # type: ignore[literal-required]
        for result in standing.scored
    ]
    curves = [curve[:, curve[0] > 0] for curve in curves if curve[0].any()]
    if not curves:
        level = 100 * (standing.error or 0)
        axes.axhline(level, color=style["color"], ls=":", label=f"{name} (free)")
        return
    # From where every seed has begun to where they typically end. One that has ended stays level.
    last = math.exp(fmean(math.log(costs[-1]) for costs, _ in curves))
    grid = np.geomspace(min(max(costs[0] for costs, _ in curves), last), last, POINTS)
    errors = np.array([np.interp(np.log(grid), np.log(costs), own) for costs, own in curves])
    axes.plot(grid, errors.mean(axis=0), label=name, markevery=[-1], **style)
    axes.fill_between(grid, errors.min(0), errors.max(0), color=style["color"], alpha=0.18, lw=0)
