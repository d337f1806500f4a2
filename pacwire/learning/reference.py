"""The learner that a table's protocols are measured against: trees or a linear model.

Neither is always better: trees need many rows, and a linear model misses interactions. So
cross-validation on the training rows chooses between them, by the user's metric.
"""

import hashlib
import math
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.learning.estimators import encoder, reproducibly
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric
from pacwire.learning.packing import WholeBytes, pack_fitted, require_member, unpack_fitted
from pacwire.learning.sample import Hypothesis, Labels, Mask, Points, Sample, Weights
from pacwire.learning.spaces import Vectors
from pacwire.learning.trees import MOST_CATEGORIES, in_canonical_order

FOLDS = 3
# Trees keep improving with rows, so only the linear models are compared on a subsample.
MOST_ROWS_FOR_LINEAR = 40_000
ENOUGH_VALIDATION_ROWS = 5_000  # later folds are skipped
FEWEST_ROWS_TO_COMPARE_ON = 40  # scikit-learn's trees cannot split fewer
ROWS_IN_A_LEAF = 20  # scikit-learn's default
STRONG_REGULARISATION = 0.03
REMEMBERED_FITS = 2

ClassifierFactory = Callable[[Vectors], Any]
_fits: OrderedDict[bytes, "ReferenceModel"] = OrderedDict()


@dataclass(frozen=True, eq=False)
class ReferenceModel:
    """A fitted classifier, or None if the rows had one class. It holds none of the rows."""

    classifier: Any
    kind: str
    metric: Metric
    class_shares: Weights
    unused_columns: Mask

    def predict_proba(self, points: Points) -> Weights:
        probabilities = np.tile(self.class_shares, (len(points), 1))
        if self.classifier is not None and len(points):
            with reproducibly():
                known = self.classifier.predict_proba(np.where(self.unused_columns, 0, points))
            probabilities[:, self.classifier.classes_] = known
        return probabilities

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(self.metric.classes).cast(labels)


@dataclass(frozen=True)
class ReferenceLearner(WholeBytes):
    """The better of boosted trees and logistic regression, as a hypothesis class."""

    space: Vectors
    metric: Metric
    exact = False
    log_size = None

    @property
    def dimension(self) -> int:
        return 1 + len(self.space.columns)

    def fit(self, sample: Sample, weights: Weights | None = None) -> ReferenceModel:
        """The same rows give the same model, in any order."""
        if weights is not None:
            raise ValueError("the reference learner takes no weights")
        rows = in_canonical_order(sample)
        # `send-all` and the evaluator fit the same rows, and that can take most of a trial.
        content = rows.points.tobytes() + rows.labels.astype(np.int64).tobytes()
        key = hashlib.sha256(repr(self).encode() + content).digest()
        if key not in _fits:
            _fits[key] = self._fit_best(rows)
        while len(_fits) > REMEMBERED_FITS:
            _fits.popitem(last=False)
        return _fits[key]

    def pack(self, h: Hypothesis) -> bytes:
        require_member(h, ReferenceModel, self)
        return pack_fitted(h)

    def unpack(self, packed: bytes) -> Hypothesis:
        h: Hypothesis = unpack_fitted(packed)
        return h

    def _fit_best(self, rows: Sample) -> ReferenceModel:
        if len(rows) < FEWEST_ROWS_TO_COMPARE_ON or len(np.unique(rows.labels)) < 2:
            return self._fit(logistic_regression, rows)
        shuffled = rows[np.random.default_rng(0).permutation(len(rows))]
        trees = boosted_trees if self.metric.classes == 2 else quick_boosted_trees
        losses: dict[ClassifierFactory, float] = {
            boosted_trees: self._validation_loss(trees, shuffled, len(rows))
        }
        for linear in logistic_regression, strongly_regularised:
            losses[linear] = self._validation_loss(linear, shuffled, MOST_ROWS_FOR_LINEAR)
        return self._fit(min(losses, key=losses.__getitem__), rows)

    def _validation_loss(self, factory: ClassifierFactory, rows: Sample, most_rows: int) -> float:
        from sklearn.model_selection import KFold

        labels: list[Labels] = []
        probabilities = []
        for training, validation in KFold(FOLDS).split(rows.points):
            model = self._fit(factory, rows[training[:most_rows]])
            labels.append(rows.labels[validation])
            probabilities.append(model.predict_proba(rows.points[validation]))
            if sum(map(len, labels)) >= ENOUGH_VALIDATION_ROWS:
                break
        shares = self._class_shares(rows)
        value = self.metric.of(np.concatenate(labels), np.concatenate(probabilities), shares)
        return math.inf if math.isnan(value) else self.metric.loss(value)

    def _fit(self, factory: ClassifierFactory, rows: Sample) -> ReferenceModel:
        shares = self._class_shares(rows)
        # A column too sparse to fill one leaf teaches nothing, and can break the trees' binning.
        filled = np.count_nonzero(~np.isnan(rows.points), axis=0)
        unused = filled < min(ROWS_IN_A_LEAF, len(rows) / 2)
        if np.count_nonzero(shares) < 2:
            return ReferenceModel(None, "one label", self.metric, shares, unused)
        classifier = factory(self.space)
        is_linear = hasattr(classifier, "steps")
        labels = rows.labels.astype(np.int64)
        if not is_linear and np.unique(labels, return_counts=True)[1].min() < 2:
            classifier.set_params(early_stopping=False)  # its split needs two rows of each class
        with reproducibly():
            classifier.fit(np.where(unused, 0, rows.points), labels)
        kind = "logistic regression" if is_linear else "boosted trees"
        return ReferenceModel(classifier, kind, self.metric, shares, unused)

    def _class_shares(self, rows: Sample) -> Weights:
        counts = np.bincount(rows.labels, minlength=self.metric.classes)
        return counts / len(rows) if len(rows) else np.full(len(counts), 1 / len(counts))


def boosted_trees(space: Vectors, **settings: float) -> Any:
    """scikit-learn's histogram gradient boosting, told which columns are categories."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    categories = [c.categorical and (c.levels or 0) <= MOST_CATEGORIES for c in space.columns]
    return HistGradientBoostingClassifier(
        categorical_features=categories, random_state=0, **settings
    )


def quick_boosted_trees(space: Vectors) -> Any:
    """The default's total step in fewer rounds, since each round grows a tree for every class."""
    return boosted_trees(space, max_iter=40, learning_rate=0.25, l2_regularization=1)


def logistic_regression(space: Vectors, **settings: float) -> Any:
    """Regularised logistic regression, on scaled numbers and indicators of categories."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(encoder(space), LogisticRegression(max_iter=200, **settings))


def strongly_regularised(space: Vectors) -> Any:
    """Logistic regression for few rows, or a rare class."""
    return logistic_regression(space, C=STRONG_REGULARISATION)
