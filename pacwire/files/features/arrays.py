"""Examples that are arrays, such as images. Their numbers are used just as they were given."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pacwire.errors import InputError
from pacwire.files.arrays import X
from pacwire.files.examples import ArrayTable, describe
from pacwire.files.features.base import Feature
from pacwire.files.features.numbers import LARGEST_NUMBER
from pacwire.files.values import ValueParser
from pacwire.learning import Column
from pacwire.learning.sample import Points
from pacwire.learning.spaces import MAX_WHOLE_NUMBER_LEVELS

LARGEST_EXACT_INTEGER = 2**24  # of a 32-bit float
# New examples whose range is this many times wider or narrower were probably scaled differently.
MIN_RATIO_OF_SCALES = 10


@dataclass(frozen=True, eq=False)
class ArrayFeature(Feature):
    """Each example has this `shape` and `dtype`, and its numbers are the `entries` of a point.

    In the first array they ranged from `low` to `high`.
    """

    type = "array"
    shape: tuple[int, ...]
    dtype: str
    entries: tuple[Column, ...]
    low: float
    high: float

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.entries

    @property
    def summary(self) -> str:
        return f"{self._kind}, {self.low:,.6g} to {self.high:,.6g}"

    @property
    def shared_terms(self) -> tuple[str, ...]:
        levels = [str(column.levels or "") for column in self.entries]
        return (self._kind, *(levels if len(set(levels)) > 1 else levels[:1]))

    def encode(self, parser: ValueParser) -> Points:
        table = parser.table
        if not isinstance(table, ArrayTable) or table.x.shape[1:] != self.shape:
            found = describe(table.x) if isinstance(table, ArrayTable) else "rows of a table"
            raise InputError(
                f"The examples in {table.name} are {found}, and those learned from are "
                f"{self._kind}. Give them the same shape."
            )
        _range_of(table)
        return table.examples.reshape(len(table.rows), -1).astype(np.float32, copy=False)

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        assert isinstance(parser.table, ArrayTable)
        low, high = _range_of(parser.table)
        narrow, wide = sorted([high - low, self.high - self.low])
        if wide > MIN_RATIO_OF_SCALES * narrow > 0:
            yield (
                f"In {parser.table.name}, x ranges from {low:,.6g} to {high:,.6g}, and in training "
                f"it ranged from {self.low:,.6g} to {self.high:,.6g}. Check that both are scaled "
                "in the same way."
            )

    def count_blanks(self, parser: ValueParser) -> int:
        """How many examples hold a NaN."""
        return int(np.isnan(self.encode(parser)).any(axis=1).sum()) if "f" in self.dtype else 0

    @property
    def _kind(self) -> str:
        return describe(np.empty((0, *self.shape), self.dtype))


def infer_array(table: ArrayTable) -> ArrayFeature:
    """Small whole numbers are priced by their range: each column's own, or an image's as one."""
    x = table.examples
    flat = x.reshape(len(x), -1)
    low, high = _range_of(table)
    largest = flat.max(axis=0).astype(np.float64)
    is_small = (flat.min(axis=0) >= 0) & (largest < MAX_WHOLE_NUMBER_LEVELS)
    if x.dtype.kind == "f":
        is_small &= (flat == np.floor(flat)).all(axis=0)
    if x.ndim > 2:
        largest[:], is_small[:] = largest.max(), is_small.all()
    entries = tuple(
        Column(levels=max(int(top) + 1, 2)) if small else Column()
        for top, small in zip(largest, is_small, strict=True)
    )
    notes = []
    if x.dtype.kind != "f" and max(-low, high) > LARGEST_EXACT_INTEGER:
        notes.append(
            f"x has whole numbers beyond {LARGEST_EXACT_INTEGER:,}, which were rounded to 32-bit "
            "floats. If they are codes, renumber them from 0."
        )
    return ArrayFeature(X, x.shape[1:], x.dtype.name, entries, low, high, notes=tuple(notes))


def _range_of(table: ArrayTable) -> tuple[float, float]:
    """The lowest and highest number, passing over NaN. One that no model could use is an error."""
    x = table.examples
    low, high = float(np.fmin.reduce(x, axis=None)), float(np.fmax.reduce(x, axis=None))
    if np.isnan(low):
        raise InputError(f"In {table.name}, every number in x is NaN.")
    if max(-low, high) > LARGEST_NUMBER:
        extreme = low if -low > high else high
        place = ", ".join(map(str, np.argwhere(table.x == extreme)[0]))
        raise InputError(
            f"In {table.name}, x[{place}] is {extreme:.6g}, which is too large to learn from. "
            "Correct it, or make it NaN for a blank."
        )
    return low, high
