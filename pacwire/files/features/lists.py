"""Columns with a list of numbers in each cell, such as an embedding."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of
from pacwire.files.features.base import MIN_SHARE_OF_TYPE, Feature
from pacwire.files.features.numbers import LARGEST_NUMBER
from pacwire.files.values import ValueParser
from pacwire.learning import Column
from pacwire.learning.sample import Points

_ENTRY = r'"?(?:[+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|null|none|\.\.\.)"?'
_ENTRIES = rf"{_ENTRY}(?:[\s,;\[\]]+{_ENTRY})*"
# As JSON, Python, NumPy and PostgreSQL write lists. "(0, 10]" is an interval, and is not one.
_BRACKETED = rf"(?i)\[[\s\[]*{_ENTRIES}[\s\]]*\]|\(\s*{_ENTRIES},?\s*\)|\{{{_ENTRIES}\}}"
_BARE_DECIMALS = r"(?i)-?\d+\.\d+(e[+-]?\d+)?([\s,;]+-?\d+\.\d+(e[+-]?\d+)?)+"
_BRACKETS_AND_SEPARATORS = str.maketrans(dict.fromkeys('[](){},;"', " "))
_EMPTY_LIST = "[]"


@dataclass(frozen=True, eq=False)
class ListFeature(Feature):
    """Each of a list's `length` numbers is one entry of the point."""

    type = "list"
    length: int

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(),) * self.length

    @property
    def summary(self) -> str:
        return f"{count_of(self.length, 'number')} in each cell"

    @property
    def shared_terms(self) -> tuple[str, ...]:
        return (str(self.length),)

    def encode(self, parser: ValueParser) -> Points:
        cells = parser.cells(self.name)
        texts = cells.filled.index.drop(_EMPTY_LIST, errors="ignore")
        vectors = np.empty((len(texts), self.length), np.float32)
        for row, text in enumerate(texts):
            numbers = _parse(text)
            if numbers is None or len(numbers) != self.length:
                raise InputError(
                    f"{parser.place(self.name, text)}: {text[:40]!r} is not a whole list of "
                    f"{count_of(self.length, 'number')}, as the other cells are. Make the lists "
                    "one length, or give the column to --drop."
                )
            vectors[row] = numbers
        return cells.by_row(pd.DataFrame(vectors, texts, copy=False))


def infer_lists(parser: ValueParser, column: str) -> ListFeature | None:
    """The column's feature if it holds vectors. Whole numbers in uneven lists are tags instead."""
    cells = parser.cells(column)
    texts = cells.filled.index.drop(_EMPTY_LIST, errors="ignore")
    lists = texts[texts.str.fullmatch(_BRACKETED) | texts.str.fullmatch(_BARE_DECIMALS)]
    if lists.empty or cells.rows_with(lists) < MIN_SHARE_OF_TYPE * cells.rows_with(texts):
        return None
    lengths = pd.Series([len(_split(text)) for text in lists])
    if lengths.nunique() > 1 and not lists.str.contains(".", regex=False).any():
        return None
    return ListFeature(column, int(lengths.mode().iloc[0]))


def _split(text: str) -> list[str]:
    return text.translate(_BRACKETS_AND_SEPARATORS).split()


def _parse(text: str) -> Points | None:
    entries = _split(text.lower().replace("null", "nan").replace("none", "nan"))
    try:
        numbers = np.array(entries, np.float64)
    except ValueError:
        return None
    return None if (np.abs(numbers) > LARGEST_NUMBER).any() else numbers
