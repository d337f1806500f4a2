"""The items' columns as numbers, for the model that helps to decide which items are in doubt."""

from typing import Any

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.features import Feature, encode, infer_features, space_of
from pacwire.files.features.categories import CategoryFeature
from pacwire.files.features.texts import TextFeature
from pacwire.files.table import Table
from pacwire.files.values import ValueParser
from pacwire.learning.estimators import encoder

MOST_TERMS = 50_000


def find_features(items: pd.DataFrame, notes: list[str]) -> list[Feature]:
    """The columns that a model can learn from. People and judges are still shown the others."""
    parser = _parser(items)
    features: list[Feature] = []
    for column in items.columns[1:]:
        try:
            [feature] = infer_features(parser, [column])
        except InputError as error:
            notes.append(f"The model leaves out the column {column!r}. {error}")
            continue
        distinct = items[column].nunique()
        only_names_items = isinstance(feature, CategoryFeature) and distinct > len(items) / 2
        if distinct > 1 and not only_names_items:
            features.append(feature)
    return features


def encode_items(items: pd.DataFrame, features: list[Feature]) -> Any:
    """A row for each item, or None if there are no features. With text, the rows are sparse."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfVectorizer

    # The pattern also matches the empty start of a text, so the vocabulary is never empty.
    words = TfidfVectorizer(
        sublinear_tf=True, token_pattern=r"\w+|^", ngram_range=(1, 2), max_features=MOST_TERMS
    )
    texts = [words.fit_transform(items[f.name]) for f in features if isinstance(f, TextFeature)]
    others = [feature for feature in features if not isinstance(feature, TextFeature)]
    if not others:
        return sparse.hstack(texts, format="csr") if texts else None
    numbers = encoder(space_of(others)).fit_transform(encode(others, _parser(items)))
    return sparse.hstack([*texts, sparse.csr_array(numbers)], format="csr") if texts else numbers


def _parser(items: pd.DataFrame) -> ValueParser:
    return ValueParser(Table("The items", items.set_axis(items.index + 1)))
