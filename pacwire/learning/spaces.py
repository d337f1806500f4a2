"""The spaces that points belong to, and how many bits it costs to send one.

Packing refuses a point outside its space, so a point can never carry more bits than are charged.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pacwire.learning.sample import Mask, Points

REAL_BITS = 32
MAX_WHOLE_NUMBER_LEVELS = 256


def _smallest_dtype(levels: int) -> np.dtype[Any]:
    return np.min_scalar_type(levels - 1).newbyteorder("<")


@dataclass(frozen=True)
class Grid:
    """A space whose points are whole numbers, held in a one-dimensional array.

    Args:
        size: The number of points. They are 0 to `size` − 1.

    Example:
        >>> from pacwire.learning import Grid
        >>> Grid(1000).bits
        10
    """

    size: int

    @property
    def features(self) -> int:
        """How many features a point has. It has none, being only a position on the grid."""
        return 0

    @property
    def bits(self) -> int:
        """The bits charged for sending one point."""
        return (self.size - 1).bit_length()

    @property
    def bytes_each(self) -> int:
        """The bytes that one point takes on the wire."""
        return _smallest_dtype(self.size).itemsize

    def pack(self, points: Points) -> bytes:
        """Encode points as bytes. A point outside the space raises ValueError."""
        whole = points.ndim == 1 and points.dtype.kind in "iu"
        if points.size and not (whole and points.min() >= 0 and points.max() < self.size):
            raise ValueError(f"points must be whole numbers from 0 to {self.size - 1}")
        return points.astype(_smallest_dtype(self.size), copy=False).tobytes()

    def unpack(self, data: bytes) -> Points:
        """Decode the bytes that `pack` returned."""
        # Widened, because arithmetic on narrow unsigned numbers wraps silently.
        return np.frombuffer(data, _smallest_dtype(self.size)).astype(np.int64)


@dataclass(frozen=True)
class Column:
    """One entry of the points of `Vectors`.

    Args:
        levels: If given, the entry is a whole number from 0 to `levels` − 1. Otherwise it is a
            32-bit real number, with NaN for a blank.
        categorical: Whether the levels are categories, which have no order.

    Example:
        >>> from pacwire.learning import Column
        >>> Column().bits, Column(levels=16).bits
        (32, 4)
    """

    levels: int | None = None
    categorical: bool = False

    @property
    def bits(self) -> int:
        """The bits charged for sending one value."""
        return REAL_BITS if self.levels is None else (self.levels - 1).bit_length()


def column_for(values: Points) -> Column:
    """The column that holds these numbers: priced by its range if they are small and whole."""
    if np.isin(values, np.arange(MAX_WHOLE_NUMBER_LEVELS)).all():
        return Column(levels=max(int(values.max()) + 1, 2))
    return Column()


@dataclass(frozen=True)
class Vectors:
    """A space whose points are the rows of a two-dimensional float32 array.

    Args:
        columns: What each entry of a row can hold.
        shape: If the rows were made from arrays, such as images, the shape of one of them.
        dtype: The name of those arrays' NumPy type.

    Example:
        >>> from pacwire.learning import Column, Vectors
        >>> Vectors((Column(), Column(levels=4, categorical=True))).bits
        34
    """

    columns: tuple[Column, ...]
    shape: tuple[int, ...] | None = None
    dtype: str | None = None

    def as_given(self, points: Points) -> Points:
        """The points in the shape and type of the arrays that they were made from, if any."""
        if self.shape is None:
            return points
        return points.reshape(len(points), *self.shape).astype(self.dtype, copy=False)

    @property
    def features(self) -> int:
        """How many entries a point has."""
        return len(self.columns)

    @cached_property
    def bits(self) -> int:
        """The bits charged for sending one point."""
        return sum(column.bits for column in self.columns)

    @cached_property
    def _has_levels(self) -> Mask:
        return np.array([column.levels is not None for column in self.columns])

    @cached_property
    def _levels(self) -> list[int]:
        return [column.levels for column in self.columns if column.levels is not None]

    @cached_property
    def _row_dtype(self) -> np.dtype[Any]:
        codes = len(self._levels)
        reals = len(self.columns) - len(self._levels)
        code_type = _smallest_dtype(max(self._levels, default=1))
        return np.dtype([("codes", code_type, (codes,)), ("reals", "<f4", (reals,))])

    def pack(self, points: Points) -> bytes:
        """Encode points as bytes. A point outside the space raises ValueError."""
        if points.shape[1:] != (len(self.columns),):
            raise ValueError(f"points must be rows of {len(self.columns)} numbers")
        codes = points[:, self._has_levels]
        if not ((codes >= 0) & (codes < self._levels) & (codes == np.floor(codes))).all():
            raise ValueError("a column with levels must hold whole numbers below their count")
        rows = np.empty(len(points), self._row_dtype)
        rows["codes"] = codes
        rows["reals"] = points[:, ~self._has_levels]
        return rows.tobytes()

    def unpack(self, data: bytes) -> Points:
        """Decode the bytes that `pack` returned."""
        rows = np.frombuffer(data, self._row_dtype)
        points = np.empty((len(rows), len(self.columns)), np.float32)
        points[:, self._has_levels] = rows["codes"]
        points[:, ~self._has_levels] = rows["reals"]
        return points


Space = Grid | Vectors
