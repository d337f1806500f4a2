"""Classifiers as annotators: trained on the labels so far, they give an opinion of every item.

They are cross-fitted. An item with a label is scored by the one fit that left it out, so that the
expert's labels can tell how far to trust each classifier. Other items get the mean of the fits.
"""

from typing import Any

import numpy as np

from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.doubt import Opinion
from pacwire.learning.estimators import reproducibly
from pacwire.learning.sample import Indices, Weights

FOLDS = 4
TREES_PER_FOLD = 40
MOST_TRAINING_ROWS = 15_000  # bounds a batch's time and memory
ROWS_AT_ONCE = 20_000
MOST_BOOSTED_CLASSES = 2  # boosting grows a tree for each class
SMOOTHING = 0.01  # the share of each prediction that is spread evenly over the classes
C_FOR_TEXTS = 10


def opinions_of_models(
    features: Any, labels: Indices, classes: int, weight: float, rng: np.random.Generator
) -> list[Opinion]:
    """Train on the items that have `labels`. The opinions' prior weights add up to `weight`."""
    from scipy.sparse import csr_array, issparse

    labelled = rng.permutation(np.flatnonzero(labels != NO_LABEL))[:MOST_TRAINING_ROWS]
    if len(labelled) < 2 * FOLDS or not features.shape[1]:
        return []
    points = csr_array(features) if issparse(features) else _without_blanks(features)
    learners = _learners(issparse(features), classes, seed=int(rng.integers(2**32)))
    opinions = []
    for learner in learners:
        chances = _cross_fit(learner, points, labels, labelled, classes)
        scores = np.log(chances + SMOOTHING / classes)
        scores -= scores.mean(axis=1, keepdims=True)
        opinions.append(Opinion(scores, weight / len(learners), 0.4))
    return opinions


def _learners(is_sparse: bool, classes: int, seed: int) -> list[Any]:
    from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    if is_sparse:
        return [LogisticRegression(C=C_FOR_TEXTS)]
    linear = make_pipeline(StandardScaler(), LogisticRegression(max_iter=50))
    forest = ExtraTreesClassifier(TREES_PER_FOLD, random_state=seed)
    boosted = HistGradientBoostingClassifier(
        max_iter=60, max_leaf_nodes=12, early_stopping=False, random_state=seed
    )
    return [linear, forest, boosted] if classes <= MOST_BOOSTED_CLASSES else [linear, forest]


def _cross_fit(
    learner: Any, points: Any, labels: Indices, labelled: Indices, classes: int
) -> Weights:
    chances = np.zeros((len(labels), classes))
    share = np.full(len(labels), 1 / FOLDS)
    share[labelled] = 1
    for held_out in np.array_split(labelled, FOLDS):
        training = np.setdiff1d(labelled, held_out)
        scored = np.setdiff1d(np.arange(len(labels)), training)
        seen = np.unique(labels[training])
        if len(seen) == 1:
            chances[scored, seen[0]] += share[scored]
            continue
        with reproducibly():
            learner.fit(points[training], labels[training])
            for rows in np.array_split(scored, 1 + len(scored) // ROWS_AT_ONCE):
                predicted = learner.predict_proba(points[rows])
                chances[np.ix_(rows, seen)] += share[rows, None] * predicted
    return chances


def _without_blanks(features: Any) -> Any:
    from sklearn.impute import SimpleImputer

    with np.errstate(over="ignore"):
        points = np.array(features, np.float32)
    points[np.isinf(points)] = np.nan
    return SimpleImputer(keep_empty_features=True, copy=False).fit_transform(points)
