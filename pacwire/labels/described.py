"""Tasks' features or texts, read as points, and a classifier's opinion of each task."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError
from pacwire.files.crowd.by_task import TEXT, only_value, read_by_task
from pacwire.files.crowd.label_file import LabelFile
from pacwire.files.crowd.request import Request
from pacwire.files.features import encode, infer_features, space_of
from pacwire.files.table import Table, TableSource
from pacwire.files.values import Mark, Reading
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.estimators import encoder, reproducibly
from pacwire.learning.sample import Indices, Points, Weights
from pacwire.randomness import generator

FOLDS = 5
FLOOR = 0.001
# Logistic regression's C.
FOR_TEXTS = 10
FOR_FEATURES = 0.1


@dataclass(frozen=True, eq=False)
class Described:
    """The first table describes `tasks`, by their numbers, in its `own` rows."""

    tables: list[Table]
    encoder: Any
    points: list[Points]
    own: Indices
    tasks: Indices
    texts: bool
    notes: list[str]

    def prior(self, labels: Indices, classes: int) -> Weights:
        """Each task's chances, by a classifier that learned from the other folds' labels."""
        from sklearn.base import clone
        from sklearn.linear_model import LogisticRegression

        given = labels[self.tasks]
        known = given != NO_LABEL
        usual = shares(np.bincount(labels[labels != NO_LABEL], minlength=classes)[None] + 1)
        prior = np.tile(usual, (len(labels), 1))
        words = {"ngram_range": (1, 2)} if self.texts else {}
        folds = generator(0, "folds").permutation(len(given)) % FOLDS
        with reproducibly():
            points = clone(self.encoder).set_params(**words).fit_transform(self.points[0][self.own])
            for fold in range(min(FOLDS, len(given))):
                if len(seen := np.unique(given[learned := known & (folds != fold)])) > 1:
                    model = LogisticRegression(
                        C=FOR_TEXTS if self.texts else FOR_FEATURES, max_iter=1000
                    )
                    model.fit(points[learned], given[learned])
                    held_out = self.tasks[folds == fold]
                    prior[held_out] = 0
                    prior[np.ix_(held_out, seen)] = model.predict_proba(points[folds == fold])
        return shares(prior + FLOOR)


def read_described(
    file: LabelFile,
    sources: list[TableSource],
    request: Request,
    *,
    texts: bool,
    decimal: Mark | None = None,
) -> Described:
    """The first source describes the file's tasks, and any second a test set."""
    tables = [_one_row_each(source, request, file.tasks) for source in sources]
    transformer, points = _texts(tables) if texts else _features(tables, decimal)
    numbers = file.tasks.get_indexer(tables[0].rows.iloc[:, 0])
    if not len(own := np.flatnonzero(numbers >= 0)):
        raise InputError(f"{tables[0].name} describes none of the tasks of {file.name}.")
    notes = [note for table in tables for note in table.notes]
    if missing := len(file.tasks) - len(own):
        notes.append(f"{missing:,} task(s) are not in {tables[0].name}, and train no classifier.")
    return Described(tables, transformer, points, own, numbers[own], texts, notes)


def _one_row_each(source: TableSource, request: Request, known: pd.Index) -> Table:
    table = read_by_task(source, request, known)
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
