"""The sizes assume independent answers, but a worker who meets a point again repeats itself."""

from collections.abc import Callable
from typing import NamedTuple

from pacwire.center.assumptions import Assumption
from pacwire.learning.sizes import practical_size
from pacwire.protocol import CrowdSetting

SELDOM = 0.2  # labels for each point, at which a tenth of a worker's answers are repeats
NOISIEST = 0.499
ADVICE = "A repeated answer adds nothing, so {}. Raise epsilon, or world.bits on a grid."


class Load(NamedTuple):
    """One worker gives this many `labels` on this many `points`, to reach an `error`."""

    labels: float
    points: float
    error: float


def fresh_answers(load: Callable[[CrowdSetting, float], Load]) -> tuple[Assumption, Assumption]:
    """`load(setting, rate)` is the busiest worker's, if its noise is at that rate."""

    def provable(setting: CrowdSetting) -> bool:
        """Whether one answer for every point there is would be enough, from the best worker."""
        rate = setting.best_noise
        if setting.options.sizes != "proved" or not rate:
            return True
        _, points, error = load(setting, rate)
        return error >= 1 or points >= practical_size(
            setting.hypotheses.dimension, error, setting.delta, rate
        )

    def typical(setting: CrowdSetting) -> Load:
        return load(setting, min(setting.mean_noise, NOISIEST))

    def crowding(setting: CrowdSetting) -> str:
        labels, points, _ = typical(setting)
        return f"One worker may give {labels:,.0f} labels on {points:,.0f} different points. "

    return (
        Assumption(
            "with proved sizes, the grid has enough points for one worker's answers to reach ε",
            provable,
            lambda setting: crowding(setting) + ADVICE.format("no size can be proved"),
            required=True,
        ),
        Assumption(
            "a noisy worker seldom meets the same point twice",
            lambda s: not s.mean_noise or typical(s).labels <= SELDOM * typical(s).points,
            lambda setting: crowding(setting) + ADVICE.format("its guarantee does not hold"),
        ),
    )
