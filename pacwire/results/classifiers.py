"""Learned classifiers that take a user's rows and answer in the user's own labels."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.errors import InputError, suggest
from pacwire.files.examples import read_examples
from pacwire.files.schema import TableSchema
from pacwire.files.sites import UNKNOWN_SITE, match_sites
from pacwire.files.table import TableSource
from pacwire.files.text import TextFormat
from pacwire.files.values import ValueParser
from pacwire.learning import Hypothesis
from pacwire.learning.metrics import probabilities_of
from pacwire.learning.models.trainable import TrainedModel
from pacwire.learning.sample import Points


class NewRows(NamedTuple):
    """Rows to label, and notes on how they differ from the table that was learned from."""

    parser: ValueParser
    points: Points
    notes: list[str]


@dataclass(frozen=True, eq=False)
class TableClassifier:
    """What one player learned from a table.

    It reads new rows in the same way as that table, and matches their columns by name. Anything
    that does not match, such as an unseen category, gives a warning.

    Example:
        >>> found = pacwire.collaborate(
        ...     "tour/sites.csv", label="failed", player="site", learner="tree",
        ...     protocols="send-all", backend="inprocess",
        ... )
        >>> classifier = found.results[0].classifiers["north"]
        >>> classifier.predict("tour/sites.csv").shape
        (1600,)
        >>> classifier.predict_proba("tour/sites.csv").shape
        (1600, 2)
    """

    _schema: TableSchema
    _player_column: str | None
    _encoding: str | None
    _hypothesis: Hypothesis

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes. If a positive class was named, it is the second."""
        return self._schema.label.classes

    @property
    def module(self) -> Any:
        """For a run with `model=`, a new `torch.nn.Module` with the trained weights."""
        if not isinstance(self._hypothesis, TrainedModel):
            raise InputError("This classifier is not a PyTorch model: run with model=.")
        return self._hypothesis.module

    def predict(self, rows: TableSource) -> NDArray[np.str_]:
        """Label new rows.

        Args:
            rows: A file or DataFrame with the columns that were learned from.

        Returns:
            The label of each row, as text.
        """
        new = self._read(rows)
        warn_of(new.notes)
        return self._label(new.points)

    def predict_proba(self, rows: TableSource) -> NDArray[np.float64]:
        """Give the probability of each class for new rows.

        Args:
            rows: A file or DataFrame with the columns that were learned from.

        Returns:
            An array of shape (rows, classes), with its columns in the order of `classes`.
        """
        new = self._read(rows)
        warn_of(new.notes)
        return probabilities_of(self._hypothesis, new.points, len(self.classes))

    def _read(self, rows: TableSource) -> NewRows:
        named = [self._schema.label.name, self._player_column]
        expected, text_format = self._schema.feature_names, TextFormat(self._encoding)
        table = read_examples(rows, expected, text_format, named=named)
        parser = self._schema.parser_for(table)
        return NewRows(parser, self._schema.encode(parser), list(self._schema.mismatches(parser)))

    def _label(self, points: Points) -> NDArray[np.str_]:
        return np.array(self.classes)[np.asarray(self._hypothesis.predict(points), np.int64)]


def predict_by_player(
    classifiers: Mapping[str, TableClassifier], source: TableSource
) -> pd.DataFrame:
    """Each row's player, and that player's prediction, indexed by the row's number."""
    predictions, notes = predict_with_notes(classifiers, source)
    warn_of(notes)
    return predictions


def predict_with_notes(
    classifiers: Mapping[str, TableClassifier], source: TableSource
) -> tuple[pd.DataFrame, list[str]]:
    """As `predict_by_player`, with notes on what does not match in place of warnings."""
    first = next(iter(classifiers.values()))
    parser, points, notes = first._read(source)
    table = parser.table
    if first._player_column is None:
        if len({id(each._hypothesis) for each in classifiers.values()}) > 1:
            raise InputError("Each site has its own model, and no column says whose row it is.")
        labels = first._label(points)
        return pd.DataFrame({"label": labels}, table.rows.index).rename_axis("row"), notes

    players = table.rows[table.column(first._player_column)]
    owners = match_sites(parser, first._player_column, list(classifiers))
    for name in players[owners == UNKNOWN_SITE]:
        where = parser.place(first._player_column, name)
        raise InputError(f"{where}: no player is named {name!r}. {suggest(name, classifiers)}")
    predicted = np.empty(len(points), object)
    in_order = list(classifiers.values())
    for number, own in pd.Series(owners).groupby(owners).indices.items():
        predicted[own] = in_order[number]._label(points[own])
    return pd.DataFrame({"player": players, "label": predicted}).rename_axis("row"), notes


def warn_of(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(note, stacklevel=3)
