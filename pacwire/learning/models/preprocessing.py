"""A table's rows as the inputs of a neural network, with scales that are cheap to send."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Mask, Points
from pacwire.learning.spaces import Column, Vectors

Floats = NDArray[np.float32]
CLIP = 5  # standard deviations
SKEWED = 1  # the skewness above which a column is put on a logarithmic scale
MOST_INDICATORS = 64  # for one column; later categories share the last


class ColumnScale(NamedTuple):
    """How to standardise one column, after taking a signed logarithm if it `is_logarithmic`."""

    is_logarithmic: bool = False
    mean: float = 0.0
    deviation: float = 1.0


def measure_scale(values: Points) -> ColumnScale:
    """Far values, such as a code of −999, are left out, so that they cannot flatten the rest."""
    from pacwire.learning.scaling import FarValueCompressor

    values = values[np.isfinite(values)].astype(np.float64)
    if not len(values):
        return ColumnScale()
    usual_range = FarValueCompressor().fit(values[:, None])
    usual = values[(usual_range.low_ <= values) & (values <= usual_range.high_)]
    if not usual.std():
        return ColumnScale(mean=usual.mean())
    skewness = np.mean(((usual - usual.mean()) / usual.std()) ** 3)
    if is_logarithmic := bool(abs(skewness) > SKEWED):
        usual = signed_log(usual)
    return ColumnScale(is_logarithmic, usual.mean(), usual.std())


def signed_log(values: Points) -> Points:
    logarithms: Points = np.sign(values) * np.log1p(np.abs(values))
    return logarithms


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Standardises the numbers, with a blank at the mean, and one-hot encodes the categories.

    Each array has an entry for every column of `space`, and those of categories are not used.
    """

    space: Vectors
    is_logarithmic: Mask
    means: Floats
    deviations: Floats

    @staticmethod
    def measured(space: Vectors, points: Points) -> "Preprocessor":
        """The scales of rows that are all in one place."""
        columns = zip(space.columns, points.T, strict=True)
        scales = [measure_scale(x) if needs_scale(each) else ColumnScale() for each, x in columns]
        is_logarithmic, means, deviations = np.array(scales, np.float32).T
        return Preprocessor(space, is_logarithmic > 0, means, deviations)

    def transform(self, points: Points) -> Floats:
        numeric = np.array([not column.categorical for column in self.space.columns])
        numbers = points[:, numeric]
        numbers = np.where(self.is_logarithmic[numeric], signed_log(numbers), numbers)
        deviations = np.where(self.deviations > 0, self.deviations, 1)[numeric]
        with np.errstate(over="ignore"):
            parts = [np.nan_to_num((numbers - self.means[numeric]) / deviations).clip(-CLIP, CLIP)]
        for j in np.flatnonzero(~numeric):
            count = count_inputs(self.space.columns[j])
            parts.append(points[:, [j]].clip(max=count - 1) == np.arange(count))
        return np.hstack(parts, dtype=np.float32)


def needs_scale(column: Column) -> bool:
    """Categories, and columns of zeros and ones, need none."""
    return not column.categorical and column.levels != 2


def count_inputs(column: Column) -> int:
    """How many inputs a column becomes."""
    return min(column.levels or 1, MOST_INDICATORS) if column.categorical else 1
