"""A table with a label column and a column that names each row's player."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pacwire.errors import InputError, some_of, suggest
from pacwire.files.table import Table
from pacwire.files.text import fold
from pacwire.files.values import BLANKS
from pacwire.learning.sample import Indices

MOST_CLASSES = 200
FEWEST_ROWS_A_CLASS = 5


@dataclass(frozen=True, eq=False)
class Groups:
    """A column's values, merged where they differ only in case or spacing, in sorted order."""

    names: list[str]
    of_row: Indices
    merged: list[str]


def group(values: pd.Series, key_of: Callable[[str], str] = fold) -> Groups:
    """Each group is named by its commonest spelling."""
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    keys = {value: key_of(value) for value in counts.index}
    commonest = {key: value for value, key in reversed(keys.items())}
    place = {key: i for i, key in enumerate(sorted(commonest))}
    codes, spellings = pd.factorize(values)
    return Groups(
        [commonest[key] for key in place],
        np.array([place[keys[value]] for value in spellings], np.int64)[codes],
        [value for value, key in keys.items() if value != commonest[key]],
    )


def usable_rows(table: Table, label: str, player: str | None, positive: str | None) -> Table:
    """Without the rows that lack a player or a label, and with a note of how many."""
    labels = table.rows[label].str.lower()
    blanks = BLANKS - {fold(positive or "")} | {""}
    # NA is a gap in a column that has two other values, and a class in one that has not.
    skipped = labels.isin(blanks if labels[~labels.isin(BLANKS)].nunique() > 1 else {""})
    if player:
        skipped |= table.rows[player] == ""
    if skipped.all():
        wanted = f"both {label!r} and {player!r}" if player else repr(label)
        raise InputError(f"{table.name} has no row with {wanted} filled in.")
    if not skipped.any():
        return table
    lacking = f"no {label!r} or no {player!r}" if player else f"no {label!r}"
    note = f"Skipped {skipped.sum():,} row(s) with {lacking}, first row {skipped.idxmax()}."
    return Table(table.name, table.rows[~skipped], (*table.notes, note))


@dataclass(frozen=True)
class ClassNames:
    """The classes of a label column. With a `positive`, they are the rest and that one."""

    names: tuple[str, ...]
    positive: bool = False

    def numbered(self, labels: pd.Series) -> Indices:
        """A label that is none of the names gets a number past the last."""
        numbers = {label_key(name): i for i, name in enumerate(self.names)}
        other = 0 if self.positive else len(self.names)
        found = {label: numbers.get(label_key(label), other) for label in labels.unique()}
        return np.asarray(labels.map(found), np.int64)


def class_names(table: Table, column: str, positive: str | None) -> ClassNames:
    names = group(table.rows[column], label_key).names
    where = f"{table.name}, column {column!r}"
    if len(names) == 1:
        raise InputError(f"{where}: every row has the label {names[0]!r}, so nothing is to learn.")
    if positive is None:
        if len(names) > max(2, min(MOST_CLASSES, len(table.rows) / FEWEST_ROWS_A_CLASS)):
            raise InputError(
                f"{where} has {len(names):,} values in {len(table.rows):,} rows "
                f"({some_of(names)}). There may be {MOST_CLASSES} classes at most, with "
                f"{FEWEST_ROWS_A_CLASS} rows each on average. Group them, or name one to tell from "
                "the rest with --positive."
            )
        return ClassNames(tuple(names))
    keys = list(map(label_key, names))
    if label_key(positive) not in keys:
        raise InputError(f"{where} has no value {positive!r}. {suggest(positive, names)}")
    chosen = keys.index(label_key(positive))
    negative = names[1 - chosen] if len(names) == 2 else f"not {names[chosen]}"
    return ClassNames((negative, names[chosen]), positive=True)


def label_key(value: str) -> str:
    """As `fold`, and 1.0 is the same as 1."""
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", fold(value)).removeprefix("+")
