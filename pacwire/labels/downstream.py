"""A classifier trained on the labels that a protocol bought, scored on tasks that it never saw."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.crowd.by_task import read_truth
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.quantities import DecimalMark
from pacwire.files.table import TableSource
from pacwire.labels.label_set import LabelSet
from pacwire.labels.task_features import FOLDS, read_task_features, split_into_folds
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.estimators import reproducibly
from pacwire.learning.sample import Indices, Points


@dataclass(frozen=True, eq=False)
class DownstreamClassifier:
    """Row i of `points` describes task `tasks[i]`.

    It is scored on the `test` points and labels, or else by cross-validation on `truth`.
    """

    encoder: Any
    tasks: Indices
    points: Points
    truth: Indices
    test: tuple[Points, Indices] | None
    notes: list[str]
    digest: str

    def accuracy(self, labels: Indices, seed: int) -> float:
        """Train on these labels of the file's tasks, and return the accuracy on unseen tasks."""
        targets = labels[self.tasks]
        if self.test:
            points, truth = self.test
            return float((self._predict(targets, points) == truth).mean())
        is_right = []
        for _, fold in split_into_folds(len(targets), seed):
            if len(scored := fold[self.truth[fold] != NO_LABEL]):
                training = targets.copy()
                training[fold] = NO_LABEL
                is_right.append(self._predict(training, self.points[scored]) == self.truth[scored])
        return float(np.concatenate(is_right).mean())

    def _predict(self, labels: Indices, points: Points) -> Indices:
        from sklearn.base import clone
        from sklearn.linear_model import LogisticRegression
        from sklearn.pipeline import make_pipeline

        known = labels != NO_LABEL
        if len(np.unique(labels[known])) < 2:
            return np.full(len(points), labels.max())
        model = make_pipeline(clone(self.encoder), LogisticRegression(max_iter=1000))
        with reproducibly():
            return np.asarray(model.fit(self.points[known], labels[known]).predict(points))


def read_downstream(
    label_set: LabelSet,
    source: TableSource,
    test_source: "TableSource | None",
    test_truth: "TableSource | None",
    *,
    are_texts: bool,
    request: LabelOptions,
    decimal: DecimalMark | None,
) -> DownstreamClassifier:
    file = label_set.file
    sources = [each for each in (source, test_source) if each is not None]
    features = read_task_features(file, sources, request, are_texts=are_texts, decimal=decimal)
    points = features.points
    names = [pd.Index(table.rows.iloc[:, 0]) for table in features.tables]
    notes = list(features.notes)
    if len(features.unanswered):
        unanswered = count_of(len(features.unanswered), "item")
        notes.append(f"The replay leaves out {unanswered} that no worker answered.")
    truth = label_set.truth[features.tasks]
    test = None
    if test_truth is not None:
        labels = read_truth(test_truth, request, names[-1], notes)
        scored = names[-1].isin(labels.index)
        if (seen := names[-1][scored & names[-1].isin(file.tasks)]).size:
            raise InputError(
                f"The test set must be held out, but workers labelled {some_of(seen)}."
            )
        test = points[-1][scored], file.numbered(labels[names[-1][scored]])
        notes.append(f"The classifier is scored on {count_of(scored.sum(), 'test task')}.")
    elif test_source is not None or (truth == NO_LABEL).all():
        raise InputError("Scoring a classifier needs --truth, or a test set with --test-truth.")
    else:
        notes.append(
            f"With no test set, the classifier is scored by {FOLDS}-fold cross-validation."
        )
    digest = hashlib.sha256(repr([t.digest() for t in features.tables]).encode())
    digest.update(test[1].tobytes() if test else b"")
    return DownstreamClassifier(
        features.encoder,
        features.tasks,
        points[0][features.rows],
        truth,
        test,
        notes,
        digest.hexdigest(),
    )
