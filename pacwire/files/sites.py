"""The column that names each row's site."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pacwire.files.spellings import match_spellings, merge_spellings
from pacwire.files.text import fold
from pacwire.files.values import Reading
from pacwire.learning.sample import Indices

UNKNOWN_SITE = -1


@dataclass(frozen=True, eq=False)
class SiteColumn:
    """The sites' `names`, in alphabetical order, and the number of each row's site."""

    column: str
    names: list[str]
    of_row: Indices
    notes: list[str]


def read_sites(parser: Reading, column: str) -> SiteColumn:
    """Find the sites that a column names. Several spellings of one name are one site."""
    cells = parser.cells(column)
    spellings = merge_spellings(cells.counts)
    numbers = {name: number for number, name in enumerate(spellings.names)}
    of_row = cells.by_row(pd.Series(spellings.name_of).map(numbers), UNKNOWN_SITE)
    return SiteColumn(column, spellings.names, of_row, spellings.notes(f"column {column!r}"))


def match_sites(parser: Reading, column: str, names: Sequence[str]) -> Indices:
    """For each row of a second table, its site's place in `names`, or `UNKNOWN_SITE`."""
    cells = parser.cells(column)
    numbers = {name: number for number, name in enumerate(names)}
    matches = match_spellings(cells.counts.index, names)
    known = pd.Series({text: numbers[name] for text, name in matches.items()}, dtype=int)
    return cells.by_row(known, UNKNOWN_SITE)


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


def label_key(value: str) -> str:
    """As `fold`, and 1.0 is the same as 1."""
    return re.sub(r"^([+-]?\d+)[.,]0{1,2}$", r"\1", fold(value)).removeprefix("+")
