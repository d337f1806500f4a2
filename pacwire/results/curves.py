"""Reading a curve of error against cost."""

from collections.abc import Sequence
from typing import Any


def within(error: float | None, target: float) -> bool:
    """Both are shares of the same rows, so rounding must not decide."""
    return error is not None and error <= target + 1e-12


def cost_to_reach(curve: Sequence[Any], target: float | None, unit: str) -> float | None:
    """The cost at which the error first comes within the target, and is still there next time.

    It is interpolated, in the logarithm of the cost, from the checkpoint before.
    """
    if target is None or not curve or unit not in curve[0]:
        return None
    met = [within(point["error"], target) for point in curve] + [True]
    first = next((i for i in range(len(curve)) if met[i] and met[i + 1]), None)
    if first is None:
        return None
    before, after = curve[first - 1], curve[first]
    if not first or not before[unit]:
        return float(after[unit])
    part = (before["error"] - target) / (before["error"] - after["error"])
    return float(before[unit] * (after[unit] / before[unit]) ** min(part, 1))
