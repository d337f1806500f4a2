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
from pacwire.learning.sample import Indices, Labels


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
    return Groups(
        [commonest[key] for key in place],
        values.map({value: place[key] for value, key in keys.items()}).to_numpy(np.int64),
        [value for value, key in keys.items() if value != commonest[key]],
    )


def usable_rows(table: Table, label: str, player: str, positive: str | None) -> Table:
    """Without the rows that lack a player or a label, and with a note of how many."""
    labels = table.rows[label].str.lower()
    blanks = BLANKS - {fold(positive or "")} | {""}
    # NA is a gap in a column that has two other values, and a class in one that has not.
    unlabelled = labels.isin(blanks if labels[~labels.isin(BLANKS)].nunique() > 1 else {""})
    skipped = unlabelled | (table.rows[player] == "")
    if skipped.all():
        raise InputError(f"{table.name} has no row with both {label!r} and {player!r} filled in.")
    note = (
        f"Skipped {skipped.sum():,} row(s) with no {label!r} or no {player!r}, "
        f"first row {skipped.idxmax()}."
    )
    notes = (*table.notes, note) if skipped.any() else table.notes
    return Table(table.name, table.rows[~skipped], notes)


def binary_labels(
    table: Table, column: str, positive: str | None
) -> tuple[Labels, tuple[str, str]]:
    """Each row's label, and the names of the negative and the positive class."""
    classes = group(table.rows[column], label_key)
    names = classes.names
    where = f"{table.name}, column {column!r}"
    if len(names) == 1:
        raise InputError(f"{where}: every row has the label {names[0]!r}, so nothing is to learn.")
    if positive is None and len(names) > 2:
        raise InputError(
            f"{where} has {len(names):,} values ({some_of(names)}), and labels must be binary. "
            "Name the one to tell from the rest with --positive."
        )
    keys = list(map(label_key, names))
    if positive is not None and label_key(positive) not in keys:
        raise InputError(f"{where} has no value {positive!r}. {suggest(positive, names)}")
    chosen = 1 if positive is None else keys.index(label_key(positive))
    negative = names[1 - chosen] if len(names) == 2 else f"not {names[chosen]}"
    return classes.of_row == chosen, (negative, names[chosen])


def label_key(value: str) -> str:
    """As `fold`, and 1.0 is the same as 1."""
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", fold(value)).removeprefix("+")
