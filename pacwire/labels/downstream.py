"""A classifier trained on the labels that a protocol bought, scored on tasks that it never saw."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd.by_task import read_truth
from pacwire.files.crowd.request import Request
from pacwire.files.table import TableSource
from pacwire.files.values import Mark
from pacwire.labels.described import FOLDS, read_described
from pacwire.labels.label_set import Recording
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.estimators import reproducibly
from pacwire.learning.sample import Indices, Points
from pacwire.randomness import generator


@dataclass(frozen=True, eq=False)
class Downstream:
    """`tasks` numbers the rows of `points`. With no `test` set, it cross-validates on `truth`."""

    encoder: Any
    tasks: Indices
    points: Points
    truth: Indices
    test: tuple[Points, Indices] | None
    notes: list[str]
    digest: str

    def accuracy(self, labels: Indices, seed: int) -> float:
        learned = labels[self.tasks]
        if self.test:
            return float((self._predict(learned, self.test[0]) == self.test[1]).mean())
        folds = generator(seed, "folds").permutation(len(learned)) % FOLDS
        right = []
        for fold in range(FOLDS):
            if (scored := (folds == fold) & (self.truth != NO_LABEL)).any():
                unseen = np.where(folds == fold, NO_LABEL, learned)
                right.append(self._predict(unseen, self.points[scored]) == self.truth[scored])
        return float(np.concatenate(right).mean())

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
    recording: Recording,
    source: TableSource,
    test_source: "TableSource | None",
    test_truth: "TableSource | None",
    *,
    texts: bool,
    request: Request,
    decimal: Mark | None,
) -> Downstream:
    file = recording.file
    sources = [each for each in (source, test_source) if each is not None]
    described = read_described(file, sources, request, texts=texts, decimal=decimal)
    points = described.points
    names = [pd.Index(table.rows.iloc[:, 0]) for table in described.tables]
    notes = list(described.notes)
    truth = recording.truth[described.tasks]
    test = None
    if test_truth is not None:
        labels = read_truth(test_truth, request, names[-1], notes)
        scored = names[-1].isin(labels.index)
        if (seen := names[-1][scored & names[-1].isin(file.tasks)]).size:
            raise InputError(
                f"The test set must be held out, but workers labelled {some_of(seen)}."
            )
        test = points[-1][scored], file.numbered(labels[names[-1][scored]])
        notes.append(f"The classifier is scored on {scored.sum():,} test tasks.")
    elif test_source is not None or (truth == NO_LABEL).all():
        raise InputError("Scoring a classifier needs --truth, or a test set with --test-truth.")
    else:
        notes.append(
            f"With no test set, the classifier is scored by {FOLDS}-fold cross-validation."
        )
    digest = hashlib.sha256(repr([t.digest() for t in described.tables]).encode())
    digest.update(test[1].tobytes() if test else b"")
    return Downstream(
        described.encoder,
        described.tasks,
        points[0][described.own],
        truth,
        test,
        notes,
        digest.hexdigest(),
    )
