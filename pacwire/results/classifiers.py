"""Learned classifiers that take a user's rows and answer in the user's own labels."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.errors import InputError, suggest
from pacwire.files.features import Feature, encode
from pacwire.files.sites import group
from pacwire.files.table import Table, TableSource, read_table
from pacwire.files.text import Saved, fold
from pacwire.files.values import Mark, Reading
from pacwire.learning import Hypothesis
from pacwire.learning.sample import Points


@dataclass(frozen=True, eq=False)
class TableClassifier:
    """What one player learned from a table. Of two `classes`, the positive is second."""

    _features: tuple[Feature, ...]
    classes: tuple[str, ...]
    _player_column: str | None
    _decimal: Mark | None
    _day_first: bool | None
    _hypothesis: Hypothesis
    _encoding: str | None = None

    def predict(self, rows: TableSource) -> NDArray[np.str_]:
        """The label, as text, of each row of a file or DataFrame with the columns learned from."""
        return self._name(self._points(self._read(rows)))

    def _read(self, rows: TableSource) -> Table:
        return read_table(rows, [feature.name for feature in self._features], Saved(self._encoding))

    def _points(self, table: Table) -> Points:
        return encode(self._features, Reading(table, self._decimal, self._day_first))

    def _name(self, points: Points) -> NDArray[np.str_]:
        return np.array(self.classes)[np.asarray(self._hypothesis.predict(points), np.int64)]


def predict_by_player(
    classifiers: Mapping[str, TableClassifier], source: TableSource
) -> pd.DataFrame:
    """Each row's player, and that player's prediction, indexed by the row's number."""
    first = next(iter(classifiers.values()))
    table = first._read(source)
    one_for_all = len({id(each._hypothesis) for each in classifiers.values()}) == 1
    if first._player_column is None:
        if not one_for_all:
            raise InputError("Each site has its own model, and no column says whose row it is.")
        labels = first._name(first._points(table))
        return pd.DataFrame({"label": labels}, table.rows.index).rename_axis("row")
    column = table.column(first._player_column)
    points = first._points(table)
    players = group(table.rows[column])
    known = {fold(name): name for name in classifiers}
    predicted = np.empty(len(points), object)
    for number, own in pd.Series(players.of_row).groupby(players.of_row).indices.items():
        name = players.names[number]
        if fold(name) not in known:
            hint = suggest(name, classifiers)
            raise InputError(f"{table.place(column, name)}: no player is named {name!r}. {hint}")
        predicted[own] = classifiers[known[fold(name)]]._name(points[own])
    return pd.DataFrame({"player": table.rows[column], "label": predicted}).rename_axis("row")
