"""Columns of free text, read as a bag of words."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import count_of, some_of
from pacwire.files.features.base import Feature
from pacwire.files.features.categories import MIN_ROWS_OF_A_COMMON_LEVEL
from pacwire.files.text import fold
from pacwire.files.values import ValueParser
from pacwire.learning import Column
from pacwire.learning.estimators import MOST_INDICATORS
from pacwire.learning.sample import Points

MAX_WORDS = 500
MAX_ENTRIES = 50_000_000  # rows times words, so that a long table gets a shorter vocabulary
MIN_ROWS_PER_WORD = 2
# A column of phrases holds categories if it has few of them, or if each fills many rows.
MAX_PHRASE_CATEGORIES = 255
MIN_ROWS_PER_PHRASE_CATEGORY = 10

# Chinese, Japanese and Thai have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u0e01-\u0e5b\u3040-\u30ff\u3400-\u9fff"
# Python's \w leaves out the vowel signs of India's scripts.
_WORD = rf"[{_UNSPACED}]|(?:[^\W{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+"
_SEVERAL_WORDS = rf"[^\s,;|][\s,;|]+[^\s,;|]|[{_UNSPACED}]{{4}}"


@dataclass(frozen=True, eq=False)
class TextFeature(Feature):
    """One entry for each of `words`: 1 if the text has that word, and otherwise 0.

    `rare_words` are those that only a few rows of the first table have.
    """

    type = "text"
    words: tuple[str, ...]
    rare_words: frozenset[str] = field(default=frozenset(), kw_only=True)

    @property
    def columns(self) -> tuple[Column, ...]:
        return (Column(levels=2),) * len(self.words)

    @property
    def summary(self) -> str:
        return some_of(self.words)

    @property
    def shared_terms(self) -> tuple[str, ...]:
        return self.words

    def encode(self, parser: ValueParser) -> Points:
        cells = parser.cells(self.name)
        texts = cells.filled.index
        present = _vectorizer(self.words).transform(texts).toarray()
        return cells.by_row(pd.DataFrame(present, texts, copy=False), 0)

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        rows = int(parser.cells(self.name).filled.sum())
        unknown = rows - int(self.encode(parser).any(axis=1).sum())
        if unknown > rows / 2:
            yield (
                f"{parser.table.name}, column {self.name!r}: {unknown / rows:.0%} of the texts "
                "have none of the words that were learned from the training table."
            )


def infer_texts(parser: ValueParser, column: str) -> TextFeature | None:
    """The column's feature if it holds many different phrases, sentences or lists of tags."""
    counts = parser.cells(column).filled
    most_categories = np.clip(
        counts.sum() / MIN_ROWS_PER_PHRASE_CATEGORY, MOST_INDICATORS, MAX_PHRASE_CATEGORIES
    )
    if len(counts) <= most_categories or counts.index.str.contains(_SEVERAL_WORDS).mean() < 1 / 2:
        return None

    words_in = _vectorizer().build_analyzer()
    rows_with: Counter[str] = Counter()
    for text, rows in counts.items():
        rows_with.update(dict.fromkeys(words_in(text), rows))
    repeated = [word for word, rows in rows_with.items() if rows >= MIN_ROWS_PER_WORD]
    size = min(MAX_WORDS, MAX_ENTRIES // len(parser.table.rows))
    words = tuple(sorted(repeated, key=lambda word: (-rows_with[word], word))[:size])
    if not words:
        return None
    note = (
        f"Read column {column!r} as text: each row says which of the column's "
        f"{count_of(len(words), 'commonest word')} it has."
    )
    rare = frozenset(word for word in words if rows_with[word] < MIN_ROWS_OF_A_COMMON_LEVEL)
    return TextFeature(column, words, notes=(note,), rare_words=rare)


def find_words(parser: ValueParser, column: str) -> set[str]:
    """Every word that occurs in the column."""
    words_in = _vectorizer().build_analyzer()
    return {word for text in parser.cells(column).filled.index for word in words_in(text)}


def _vectorizer(words: tuple[str, ...] | None = None) -> Any:
    from sklearn.feature_extraction.text import CountVectorizer

    return CountVectorizer(
        preprocessor=_normalise, token_pattern=_WORD, vocabulary=words, binary=True, dtype=np.uint8
    )


def _normalise(text: str) -> str:
    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):  # JSON may write "é" as "\u00e9"
            text = json.dumps(json.loads(text), ensure_ascii=False)
    return fold(text)
