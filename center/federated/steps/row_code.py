"""Coding rows by what earlier rows make likely, so that sites can post in parallel.

A label is coded from its site's class counts. A column's chances are its earlier counts, tilted by
the label or by earlier columns: those that would have coded the earlier rows shortest, each row
judged by the others. Chances use only +, ×, ÷ and √, which every machine rounds alike.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pacwire.center.federated.steps import entropy
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import CodedRows

PRIOR_ROWS = 4  # how much a context leans on the column's own counts
CONTEXTS_TRIED = 10
COLUMNS_BACK = 64
ROWS_JUDGED = 1000
LARGEST_TABLE = 10_000


class Context(NamedTuple):
    """`tilts[c, x]` multiplies the chance of x where column `source` holds c. The label is 0."""

    source: int
    tilts: Weights


@dataclass(frozen=True, eq=False)
class ColumnCode:
    base: Weights
    contexts: Sequence[Context] = ()

    def chances(self, symbols: Indices) -> Weights:
        chances = np.tile(self.base, (len(symbols), 1))
        for source, tilts in self.contexts:
            chances *= tilts[symbols[:, source]]
        return chances


class RowCode:
    """`symbols` are the earlier rows, with the label first, and each column is below its size."""

    def __init__(self, symbols: Indices, sizes: Sequence[int]) -> None:
        self._columns = [_column_code(symbols, j, sizes) for j in range(1, len(sizes))]

    def encode(self, symbols: Indices, class_counts: Indices) -> bytes:
        codes = self._codes(class_counts)
        return entropy.to_bytes([(symbols[:, j], c.chances(symbols)) for j, c in enumerate(codes)])

    def decode(self, rows: CodedRows, class_counts: Indices) -> Indices:
        codes = self._codes(class_counts)
        read = entropy.reader_of(rows.code)
        symbols = np.zeros((rows.count, len(codes)), np.int64)
        for j, code in enumerate(codes):
            symbols[:, j] = read(code.chances(symbols))
        return symbols

    def _codes(self, class_counts: Indices) -> list[ColumnCode]:
        # Rows near a boundary are of a site's rarer classes more often than its others are.
        return [ColumnCode(np.sqrt(class_counts) + 1e-3), *self._columns]


def _column_code(symbols: Indices, j: int, sizes: Sequence[int]) -> ColumnCode:
    counts = np.bincount(symbols[:, j], minlength=sizes[j]) + 0.5
    base = counts / counts.sum()
    if len(symbols) < 2:
        return ColumnCode(base)
    judged = symbols[-ROWS_JUDGED:]
    sources = [
        i for i in {0, *range(max(j - COLUMNS_BACK, 0), j)} if sizes[i] * sizes[j] <= LARGEST_TABLE
    ]
    tables = {i: _Table(symbols[:, [i, j]], sizes[i], base) for i in sources}
    promise = {i: round(table.gain(judged[:, [i, j]]), 6) for i, table in tables.items()}

    contexts = []
    chances = np.tile(base, (len(judged), 1))
    for i in sorted(sources, key=lambda i: (-promise[i], i))[:CONTEXTS_TRIED]:
        tilts, by_others = tables[i].tilts, tables[i].tilts_by_others(judged[:, [i, j]])
        choices = [
            (None, chances),
            (tilts, chances * by_others),
            (np.sqrt(tilts), chances * np.sqrt(by_others)),
        ]
        chosen, chances = min(choices, key=lambda choice: _length(choice[1], judged[:, j]))
        if chosen is not None:
            contexts.append(Context(i, chosen))
    return ColumnCode(base, contexts)


def _length(chances: Weights, symbols: Indices) -> float:
    own = chances[np.arange(len(symbols)), symbols]
    return round(float(np.log2(chances.sum(axis=1) / own).sum()), 6)


class _Table:
    """How often each symbol of a column meets each of a context."""

    def __init__(self, pairs: Indices, contexts: int, base: Weights) -> None:
        cells = np.bincount(pairs[:, 0] * len(base) + pairs[:, 1], minlength=contexts * len(base))
        counts = cells.reshape(contexts, -1).astype(np.float64)
        self._counts = counts + PRIOR_ROWS * base
        self._totals = counts.sum(axis=1) + PRIOR_ROWS
        self._base = base
        self.tilts: Weights = self._counts / self._totals[:, None] / base

    def gain(self, pairs: Indices) -> float:
        context, symbol = pairs.T
        chances = (self._counts[context, symbol] - 1) / (self._totals[context] - 1)
        return float(np.log2(chances / self._base[symbol]).sum())

    def tilts_by_others(self, pairs: Indices) -> Weights:
        counts = self._counts[pairs[:, 0]]
        counts[np.arange(len(pairs)), pairs[:, 1]] -= 1
        tilts: Weights = counts / self._base
        return tilts
