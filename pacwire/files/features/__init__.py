"""A table's columns as features: numbers, dates, lists of numbers, text or categories."""

from collections.abc import Collection, Sequence

import numpy as np

from pacwire.files.examples import ArrayTable
from pacwire.files.features.arrays import ArrayFeature, infer_array
from pacwire.files.features.base import Feature
from pacwire.files.features.categories import infer_categories
from pacwire.files.features.lists import infer_lists
from pacwire.files.features.numbers import infer_dates, infer_numbers
from pacwire.files.features.texts import infer_texts
from pacwire.files.values import ValueParser
from pacwire.learning import Vectors
from pacwire.learning.sample import Points

__all__ = ["Feature", "encode", "infer_features", "space_of"]


def infer_features(
    parser: ValueParser, columns: Sequence[str], categorical: Collection[str] = ()
) -> tuple[Feature, ...]:
    """Decide each column's type. The `categorical` ones are categories whatever they hold."""
    return tuple(
        infer_categories(parser, column) if column in categorical else _infer(parser, column)
        for column in columns
    )


def space_of(features: Sequence[Feature]) -> Vectors:
    """The space of the points that these features make."""
    columns = tuple(column for feature in features for column in feature.columns)
    if features and isinstance(array := features[0], ArrayFeature):
        return Vectors(columns, array.shape, array.dtype)
    return Vectors(columns)


def encode(features: Sequence[Feature], parser: ValueParser) -> Points:
    """The rows of the parser's table as float32 points."""
    return np.hstack([feature.encode(parser) for feature in features], dtype=np.float32)


def _infer(parser: ValueParser, column: str) -> Feature:
    if isinstance(parser.table, ArrayTable):
        return infer_array(parser.table)
    if parser.number_cells(column).has_digits:
        for infer in (infer_numbers, infer_dates, infer_lists):
            if feature := infer(parser, column):
                return feature
    return infer_texts(parser, column) or infer_categories(parser, column)
