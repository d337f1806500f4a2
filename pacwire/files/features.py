"""A table's columns as points: which are numbers, dates or categories, and their encoding."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from pacwire.errors import InputError
from pacwire.files.text import fold
from pacwire.files.values import BLANKS, Reading
from pacwire.learning import Column, Vectors
from pacwire.learning.sample import Points

# A column this numeric, with this many different numbers, has typos and not categories.
NUMERIC_SHARE = 0.8
NUMERIC_VARIETY = 10


@dataclass(frozen=True)
class Feature:
    """A category's code is its place in `levels`, where blank and unseen values share place 0."""

    name: str
    kind: Literal["number", "date", "category"]
    levels: tuple[str, ...] = ()

    def encode(self, reading: Reading) -> Points:
        column = reading.table.column(self.name)
        text = reading.table.rows[column]
        if self.kind == "category":
            code = {level: place for place, level in enumerate(self.levels)}
            return np.asarray(text.map({v: code.get(fold(v), 0) for v in text.unique()}))
        values = reading.numbers(column) if self.kind == "number" else reading.dates(column)
        if (unread := ~(values.abs() <= np.finfo(np.float32).max)).any():
            raise InputError(
                f"{reading.table.place(column, unread.idxmax())}: {unread.idxmax()[:40]!r} is not "
                f"a {self.kind} that can be used. Correct it, drop the column, or list the column "
                "in world.categorical."
            )
        return np.asarray(text.map(values), np.float64)


def infer_feature(reading: Reading, column: str, *, categorical: bool = False) -> Feature:
    counts = reading.table.rows[column].value_counts()

    def fits(values: pd.Series) -> bool:
        read = values.dropna()
        mostly = counts[read.index].sum() >= NUMERIC_SHARE * counts[values.index].sum()
        return len(read) == len(values) > 0 or (mostly and len(read) > NUMERIC_VARIETY)

    if not categorical and fits(reading.numbers(column)):
        return Feature(column, "number")
    if not categorical and fits(reading.dates(column)):
        return Feature(column, "date")
    return Feature(column, "category", ("", *sorted(set(map(fold, counts.index)) - BLANKS)))


def infer_features(
    reading: Reading, columns: Sequence[str], categorical: Collection[str] = ()
) -> tuple[Feature, ...]:
    return tuple(infer_feature(reading, c, categorical=c in categorical) for c in columns)


def space_of(features: Sequence[Feature]) -> Vectors:
    return Vectors(tuple(Column(len(f.levels) or None, f.kind == "category") for f in features))


def encode(features: Sequence[Feature], reading: Reading) -> Points:
    return np.column_stack([feature.encode(reading).astype(np.float32) for feature in features])
