"""Reading tasks' features or texts, and predicting each task's class from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of
from pacwire.files.crowd.by_task import TEXT, find_value_column, read_by_task
from pacwire.files.crowd.label_file import LabelFile
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.features import encode, infer_features, space_of
from pacwire.files.quantities import DecimalMark
from pacwire.files.table import Table, TableSource
from pacwire.files.values import ValueParser
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.estimators import encoder, reproducibly
from pacwire.learning.sample import Indices, Points, Weights
from pacwire.randomness import generator

FOLDS = 5
SMALLEST_PRIOR = 0.001
# Logistic regression's inverse regularisation strength.
C_FOR_TEXTS = 10
C_FOR_FEATURES = 0.1


@dataclass(frozen=True, eq=False)
class TaskFeatures:
    """`points` has the rows of each of the `tables`, ready for the `encoder`.

    The first table's `rows` describe the label file's `tasks`, given by number. Its other rows are
    the items that are still `unanswered`.
    """

    tables: list[Table]
    encoder: Any
    points: list[Points]
    rows: Indices
    tasks: Indices
    unanswered: pd.Index
    are_texts: bool
    notes: list[str]

    @property
    def id_column(self) -> str:
        return str(self.tables[0].rows.columns[0])

    def predict_prior(self, labels: Indices, classes: int) -> Weights:
        """Each task's class probabilities, from a classifier trained on the other folds' labels."""
        from sklearn.base import clone
        from sklearn.linear_model import LogisticRegression

        class_shares = shares(np.bincount(labels[labels != NO_LABEL], minlength=classes)[None] + 1)
        prior = np.tile(class_shares, (len(labels), 1))
        targets = labels[self.tasks]
        encoder = clone(self.encoder)
        if self.are_texts:
            encoder.set_params(ngram_range=(1, 2))
        model = LogisticRegression(
            C=C_FOR_TEXTS if self.are_texts else C_FOR_FEATURES, max_iter=1000
        )
        with reproducibly():
            points = encoder.fit_transform(self.points[0][self.rows])
            for train, test in split_into_folds(len(targets), seed=0):
                labelled = train[targets[train] != NO_LABEL]
                if len(np.unique(targets[labelled])) > 1:
                    model.fit(points[labelled], targets[labelled])
                    held_out = self.tasks[test]
                    prior[held_out] = 0
                    prior[np.ix_(held_out, model.classes_)] = model.predict_proba(points[test])
        return shares(prior + SMALLEST_PRIOR)


def split_into_folds(rows: int, seed: int) -> list[tuple[Indices, Indices]]:
    """The training and test rows of each fold. A single row has nothing to train on."""
    from sklearn.model_selection import KFold

    if rows < 2:
        return [(np.arange(0), np.arange(rows))]
    random_state = int(generator(seed, "folds").integers(2**32))
    return list(KFold(min(FOLDS, rows), shuffle=True, random_state=random_state).split(range(rows)))


def read_task_features(
    file: LabelFile,
    sources: list[TableSource],
    request: LabelOptions,
    *,
    are_texts: bool,
    decimal: DecimalMark | None = None,
) -> TaskFeatures:
    """Read features or texts. The first source is for the file's tasks, and a second a test set."""
    tables = [_read_one_row_per_task(source, request, file.tasks) for source in sources]
    notes = [note for table in tables for note in table.notes]
    if are_texts:
        transformer, points = _read_texts(tables)
    else:
        transformer, points, column_notes = _read_features(tables, decimal)
        notes += column_notes
    ids = pd.Index(tables[0].rows.iloc[:, 0])
    numbers = file.tasks.get_indexer(ids)
    if not len(rows := np.flatnonzero(numbers >= 0)):
        raise InputError(f"{tables[0].name} describes none of the tasks of {file.name}.")
    if missing := len(file.tasks) - len(rows):
        notes.append(
            f"{tables[0].name} has no row for {count_of(missing, 'task')}, which the classifier "
            "leaves out."
        )
    unanswered = ids[(numbers < 0) & (ids != "")]
    return TaskFeatures(
        tables, transformer, points, rows, numbers[rows], unanswered, are_texts, notes
    )


def _read_one_row_per_task(source: TableSource, request: LabelOptions, known: pd.Index) -> Table:
    table = read_by_task(source, request, known)
    rows = table.rows.drop_duplicates().sort_values(table.rows.columns[0])
    if (again := rows.iloc[:, 0][rows.iloc[:, 0].duplicated()]).size:
        raise InputError(f"{table.name} has different rows for task {again.iloc[0]!r}.")
    return Table(table.name, rows, table.notes)


def _read_texts(tables: list[Table]) -> tuple[Any, list[Points]]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    # The pattern also matches the empty start of a text, so the vocabulary is never empty.
    words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+|^")
    return words, [find_value_column(table, TEXT).to_numpy(object) for table in tables]


def _read_features(
    tables: list[Table], decimal: DecimalMark | None
) -> tuple[Any, list[Points], list[str]]:
    readings = [ValueParser(table, decimal) for table in tables]
    features = infer_features(readings[0], list(tables[0].rows.columns[1:]))
    notes = [note for feature in features for note in feature.notes]
    for test_set in readings[1:]:
        notes += [note for feature in features for note in feature.mismatches(test_set)]
    return encoder(space_of(features)), [encode(features, reading) for reading in readings], notes
