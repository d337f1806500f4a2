"""Columns of categories."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pacwire.errors import count_of, some_of
from pacwire.files.features.base import Feature
from pacwire.files.synonyms import describe_synonyms, match_values, merge_values
from pacwire.files.values import ValueParser
from pacwire.learning import Column
from pacwire.learning.sample import Points

BLANK_CODE = 0
MIN_ROWS_OF_A_COMMON_LEVEL = 5


@dataclass(frozen=True, eq=False)
class CategoryFeature(Feature):
    """The `levels` are coded from 1 up. Blank and unseen values share the code 0.

    `code_of` gives the code of every spelling that the first table has. `rare_levels` are those
    that only a few of its rows have.
    """

    type = "category"
    levels: tuple[str, ...]
    code_of: Mapping[str, int]
    rare_levels: frozenset[str] = field(default=frozenset(), kw_only=True)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(len(self.levels) + 1, categorical=True),)

    @property
    def summary(self) -> str:
        return some_of(self.levels)

    @property
    def shared_terms(self) -> tuple[str, ...]:
        return self.levels

    def encode(self, parser: ValueParser) -> Points:
        cells = parser.cells(self.name)
        matches = self._match(cells.categories.index)
        codes = pd.Series({text: self.code_of[name] for text, name in matches.items()}, dtype=int)
        return cells.by_row(codes.astype(np.float32), BLANK_CODE)[:, None]

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        counts = parser.cells(self.name).categories
        matches = self._match(counts.index)
        where = f"{parser.table.name}, column {self.name!r}"
        if synonyms := describe_synonyms(matches):
            yield f"{where}: read {synonyms}."
        unseen = counts[~counts.index.isin(matches)].sort_values(ascending=False, kind="stable")
        if not unseen.empty:
            yield (
                f"{where}: {some_of(unseen.index)}, in {count_of(unseen.sum(), 'row')}, cannot be "
                f"found in the training table, which has {self.summary}. Such a value is read as "
                "blank. If it is another spelling, spell both files alike."
            )

    def count_blanks(self, parser: ValueParser) -> int:
        return len(parser.table.rows) - int(parser.cells(self.name).categories.sum())

    def _match(self, distinct: pd.Index) -> dict[str, str]:
        """For each text that has one, its spelling in the first table."""
        texts = distinct.tolist()
        known = {text: text for text in texts if text in self.code_of}
        return known if len(known) == len(texts) else match_values(texts, self.levels) | known


def infer_categories(parser: ValueParser, column: str) -> CategoryFeature:
    counts = parser.cells(column).categories
    spellings = merge_values(counts)
    levels = tuple(spellings.names)
    codes = {level: code for code, level in enumerate(levels, start=BLANK_CODE + 1)}
    code_of = {text: codes[level] for text, level in spellings.name_of.items()}
    notes = tuple(spellings.notes(f"column {column!r}"))
    rows = counts.groupby(counts.index.map(spellings.name_of)).sum()
    rare = frozenset(rows.index[rows < MIN_ROWS_OF_A_COMMON_LEVEL])
    return CategoryFeature(column, levels, code_of, notes=notes, rare_levels=rare)
