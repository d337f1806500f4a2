"""The column that names each row's site."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from pacwire.files.spellings import match_spellings, merge_spellings
from pacwire.files.values import ValueParser
from pacwire.learning.sample import Indices

UNKNOWN_SITE = -1


@dataclass(frozen=True, eq=False)
class SiteColumn:
    """The sites' `names`, in alphabetical order, and the number of each row's site."""

    column: str
    names: list[str]
    of_row: Indices
    notes: list[str]


def read_sites(parser: ValueParser, column: str) -> SiteColumn:
    """Find the sites that a column names. Several spellings of one name are one site."""
    cells = parser.cells(column)
    spellings = merge_spellings(cells.counts)
    numbers = {name: number for number, name in enumerate(spellings.names)}
    of_row = cells.by_row(pd.Series(spellings.name_of).map(numbers), UNKNOWN_SITE)
    return SiteColumn(column, spellings.names, of_row, spellings.notes(f"column {column!r}"))


def match_sites(parser: ValueParser, column: str, names: Sequence[str]) -> Indices:
    """For each row of a second table, its site's place in `names`, or `UNKNOWN_SITE`."""
    cells = parser.cells(column)
    numbers = {name: number for number, name in enumerate(names)}
    matches = match_spellings(cells.counts.index, names)
    known = pd.Series({text: numbers[name] for text, name in matches.items()}, dtype=int)
    return cells.by_row(known, UNKNOWN_SITE)
