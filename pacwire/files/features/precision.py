"""Keeping a column's values apart as 32-bit floats, which hold only about seven digits."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

LARGEST_EXACT_INTEGER = 2**53  # of a 64-bit float
# Values this close, for their size, differ only by rounding, as 0.1 + 0.2 does from 0.3.
ROUNDING_ERROR = 1e-14
# A few of a column's many measurements may merge, and no model is the worse for it.
HARMLESS_SHARE_MERGED = 0.05


def choose_offset(distinct: NDArray[np.float64]) -> float:
    """A value to subtract from the sorted values if that keeps many more of them apart, or 0."""
    median = float(np.round(distinct[len(distinct) // 2]))
    return median if 4 * _merged(distinct, median) < _merged(distinct, 0) else 0.0


def count_merged(values: pd.Series, offset: float) -> int:
    """How many values still merge with a neighbour, or 0 if that is harmless.

    `values` has one entry for each distinct text. Whole numbers may be codes, so every one counts.
    """
    finite = values[np.isfinite(values)]
    distinct = np.unique(finite.to_numpy(np.float64))
    merged = _merged(distinct, offset)
    if (distinct % 1 == 0).all():
        return merged + int(finite[finite.abs() > LARGEST_EXACT_INTEGER].duplicated().sum())
    return merged if merged > HARMLESS_SHARE_MERGED * len(distinct) else 0


def _merged(distinct: NDArray[np.float64], offset: float) -> int:
    gaps = np.diff(distinct)
    differ = (gaps >= 1) | (gaps > ROUNDING_ERROR * np.abs(distinct[1:]))
    with np.errstate(over="ignore", invalid="ignore"):
        equal_as_float32 = np.diff((distinct - offset).astype(np.float32)) == 0
    return int(np.count_nonzero(differ & equal_as_float32))
