"""Numbers as a few levels. The lead site posts the cuts, and others add what it missed.

Models learn from levels, and put new rows into the same ones.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pacwire.center.federated.steps.roster import Roster, from_everybody
from pacwire.learning import Vectors
from pacwire.learning.sample import Indices, Points, Weights
from pacwire.protocol import Network, Player, ProtocolOptions, Setting, Shared, UpTo, message
from pacwire.protocol.options import PositiveCount

STEPS_PER_OCTAVE = 4
LARGEST_STEP = 63  # a gap between cuts is one of this many sizes; 0 ends a column
LOWEST_OCTAVE = -150
LEVELS_OF_ONE_COLUMN = 64
FEWEST_LEVELS = 6
WIDTH_SHARE = 0.5
FEW_ROWS = 10  # added to the lead's count of a class, so that a rare row cannot outweigh the rest
WORTH_HEARING = 0.05  # of all the rows, for a site to add cuts


class Coding(ProtocolOptions):
    levels: Annotated[PositiveCount, Field(ge=2, le=200)] | None = Field(
        default=None, description="for each column of numbers; else fewer as there are more columns"
    )


def level_count(setting: Setting) -> int:
    numbers = max(len(numeric_columns(setting)), 1)
    usual = max(round(LEVELS_OF_ONE_COLUMN / math.sqrt(numbers)), FEWEST_LEVELS)
    return Coding.of(setting).levels or usual


def numeric_columns(setting: Any) -> list[int]:
    return [j for j, column in enumerate(setting.space.columns) if not column.categorical]


@dataclass(frozen=True, eq=False)
class Levels:
    """`cuts` by column. A blank takes the level after a column's last."""

    space: Vectors
    cuts: Mapping[int, Weights]

    @cached_property
    def sizes(self) -> list[int]:
        return [
            len(self.cuts[j]) + 2 if j in self.cuts else max(column.levels or 0, 2)
            for j, column in enumerate(self.space.columns)
        ]

    def of(self, points: Points) -> Points:
        """The points as a model sees them: a level for each number, and NaN still for a blank."""
        levels = points.astype(np.float32)
        for j, cuts in self.cuts.items():
            levels[:, j] = np.where(np.isnan(points[:, j]), np.nan, cuts.searchsorted(points[:, j]))
        return levels

    def symbols(self, levels: Points) -> Indices:
        return np.where(np.isnan(levels), np.array(self.sizes) - 1, levels).astype(np.int64)

    def from_symbols(self, symbols: Indices) -> Points:
        levels = symbols.astype(np.float32)
        for j in self.cuts:
            levels[symbols[:, j] == self.sizes[j] - 1, j] = np.nan
        return levels


@message
class Cuts:
    """For each column that has any: its first cut, the octave of its widest gap, and its gaps."""

    has_cuts: NDArray[np.bool_]
    firsts: NDArray[np.float32]
    octaves: Annotated[NDArray[np.int64], UpTo(511)]
    steps: Annotated[NDArray[np.int64], UpTo(LARGEST_STEP)]

    @staticmethod
    def near(wanted: Sequence[Weights]) -> "Cuts":
        """Each gap is measured from the last cut as it will be read, so errors do not add up."""
        firsts, octaves, steps = [], [], []
        for cuts in filter(len, wanted):
            firsts.append(reached := float(np.float32(cuts[0])))
            octave = math.ceil(math.log2(np.diff(cuts).max())) if len(cuts) > 1 else 0
            octaves.append(octave - LOWEST_OCTAVE)
            for cut in cuts[1:]:
                if cut > reached:
                    step = LARGEST_STEP + round(
                        STEPS_PER_OCTAVE * (math.log2(cut - reached) - octave)
                    )
                    steps.append(min(max(step, 1), LARGEST_STEP))
                    reached += _gap(octave, steps[-1])
            steps.append(0)
        has_cuts = np.array([len(cuts) > 0 for cuts in wanted], np.bool_)
        return Cuts(
            has_cuts, np.array(firsts, np.float32), np.array(octaves, int), np.array(steps, int)
        )

    def read(self) -> list[Weights]:
        columns = [np.zeros(0)] * len(self.has_cuts)
        steps = iter(self.steps.tolist())
        parts = np.flatnonzero(self.has_cuts), self.firsts.tolist(), self.octaves.tolist()
        for place, first, octave in zip(*parts, strict=True):
            gaps = [_gap(octave + LOWEST_OCTAVE, step) for step in iter(steps.__next__, 0)]
            columns[place] = np.cumsum([first, *gaps])
        return columns


