"""scikit-learn classifiers as hypothesis classes. Fitting one need not minimise its error."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.hypotheses import Constant
from pacwire.learning.packing import WholeBytes, pack_fitted, require_member, unpack_fitted
from pacwire.learning.sample import Hypothesis, Labels, Points, Sample, Weights
from pacwire.learning.spaces import Vectors

# For one column. Its rarer categories share the last, so a column of ids cannot exhaust memory.
MOST_INDICATORS = 32


@dataclass(frozen=True, eq=False)
class Fitted:
    """A fitted scikit-learn pipeline, for a task with this many `classes`."""

    pipeline: Any
    dtype: type = np.bool_
    classes: int = 2

    def predict(self, points: Points) -> Labels:
        """One label for each point."""
        with reproducibly():
            return np.asarray(self.pipeline.predict(points), self.dtype)

    def predict_proba(self, points: Points) -> NDArray[np.float64]:
        """The probability of each class, as (rows, classes). A class never seen in `fit` gets 0."""
        seen = np.asarray(self.pipeline.classes_, np.int64)
        probabilities = np.zeros((len(points), max(self.classes, seen.max() + 1)))
        with reproducibly():
            probabilities[:, seen] = self._probabilities_of_seen_classes(points, seen)
        return probabilities

    def _probabilities_of_seen_classes(self, points: Points, seen: Labels) -> Any:
        from scipy.special import softmax

        if hasattr(self.pipeline, "predict_proba"):
            return self.pipeline.predict_proba(points)
        if hasattr(self.pipeline, "decision_function"):
            scores = self.pipeline.decision_function(points).astype(np.float64)
            if scores.ndim == 1:  # two classes: the score of the second against the first
                scores = np.column_stack([np.zeros_like(scores), scores])
            if scores.shape[1] == len(seen):  # a one-against-one SVM scores pairs instead
                return softmax(scores, axis=1)
        return self.pipeline.predict(points)[:, None] == seen


@dataclass(frozen=True, eq=False)
class Estimator(WholeBytes):
    """A scikit-learn classifier as a hypothesis class.

    Each fit first encodes the points, using the sample alone. Categories become indicators. Numbers
    are standardised, with far values pulled in, and blanks are filled with the median and marked.

    Args:
        classifier: An unfitted classifier. An unset `random_state` becomes 0, because every party
            must get the same model from the same sample.
        space: The space of the points.
        classes: How many classes the task has, which a small sample may not show.

    Example:
        >>> import numpy as np
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> from pacwire.learning import Column, Estimator, Sample, Vectors
        >>> trees = Estimator(DecisionTreeClassifier(), Vectors((Column(),)))
        >>> model = trees.fit(Sample(np.array([[1.0], [5.0]]), np.array([False, True])))
        >>> model.predict(np.array([[4.0]])).tolist()
        [True]
    """

    classifier: Any
    space: Vectors
    classes: int = 2
    exact = False
    log_size = None

    @property
    def dimension(self) -> int:
        """The VC dimension of halfspaces on the encoded columns, used for any learner."""
        columns = self.space.columns
        return 1 + sum(min(c.levels or 1, MOST_INDICATORS) if c.categorical else 1 for c in columns)

    @property
    def features(self) -> int:
        """About how many entries a point has once it is encoded."""
        return self.dimension

    def fit(self, sample: Sample, weights: Weights | None = None) -> Hypothesis:
        """Fit a fresh copy of the classifier.

        Args:
            sample: The examples to learn from.
            weights: A weight for each example, if they are not all equal.

        Returns:
            A model with `predict` and `predict_proba`, or a constant if there is only one label.
        """
        from sklearn.pipeline import Pipeline

        if len(np.unique(sample.labels)) < 2:
            return Constant(sample.labels.max(initial=0).item())
        pipeline = Pipeline([("encode", encoder(self.space)), ("learn", seeded(self.classifier))])
        weighting = {} if weights is None else {"learn__sample_weight": weights}
        with reproducibly():
            pipeline.fit(sample.points, sample.labels.astype(int), **weighting)
        return Fitted(pipeline, sample.labels.dtype.type, self.classes)

    def pack(self, h: Hypothesis) -> bytes:
        """Encode a fitted model, with its preprocessing, as compressed bytes."""
        if not isinstance(h, Constant):
            require_member(h, Fitted, self)
        return pack_fitted(h)

    def unpack(self, packed: bytes) -> Hypothesis:
        """Decode the bytes that `pack` returned."""
        h: Hypothesis = unpack_fitted(packed)
        return h


def seeded(classifier: Any) -> Any:
    """An unfitted copy, in which every unset `random_state` is 0."""
    from sklearn.base import clone

    fresh = clone(classifier)
    unset = [name for name, value in fresh.get_params().items() if value is None]
    return fresh.set_params(**{name: 0 for name in unset if name.endswith("random_state")})


def encoder(space: Vectors) -> Any:
    """An unfitted transformer from points of `space` to columns that any learner can use."""
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    from pacwire.learning.scaling import FarValueCompressor

    one_hot = OneHotEncoder(
        handle_unknown="infrequent_if_exist",
        max_categories=MOST_INDICATORS,
        sparse_output=False,
        dtype=np.float32,
    )
    fill_blanks = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    standardise = make_pipeline(FarValueCompressor(), fill_blanks, StandardScaler())
    categorical = np.array([column.categorical for column in space.columns])
    # Standardising a 0/1 column would magnify a rare word, and a linear model would overfit it.
    binary = np.array([column.levels == 2 for column in space.columns]) & ~categorical
    return make_column_transformer(
        (one_hot, categorical), (standardise, ~categorical & ~binary), (fill_blanks, binary)
    )


class Halfspaces(Estimator):
    """Linear classifiers, fitted by lightly regularised logistic regression.

    Args:
        space: The space of the points.
        classes: How many classes the task has.

    Example:
        >>> from pacwire.learning import Column, Halfspaces, Vectors
        >>> Halfspaces(Vectors((Column(), Column()))).dimension
        3
    """

    def __init__(self, space: Vectors, classes: int = 2) -> None:
        from sklearn.linear_model import LogisticRegression

        super().__init__(LogisticRegression(C=100, max_iter=500), space, classes)


@contextmanager
def reproducibly() -> Iterator[None]:
    """Run on one thread, because the number of threads changes how sums are rounded.

    Warnings are silenced too, or every small sample would give one.
    """
    with _thread_pools(len(sys.modules)).limit(limits=1), warnings.catch_warnings(action="ignore"):
        yield


@lru_cache(1)
def _thread_pools(modules: int) -> Any:
    """Cached by the number of imported `modules`, since an import may load another thread pool."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
