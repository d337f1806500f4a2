"""Checks that a worker's answers are nearly independent, as the sample sizes assume.

A worker who is asked about a point again gives the same answer, which adds no information.
"""

from collections.abc import Callable
from typing import NamedTuple

from pacwire.center.assumptions import Assumption
from pacwire.learning.sizes import practical_size
from pacwire.protocol import CrowdSetting

MAX_LABELS_PER_POINT = 0.2  # at this density, about 10% of a worker's answers are repeats
MAX_NOISE = 0.499
ADVICE = "A repeated answer adds nothing, so {}. Raise epsilon, or world.bits on a grid."


class WorkerLoad(NamedTuple):
    """One worker gives this many `labels` on this many `points`, to reach an `error`."""

    labels: float
    points: float
    error: float


def independent_answers(
    load: Callable[[CrowdSetting, float], WorkerLoad],
) -> tuple[Assumption, Assumption]:
    """Return the assumptions. `load(setting, rate)` is the busiest worker's, at that noise rate."""

    def is_provable(setting: CrowdSetting) -> bool:
        """Whether one answer for every point there is would be enough, from the best worker."""
        rate = setting.best_noise
        if setting.options.sizes != "proved" or not rate:
            return True
        _, points, error = load(setting, rate)
        return error >= 1 or points >= practical_size(
            setting.hypotheses.dimension, error, setting.delta, rate
        )

    def typical_load(setting: CrowdSetting) -> WorkerLoad:
        return load(setting, min(setting.mean_noise, MAX_NOISE))

    def repeats_are_rare(setting: CrowdSetting) -> bool:
        if not setting.mean_noise:
            return True
        labels, points, _ = typical_load(setting)
        return labels <= MAX_LABELS_PER_POINT * points

    def describe_load(setting: CrowdSetting) -> str:
        labels, points, _ = typical_load(setting)
        return f"One worker may give {labels:,.0f} labels on {points:,.0f} different points. "

    return (
        Assumption(
            "with proved sizes, the grid has enough points for one worker's answers to reach ε",
            is_provable,
            lambda setting: describe_load(setting) + ADVICE.format("no size can be proved"),
            required=True,
        ),
        Assumption(
            "a noisy worker seldom meets the same point twice",
            repeats_are_rare,
            lambda setting: describe_load(setting) + ADVICE.format("its guarantee does not hold"),
        ),
    )
