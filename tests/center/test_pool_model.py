"""Models trained on a pool's rows."""

from dataclasses import replace

import numpy as np
import pytest
from pools import FOUR, pool, table
from pytest import approx
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.svm import LinearSVC

from pacwire.learning import Sample
from pacwire.learning.metrics import METRICS
from pacwire.trials.prepare import prepare


class OnlyPredicts(ClassifierMixin, BaseEstimator):
    def fit(self, points, labels):
        self.inner_ = LogisticRegression().fit(points, labels)
        return self

    def predict(self, points):
        return self.inner_.predict(points)


def trained(learner, classes):
    """A model that saw only these of the four classes, its training rows, and their labels."""
    crowd = prepare(pool(FOUR, learner=learner), "repeated-labels").world.populate(0)
    rows = np.flatnonzero(np.isin(crowd.truth(np.arange(600)), classes))
    labels = crowd.truth(rows)
    return crowd.holdout.hypotheses.fit(Sample(rows, labels)), rows, labels


@pytest.mark.parametrize("learner", [LogisticRegression(), LinearSVC(), OnlyPredicts()])
@pytest.mark.parametrize("classes", [[2], [1, 3], [0, 2, 3]])
def test_probabilities_cover_every_class_and_agree_with_the_predictions(learner, classes):
    model, rows, _ = trained(learner, classes)
    probabilities = model.predict_proba(rows)
    assert probabilities.shape == (len(rows), 4)
    assert probabilities[:, classes].sum(axis=1) == approx(1, abs=1e-5)
    assert not np.delete(probabilities, classes, axis=1).any()
    assert np.array_equal(probabilities.argmax(axis=1), model.predict(rows))
    assert model.predict_proba(model.pool.points[rows]) == approx(probabilities, abs=1e-5)


def test_a_decision_function_keeps_its_ranking():
    model, rows, labels = trained(LinearSVC(), [1, 3])
    scores = model.classifier.decision_function(model.pool.encoded(rows))
    auc = roc_auc_score(labels == 3, model.predict_proba(rows)[:, 3])
    assert auc == approx(roc_auc_score(labels == 3, scores))


def test_a_balanced_metric_makes_the_model_predict_a_rare_class():
    holdout = prepare(pool(table(2400, rare=True)), "repeated-labels").world.populate(0).holdout
    rare = holdout.training.points[holdout.training.labels == 0]

    def recall(name):
        model = replace(holdout.hypotheses, metric=METRICS[name]).fit(holdout.training)
        return (model.predict(rare) == 0).mean()

    assert recall("error") < recall("balanced-error") == 1