def _gap(octave: int, step: int) -> float:
    """Exact in binary, so that every machine reads the same cuts."""
    octaves, quarters = divmod(step - LARGEST_STEP, STEPS_PER_OCTAVE)
    return math.ldexp(1 + quarters / STEPS_PER_OCTAVE, octave + octaves)


def even_cuts(values: Points, levels: int, weights: Weights | None = None) -> Weights:
    """Midway between values. Levels are even partly in their counts, and partly in their widths.

    Counts alone would lump the tails together, where a level is rare and so costs little. No one
    value counts for more than a level, so a column of mostly zeros keeps its other levels.
    """
    known = ~np.isnan(values)
    distinct, which = np.unique(values[known].astype(np.float64), return_inverse=True)
    between = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) <= levels:
        return between
    capped = counts = np.bincount(which, None if weights is None else weights[known])
    for _ in range(levels):
        capped = np.minimum(counts, capped.sum() / levels)
    by_count = capped.cumsum()[:-1] / capped.sum()
    by_width = (between - distinct[0]) / (distinct[-1] - distinct[0])
    ends = levels * ((1 - WIDTH_SHARE) * by_count + WIDTH_SHARE * by_width)
    cuts: Weights = between[np.unique(np.abs(ends - np.arange(1, levels)[:, None]).argmin(axis=1))]
    return cuts


@message
class Propose:
    roster: Shared[Roster]

    def answer(self, me: Player) -> Cuts:
        """The lead's rows are weighted so that its classes have everybody's shares."""
        rows = me.own_rows()
        counts = me.read(self.roster).counts
        weights = (counts.sum(axis=0) / (counts[me.id] + FEW_ROWS))[rows.labels.astype(np.int64)]
        levels = level_count(me.setting)
        columns = rows.points[:, numeric_columns(me.setting)].T
        return Cuts.near([even_cuts(values, levels, weights) for values in columns])


@message
class Extend:
    levels: Shared[Levels]

    def answer(self, me: Player) -> Cuts | None:
        """Cuts for each column in which most of this site's values lie beyond all the others."""
        points = me.own_rows().points
        wanted = []
        for j, cuts in me.read(self.levels).cuts.items():
            values = points[~np.isnan(points[:, j]), j]
            ends = (values[values < cuts[0]], values[values > cuts[-1]]) if len(cuts) else (values,)
            beyond = max(ends, key=_variety)
            crowded = _variety(beyond) > len(points) / 2 or not len(cuts)
            wanted.append(
                even_cuts(beyond if crowded else beyond[:0], level_count(me.setting) // 2 + 1)
            )
        return Cuts.near(wanted) if any(map(len, wanted)) else None


def _variety(values: Points) -> int:
    """How many differ from the commonest."""
    return len(values) - int(np.unique(values, return_counts=True)[1].max(initial=0))


def agree_on_levels(net: Network, roster: Shared[Roster]) -> Shared[Levels]:
    if not numeric_columns(net.setting):
        return net.share(levels_of)
    sizes = net.read(roster).sizes
    lead, *others = net.read(roster).leads
    with net.phase("levels"):
        proposed = from_everybody(net, Propose(roster), [lead])
        large = [site for site in others if sizes[site] >= WORTH_HEARING * sizes.sum()]
        added = net.broadcast(Extend(net.share(levels_of, *proposed)), to=large)
    return net.share(levels_of, *proposed, added)


def levels_of(setting: Any, *rounds: Mapping[int, Any]) -> Levels:
    posted = [cuts.read() for replies in rounds for cuts in replies.values()]
    cuts = {
        j: np.unique(np.concatenate([[], *(each[place] for each in posted)]))
        for place, j in enumerate(numeric_columns(setting))
    }
    return Levels(setting.space, cuts)
