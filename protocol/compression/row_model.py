"""The probabilities that binned rows are coded with, estimated from earlier rows.

A row is a list of small whole numbers, with the label first. Each column starts from its
frequencies in the earlier rows. Those are multiplied by a likelihood ratio for each of a few
*contexts*: the label, or columns further left. The contexts are chosen greedily, by how short they
would have made the earlier rows in a leave-one-out test.

Probabilities use only +, ×, ÷ and √, which every machine rounds alike.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pacwire.learning.sample import Indices, Weights

PRIOR_ROWS = 8  # how strongly a context's counts are smoothed towards the column's frequencies
CONTEXTS_TRIED = 8
COLUMNS_BACK = 64  # how far left a context may be
TEST_ROWS = 1000  # at most, in the leave-one-out test
DECIMALS = 6  # code lengths are rounded, because machines differ in a logarithm's last digits


class Context(NamedTuple):
    """`ratios[c, x]` multiplies the probability of x in rows where `column` holds c."""

    column: int
    ratios: Weights


class ColumnDistribution(NamedTuple):
    frequencies: Weights
    contexts: Sequence[Context] = ()

    def probabilities(self, rows: Indices) -> Weights:
        """For each row, unnormalised. Only the columns to the left of this one are read."""
        probabilities = np.tile(self.frequencies, (len(rows), 1))
        for column, ratios in self.contexts:
            probabilities *= ratios[rows[:, column]]
        return probabilities


def fit_columns(rows: Indices, sizes: Sequence[int]) -> list[ColumnDistribution]:
    """A model of each column after the label. Column j holds numbers below `sizes[j]`."""
    return [_fit_column(rows, j, np.asarray(sizes)) for j in range(1, len(sizes))]


def _fit_column(rows: Indices, j: int, sizes: Indices) -> ColumnDistribution:
    counts = np.bincount(rows[:, j], minlength=sizes[j]) + 0.5
    frequencies = counts / counts.sum()
    if len(rows) < 2:
        return ColumnDistribution(frequencies)
    candidates = np.array([0, *range(max(j - COLUMNS_BACK, 1), j)])
    table = _ContingencyTable(rows[:, candidates], sizes[candidates], rows[:, j], frequencies)
    test = rows[:: -(-len(rows) // TEST_ROWS)]
    symbols = test[:, j]
    gains = table.gains(test[:, candidates], symbols)

    contexts = []
    probabilities = np.tile(frequencies, (len(test), 1))
    length = _code_length(probabilities, symbols)
    for i in np.argsort(-gains, kind="stable")[:CONTEXTS_TRIED]:
        ratios = table.ratios(i)
        left_out = table.leave_one_out_ratios(i, test[:, candidates[i]], symbols)
        best = None
        # Contexts overlap in what they say, so each is tried at full, half and quarter strength.
        for _ in range(3):
            tried = probabilities * left_out
            if (tried_length := _code_length(tried, symbols)) < length:
                length, best = tried_length, (ratios, tried)
            ratios, left_out = np.sqrt(ratios), np.sqrt(left_out)
        if best is not None:
            contexts.append(Context(candidates[i], best[0]))
            probabilities = best[1]
    return ColumnDistribution(frequencies, contexts)


def _code_length(probabilities: Weights, symbols: Indices) -> float:
    own = probabilities[np.arange(len(symbols)), symbols]
    return round(float(np.log2(probabilities.sum(axis=1) / own).sum()), DECIMALS)


class _ContingencyTable:
    """How often each symbol of a column meets each value of each candidate context.

    The candidates' tables are stacked, so that one pass over the rows counts them all.
    """

    def __init__(
        self, contexts: Indices, sizes: Indices, symbols: Indices, frequencies: Weights
    ) -> None:
        self._starts = np.append(0, sizes.cumsum())
        self._frequencies = frequencies
        width = len(frequencies)
        cells = (contexts + self._starts[:-1]) * width + symbols[:, None]
        counts = np.bincount(cells.ravel(), minlength=self._starts[-1] * width).reshape(-1, width)
        self._counts = counts + PRIOR_ROWS * frequencies
        self._totals = counts.sum(axis=1) + PRIOR_ROWS

    def gains(self, contexts: Indices, symbols: Indices) -> Weights:
        """The bits that each candidate alone would save on these rows, up to a constant."""
        lines = contexts + self._starts[:-1]
        probabilities = (self._counts[lines, symbols[:, None]] - 1) / (self._totals[lines] - 1)
        gains: Weights = np.log2(probabilities).sum(axis=0).round(DECIMALS)
        return gains

    def ratios(self, candidate: int) -> Weights:
        lines = slice(self._starts[candidate], self._starts[candidate + 1])
        ratios: Weights = self._counts[lines] / self._totals[lines, None] / self._frequencies
        return ratios

    def leave_one_out_ratios(self, candidate: int, context: Indices, symbols: Indices) -> Weights:
        """For each row, the ratios that the other rows give, up to a constant factor."""
        counts = self._counts[context + self._starts[candidate]]
        counts[np.arange(len(symbols)), symbols] -= 1
        ratios: Weights = counts / self._frequencies
        return ratios
