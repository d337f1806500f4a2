"""A private protocol's score against its privacy budget."""

from typing import Any

import numpy as np

from pacwire.files.figures import drawable, legend, log_scale, look, new_axes
from pacwire.learning.metrics import METRICS
from pacwire.studies.grid import Sweep

PRIVACY_KEY = "privacy.epsilon"


def privacy_figure(sweep: Sweep) -> Any:
    """Protocols that spend no privacy, and the pooled model, are level lines."""
    runs = [run for run in sweep.comparisons if run.scenario.get("privacy", {}).get("epsilon")]
    metric = METRICS[next((r.metric for run in runs for r in run.results if r.metric), "error")]
    private: dict[str, dict[float, list[float]]] = {}
    levels: dict[str, list[float]] = {}
    for run in runs:
        for result in (r for r in [*run.results, *run.rivals] if r.metric == metric.name):
            if result.reference_score is not None:
                levels.setdefault("pooled model", []).append(result.reference_score)
            if result.score is not None and result.privacy and result.privacy["epsilon"]:
                by_budget = private.setdefault(result.protocol, {})
                by_budget.setdefault(run.scenario["privacy"]["epsilon"], []).append(result.score)
            elif result.score is not None:
                levels.setdefault(result.protocol, []).append(result.score)

    axes = new_axes("privacy ε", f"test {metric.title}")
    for place, (name, by_budget) in enumerate(private.items()):
        budgets = sorted(by_budget)
        low, mean, high = (
            np.array([combine(by_budget[each]) for each in budgets])
            for combine in (np.min, np.mean, np.max)
        )
        bars = np.clip([mean - low, high - mean], 0, None)
        axes.errorbar(budgets, mean, bars, capsize=3, label=drawable(name), **look(place))
    for place, (name, scores) in enumerate(levels.items(), len(private)):
        axes.axhline(np.mean(scores), color=look(place)["color"], ls=":", label=drawable(name))
    if metric.is_percentage:
        axes.yaxis.set_major_formatter(lambda value, _: f"{100 * value:.4g}%")
    if private:
        log_scale(axes, "x")
    legend(axes)
    return axes.figure
