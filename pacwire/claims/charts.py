"""The claims' line charts."""

from collections.abc import Mapping, Sequence
from typing import Any

from pacwire.files.figures import legend, log_scale, look, new_axes, styled
from pacwire.results.intervals import mean_interval


@styled()
def line_chart(
    x: str, y: str, xs: Sequence[float], lines: Mapping[str, Sequence[Sequence[float]]]
) -> Any:
    """Plot each line's mean at each x on log-log axes, with 95% intervals.

    A line has a list of trials for each x, and may have fewer of those than there are `xs`.
    """
    axes = new_axes(x, y, 3.2)
    for place, (name, trials) in enumerate(lines.items()):
        means, _, highs = zip(*map(mean_interval, trials), strict=True)
        bars = [min(high - mean, 0.9 * mean) for mean, high in zip(means, highs, strict=True)]
        axes.errorbar(xs[: len(means)], means, bars, capsize=3, label=name, **look(place))
    log_scale(axes, "x")
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    axes.set_ylim(min(low, high / 2), max(high, 2 * low))  # so that a flat line looks flat
    log_scale(axes, "y")
    legend(axes)
    return axes.figure
