"""Reading a curve of score against cost."""

from collections.abc import Sequence
from typing import Any

from pacwire.learning.metrics import ERROR, Metric

ROUNDING = 1e-12  # scores are often shares of the same rows, and rounding must not decide


def meets(score: float | None, target: float | None, metric: Metric = ERROR) -> bool:
    """Whether a score is at least as good as the target."""
    if score is None or target is None:
        return False
    return metric.loss(score) <= metric.loss(target) + ROUNDING


def cost_to_reach(
    curve: Sequence[Any], target: float | None, unit: str, metric: Metric = ERROR
) -> float | None:
    """The cost at which the score first meets the target, and still does at the next checkpoint.

    It is interpolated, in the logarithm of the cost, from the checkpoint before. Only the
    evaluator sees the curve, so no user could have known to stop there.
    """
    curve = [point for point in curve if point["score"] is not None]
    if target is None or not curve or unit not in curve[0]:
        return None
    met = [meets(point["score"], target, metric) for point in curve] + [True]
    first = next((i for i in range(len(curve)) if met[i] and met[i + 1]), None)
    if first is None:
        return None
    before, after = curve[first - 1], curve[first]
    if not first or not before[unit]:
        return float(after[unit])
    part = (before["score"] - target) / (before["score"] - after["score"])
    return float(before[unit] * (after[unit] / before[unit]) ** min(part, 1))
