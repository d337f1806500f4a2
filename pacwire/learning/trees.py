"""Tree ensembles with settings that suit a sample of a table, and what they need of its rows."""

import math
from typing import Any

import numpy as np

from pacwire.learning.sample import Mask, Points, Sample
from pacwire.learning.spaces import Column, Vectors

MOST_CATEGORIES = 255  # that scikit-learn's boosted trees take in one column
# They bin each column on at most this many rows, and fail if the column is wholly blank there.
BINNING_ROWS = 200_000
FEWEST_VALUES = 20  # expected among those rows, for a column to be used
FOREST_SIZE = 50
MOST_ROWS_IN_A_TREE = 20_000  # with more, each tree of the forest draws a sample of this size


def small_boosting(sample: Sample, space: Vectors, classes: int) -> Any:
    """Boosted trees that grow with the sample. With many classes, each gets fewer trees."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=100 if classes == 2 else 25,
        learning_rate=0.1 if classes == 2 else 0.2,
        max_leaf_nodes=int(np.clip(math.sqrt(len(sample)) / 6, 4, 31)),
        min_samples_leaf=5,
        l2_regularization=1,
        max_bins=max([64, *(c.levels or 0 for c in space.columns if _is_category(c))]),
        early_stopping=False,
        categorical_features=list(map(_is_category, space.columns)),
        random_state=0,
    )


def extra_trees(sample: Sample, space: Vectors, classes: int) -> Any:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel 2006)."""
    from sklearn.ensemble import ExtraTreesClassifier

    if len(sample) <= MOST_ROWS_IN_A_TREE:
        return ExtraTreesClassifier(FOREST_SIZE, random_state=0)
    return ExtraTreesClassifier(
        FOREST_SIZE, bootstrap=True, max_samples=MOST_ROWS_IN_A_TREE, random_state=0
    )


def find_unusable_columns(points: Points) -> Mask:
    """The columns with too few values for boosted trees to bin. Fill them with a constant."""
    rows = len(points)
    fewest = FEWEST_VALUES * rows / BINNING_ROWS if rows > BINNING_ROWS else 1
    unusable: Mask = np.count_nonzero(~np.isnan(points), axis=0) < fewest
    return unusable


def in_canonical_order(sample: Sample) -> Sample:
    """A sorted copy of the rows, so that a fit does not depend on the order they arrived in."""
    points = sample.points.astype(np.float32)
    return Sample(points, sample.labels)[np.lexsort([*points.view(np.uint32).T, sample.labels])]


def _is_category(column: Column) -> bool:
    return column.categorical and (column.levels or 0) <= MOST_CATEGORIES
