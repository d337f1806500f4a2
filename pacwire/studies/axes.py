"""The quantity against which a varied key is plotted, where it is not the key's own value.

The theorems speak of the number of players k and of 1/(1 − 2η), and not of a list of group sizes or
a noise rate. So a sweep over those keys is plotted, and its slopes are fitted, against these.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from pacwire.results.comparison import Comparison

PLAYERS = "k"
NOISE_FACTOR = "1/(1 − 2η)"
AXIS_OF_KEY = {"world.groups": PLAYERS, "world.players": PLAYERS, "world.noise": NOISE_FACTOR}


def axis_values(setting: Mapping[str, Any], comparison: Comparison) -> dict[str, float]:
    """Where one configuration of a sweep lies on the axes of its varied keys."""
    values = {}
    for key, value in setting.items():
        if AXIS_OF_KEY.get(key) == PLAYERS and (counts := _numbers(value)):
            values[PLAYERS] = sum(counts)
        elif AXIS_OF_KEY.get(key) == NOISE_FACTOR and (rates := _numbers(value)):
            # A list of rates is dealt to the players, and may be longer than they are many.
            dealt = _numbers(comparison.known.get("noise")) or rates
            if max(dealt) < 1 / 2:
                values[NOISE_FACTOR] = 1 / (1 - 2 * max(dealt))
    return values


def _numbers(value: Any) -> Sequence[float]:
    """A number or a list of numbers as a list, and anything else as an empty one."""
    items = value if isinstance(value, list) else [value]
    return items if all(isinstance(item, int | float) for item in items) else []


def axis_of(summary: pd.DataFrame, key: str) -> str:
    """The column of a summary to plot a key against.

    It is the key itself unless each of the key's values has its own place on the axis. Groups of
    [2, 2] and [3, 1], for example, both have k = 4.
    """
    axis = AXIS_OF_KEY.get(key, key)
    if axis == key or axis not in summary or summary[axis].isna().any():
        return key
    pairs = len(summary[[key, axis]].drop_duplicates())
    return axis if pairs == summary[key].nunique() == summary[axis].nunique() else key
