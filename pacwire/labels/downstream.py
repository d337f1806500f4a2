"""A classifier trained on the labels that a protocol bought, scored on tasks that it never saw."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.by_task import TEXT, only_value, read_by_task, read_truth
from pacwire.files.features import encode, infer_features, space_of
from pacwire.files.table import Table, TableSource
from pacwire.files.values import Mark, Reading
from pacwire.labels.label_set import Recording
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.estimators import encoder, reproducibly
from pacwire.learning.sample import Indices, Points
from pacwire.randomness import generator

FOLDS = 5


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
    task: str | None,
    decimal: Mark | None,
) -> Downstream:
    file = recording.file
    tables = [_one_row_each(s, task, file.tasks) for s in (source, test_source) if s is not None]
    transformer, points = _texts(tables) if texts else _features(tables, decimal)
    names = [pd.Index(table.rows.iloc[:, 0]) for table in tables]
    numbers = file.tasks.get_indexer(names[0])
    if not (own := numbers >= 0).any():
        raise InputError(f"{tables[0].name} describes none of the tasks of {file.name}.")
    notes = [note for table in tables for note in table.notes]
    if missing := len(file.tasks) - own.sum():
        notes.append(f"{missing:,} task(s) are not in {tables[0].name}, and train no classifier.")

    truth = recording.truth[numbers[own]]
    test = None
    if test_truth is not None:
        labels = read_truth(test_truth, task, names[-1])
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
    digest = hashlib.sha256(repr([t.digest() for t in tables]).encode())
    digest.update(test[1].tobytes() if test else b"")
    return Downstream(
        transformer, numbers[own], points[0][own], truth, test, notes, digest.hexdigest()
    )


def _one_row_each(source: TableSource, task: str | None, known: pd.Index) -> Table:
    table = read_by_task(source, task, known)
    rows = table.rows.drop_duplicates().sort_values(table.rows.columns[0])
    if (again := rows.iloc[:, 0][rows.iloc[:, 0].duplicated()]).size:
        raise InputError(f"{table.name} has different rows for task {again.iloc[0]!r}.")
    return Table(table.name, rows, table.notes)


def _texts(tables: list[Table]) -> tuple[Any, list[Points]]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    # Any run of letters or digits is a word, and so is nothing, so no text leaves it wordless.
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|^")
    return words, [only_value(table, TEXT).to_numpy(object) for table in tables]


def _features(tables: list[Table], decimal: Mark | None) -> tuple[Any, list[Points]]:
    readings = [Reading(table, decimal) for table in tables]
    features = infer_features(readings[0], list(tables[0].rows.columns[1:]))
    return encoder(space_of(features)), [encode(features, reading) for reading in readings]
