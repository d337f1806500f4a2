"""Tree ensembles for tables with any number of classes, fitted only when they are asked."""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.learning.estimators import Estimator, Fitted, reproducibly
from pacwire.learning.hypotheses import Constant
from pacwire.learning.labels import label_space
from pacwire.learning.packing import WholeBytes
from pacwire.learning.sample import Hypothesis, Labels, Mask, Points, Sample, Weights
from pacwire.learning.spaces import Column, Vectors

MOST_CATEGORIES = 255  # that scikit-learn's boosted trees take in one column
# Boosted trees bin each column on a part of the rows, and fail if it is wholly blank there. Above
# EARLY_STOPPING_ROWS they leave out a validation set, and they never use more than BINNING_ROWS.
EARLY_STOPPING_ROWS = 10_000
BINNING_ROWS = 200_000
FEWEST_VALUES = 20  # expected in that part, for a column to be used; also the smallest leaf
REMEMBERED = 4
_fits: OrderedDict[bytes, Any] = OrderedDict()


@dataclass(frozen=True, eq=False)
class Trees:
    """A learner and its rows, which are far smaller to keep or ship than the fitted trees.

    `learner(sample, space, classes)` makes the unfitted classifier.
    """

    learner: Callable[[Sample, Vectors, int], Any]
    sample: Sample
    space: Vectors
    classes: int

    def predict_proba(self, points: Points) -> Weights:
        probabilities = np.zeros((len(points), self.classes))
        seen = np.unique(self.sample.labels).astype(np.int64)
        if len(seen) < 2:
            probabilities[:, seen.max(initial=0)] = 1
        elif len(points):
            model = self._fitted()
            with reproducibly():
                probabilities[:, seen] = model.predict_proba(self._filled(points))
        return probabilities

    def predict(self, points: Points) -> Labels:
        return label_space(self.classes).cast(self.predict_proba(points).argmax(axis=1))

    def _filled(self, points: Points) -> Points:
        """The points, with a constant in each column that has too few values to be binned."""
        return np.where(find_unusable_columns(self.sample.points), 0, points)

    def _fitted(self) -> Any:
        """The parties in one process, and its evaluator, fit the same rows once."""
        rows = self.sample.points.tobytes() + self.sample.labels.tobytes()
        key = hashlib.sha256(f"{self.learner.__name__} {self.space} {self.classes}".encode() + rows)
        if (model := _fits.pop(key.digest(), None)) is None:
            model = self.learner(self.sample, self.space, self.classes)
            with reproducibly():
                model.fit(self._filled(self.sample.points), self.sample.labels.astype(np.int64))
        _fits[key.digest()] = model
        while len(_fits) > REMEMBERED:
            _fits.popitem(last=False)
        return model


def pooled_boosting(sample: Sample, space: Vectors, classes: int) -> Any:
    """scikit-learn's defaults. Early stopping holds rows out, and needs two of every class."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    rarest = np.unique(sample.labels, return_counts=True)[1].min()
    return HistGradientBoostingClassifier(
        categorical_features=_categories(space),
        early_stopping="auto" if rarest > 1 else False,
        random_state=0,
    )


def small_boosting(sample: Sample, space: Vectors, classes: int) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier

    return HistGradientBoostingClassifier(
        max_iter=100 if classes == 2 else 25,
        learning_rate=0.1 if classes == 2 else 0.2,
        max_leaf_nodes=int(np.clip(math.sqrt(len(sample)) / 6, 4, 31)),
        min_samples_leaf=5,
        l2_regularization=1,
        max_bins=max([64, *(c.levels or 0 for c in space.columns if _is_category(c))]),
        early_stopping=False,
        categorical_features=_categories(space),
        random_state=0,
    )


def extra_trees(sample: Sample, space: Vectors, classes: int) -> Any:
    """Geurts, Ernst and Wehenkel (2006)."""
    from sklearn.ensemble import ExtraTreesClassifier

    return ExtraTreesClassifier(50, random_state=0)


def find_unusable_columns(points: Points) -> Mask:
    """The columns with too few values for boosted trees to bin. Fill them with a constant."""
    rows = len(points)
    fewest = FEWEST_VALUES * max(rows / BINNING_ROWS, 1) if rows > EARLY_STOPPING_ROWS else 1
    unusable: Mask = np.count_nonzero(~np.isnan(points), axis=0) < fewest
    return unusable


def in_canonical_order(sample: Sample) -> Sample:
    """A sorted copy of the rows, so that a fit does not depend on the order they arrived in."""
    points = sample.points.astype(np.float32)
    return Sample(points, sample.labels)[np.lexsort([*points.view(np.uint32).T, sample.labels])]


def _is_category(column: Column) -> bool:
    return column.categorical and (column.levels or 0) <= MOST_CATEGORIES


def _categories(space: Vectors) -> list[bool]:
    return list(map(_is_category, space.columns))


@dataclass(frozen=True)
class BoostedTrees(WholeBytes):
    """The pooled learner as a hypothesis class."""

    space: Vectors
    classes: int
    exact = False
    log_size = None

    @property
    def dimension(self) -> int:
        return 1 + len(self.space.columns)

    def fit(self, sample: Sample, weights: Weights | None = None) -> Trees:
        if weights is not None:
            raise ValueError("boosted trees take no weights here")
        return Trees(pooled_boosting, in_canonical_order(sample), self.space, self.classes)

    def pack(self, h: Hypothesis) -> bytes:
        """The fitted trees, and none of the rows behind them."""
        if isinstance(h, Trees):
            seen = np.unique(h.sample.labels)
            h = Fitted(h._fitted(), seen.dtype.type) if len(seen) > 1 else Constant(int(seen.sum()))
        return Estimator(None, self.space).pack(h)

    def unpack(self, packed: bytes) -> Hypothesis:
        return Estimator(None, self.space).unpack(packed)
