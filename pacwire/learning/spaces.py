"""Where points live, and how many bits one takes.

Packing refuses a point outside the space, so a point never carries more than its declared width.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.learning.sample import Labels, Points

REAL_BITS = 32
MAX_WHOLE_NUMBER_LEVELS = 256


def _narrowest(levels: int) -> np.dtype[Any]:
    return np.min_scalar_type(levels - 1).newbyteorder("<")


@dataclass(frozen=True)
class Grid:
    """The whole numbers 0 to `size` − 1, as a one-dimensional array."""

    size: int

    @property
    def features(self) -> int:
        """The numbers in a point, beyond its place on the grid."""
        return 0

    @property
    def bits(self) -> int:
        """The price of one point."""
        return (self.size - 1).bit_length()

    @property
    def bytes_each(self) -> int:
        """The bytes that one point takes on the wire."""
        return _narrowest(self.size).itemsize

    def pack(self, points: Points) -> bytes:
        """Points as bytes. One outside the space is a ValueError."""
        whole = points.ndim == 1 and points.dtype.kind in "iu"
        if points.size and not (whole and points.min() >= 0 and points.max() < self.size):
            raise ValueError(f"points must be whole numbers from 0 to {self.size - 1}")
        return points.astype(_narrowest(self.size), copy=False).tobytes()

    def unpack(self, data: bytes) -> Points:
        """The points that `pack` was given."""
        # Widened, because arithmetic on narrow unsigned numbers wraps silently.
        return np.frombuffer(data, _narrowest(self.size)).astype(np.int64)


@dataclass(frozen=True)
class Column:
    """A 32-bit real (NaN for a blank) or, given `levels`, a whole number below that.

    A `categorical` column's levels have no order.
    """

    levels: int | None = None
    categorical: bool = False

    @property
    def bits(self) -> int:
        """The price of one value."""
        return REAL_BITS if self.levels is None else (self.levels - 1).bit_length()


def column_for(values: Points) -> Column:
    """The column that holds these numbers: priced by its range if they are small and whole."""
    if np.isin(values, np.arange(MAX_WHOLE_NUMBER_LEVELS)).all():
        return Column(levels=max(int(values.max()) + 1, 2))
    return Column()


@dataclass(frozen=True)
class Vectors:
    """Rows of a two-dimensional float32 array, with one entry for each of `columns`."""

    columns: tuple[Column, ...]

    @property
    def features(self) -> int:
        """The numbers in a point."""
        return len(self.columns)

    @cached_property
    def bits(self) -> int:
        """The price of one point."""
        return sum(column.bits for column in self.columns)

    @cached_property
    def _coded(self) -> Labels:
        return np.array([column.levels is not None for column in self.columns])

    @cached_property
    def _levels(self) -> list[int]:
        return [column.levels for column in self.columns if column.levels is not None]

    @cached_property
    def _row(self) -> np.dtype[Any]:
        codes = len(self._levels)
        reals = len(self.columns) - len(self._levels)
        code_type = _narrowest(max(self._levels, default=1))
        return np.dtype([("codes", code_type, (codes,)), ("reals", "<f4", (reals,))])

    def pack(self, points: Points) -> bytes:
        """Points as bytes. One outside the space is a ValueError."""
        if points.shape[1:] != (len(self.columns),):
            raise ValueError(f"points must be rows of {len(self.columns)} numbers")
        codes = points[:, self._coded]
        if not ((codes >= 0) & (codes < self._levels) & (codes == np.floor(codes))).all():
            raise ValueError("a column with levels must hold whole numbers below their count")
        rows = np.empty(len(points), self._row)
        rows["codes"] = codes
        rows["reals"] = points[:, ~self._coded]
        return rows.tobytes()

    def unpack(self, data: bytes) -> Points:
        """The points that `pack` was given."""
        rows = np.frombuffer(data, self._row)
        points = np.empty((len(rows), len(self.columns)), np.float32)
        points[:, self._coded] = rows["codes"]
        points[:, ~self._coded] = rows["reals"]
        return points


Space = Grid | Vectors
