"""The scikit-learn learners that are fitted to uploaded rows, which may be binned."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pacwire.learning.estimators import encoder, reproducibly
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.sample import Mask, Points, Sample, Weights
from pacwire.learning.spaces import Vectors
from pacwire.learning.trees import extra_trees, find_unusable_columns, small_boosting

BOOSTING, EXTRA_TREES = "boosted trees", "extra trees"
LINEAR, SHRUNK_LINEAR = "logistic regression", "strongly regularised logistic regression"


def logistic_regression(sample: Sample, space: Vectors, classes: int, strength: float) -> Any:
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(encoder(space), LogisticRegression(C=1 / strength, max_iter=100))


# Each makes an unfitted classifier to suit a sample, its columns and the number of classes.
LEARNERS: dict[str, Callable[[Sample, Vectors, int], Any]] = {
    BOOSTING: small_boosting,
    EXTRA_TREES: extra_trees,
    LINEAR: partial(logistic_regression, strength=1),
    SHRUNK_LINEAR: partial(logistic_regression, strength=30),
}


@dataclass(frozen=True, eq=False)
class FittedLearner:
    """One learner's model. Its `classifier` is None if the rows had fewer than two classes."""

    classifier: Any
    quantizer: Quantizer
    is_linear: bool
    has_class: Mask
    unusable_columns: Mask

    def predict_proba(self, points: Points) -> Weights:
        """Class probabilities for points as they are in the table."""
        prepare = self.quantizer.positions if self.is_linear else self.quantizer.transform
        return self._probabilities(prepare(points))

    def predict_proba_binned(self, binned: Points) -> Weights:
        """The same for points that have been binned."""
        return self._probabilities(self.quantizer.centers(binned) if self.is_linear else binned)

    def _probabilities(self, inputs: Points) -> Weights:
        known = self.has_class if self.has_class.any() else ~self.has_class
        probabilities = np.tile(known / known.sum(), (len(inputs), 1))
        if self.classifier is not None and len(inputs):
            with reproducibly():
                inputs = np.where(self.unusable_columns, 0, inputs)
                probabilities[:, known] = self.classifier.predict_proba(inputs)
        return probabilities


_recent_fits: OrderedDict[bytes, FittedLearner] = OrderedDict()


def fit_learner(name: str, binned: Sample, quantizer: Quantizer, classes: int) -> FittedLearner:
    """The latest fits are remembered, because the parties in one process fit the same rows."""
    edges = {j: each.tolist() for j, each in quantizer.edges.items()}
    described = name, classes, quantizer.space, edges, sorted(quantizer.continuous)
    rows = binned.points.tobytes() + binned.labels.tobytes()
    key = hashlib.sha256(repr(described).encode() + rows).digest()
    if key not in _recent_fits:
        _recent_fits[key] = _fit(name, binned, quantizer, classes)
    _recent_fits.move_to_end(key)
    while len(_recent_fits) > len(LEARNERS):
        _recent_fits.popitem(last=False)
    return _recent_fits[key]


def _fit(name: str, binned: Sample, quantizer: Quantizer, classes: int) -> FittedLearner:
    is_linear = name in (LINEAR, SHRUNK_LINEAR)
    has_class = np.bincount(binned.labels, minlength=classes) > 0
    unusable = find_unusable_columns(binned.points)
    classifier = None
    if has_class.sum() > 1:
        inputs = quantizer.centers(binned.points) if is_linear else binned.points
        classifier = LEARNERS[name](binned, quantizer.space, classes)
        with reproducibly():
            classifier.fit(np.where(unusable, 0, inputs), binned.labels.astype(np.int64))
        if name == EXTRA_TREES:
            _remove_values_from_thresholds(classifier, quantizer)
    return FittedLearner(classifier, quantizer, is_linear, has_class, unusable)


def _remove_values_from_thresholds(forest: Any, quantizer: Quantizer) -> None:
    """To part one value from the blanks, extra trees take that very value as their threshold.

    A saved model would then hold it. Infinity parts the same rows. All other thresholds are drawn
    as 64-bit floats, so only these are exact as 32-bit ones.
    """
    for tree in (each.tree_ for each in forest.estimators_):
        is_unbinned = (tree.feature >= 0) & ~np.isin(tree.feature, list(quantizer.edges))
        tree.threshold[is_unbinned & (tree.threshold == np.float32(tree.threshold))] = np.inf
