"""Entropy coding of binned rows, with no bits spent on their order.

A row is a list of small whole numbers, with the label first. A block of n rows is sorted and coded
column by column. Rows that agree so far form a group, and the code gives only how many of the
group take each value next. That saves about log₂(n/e) bits a row over coding them one by one.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from pacwire.learning.sample import Indices, Mask
from pacwire.protocol.collaborative.bulk import CodedRows
from pacwire.protocol.compression import range_coder
from pacwire.protocol.compression.multinomial import multinomial_runs, read_multinomial
from pacwire.protocol.compression.range_coder import Decoder, Run
from pacwire.protocol.compression.row_model import ColumnDistribution, fit_columns

BASE = 256  # a column with more values than this is coded as several digits
SMALLEST_BLOCK = 8
LARGEST_BLOCK = 8192
LABEL_PRIOR = 1e-3  # added to each class's count, so that any label can be coded


class BlockCode:
    """A fixed code, fitted to `earlier` rows that both ends hold. Column j is below `sizes[j]`.

    Labels are coded in proportion to `class_counts`, which both ends must know too.
    """

    def __init__(self, earlier: Indices, sizes: Sequence[int]) -> None:
        self._digits = _Digits(sizes)
        self._columns = fit_columns(self._digits.split(earlier), self._digits.sizes)

    def encode(self, rows: Indices, class_counts: Indices) -> CodedRows:
        return CodedRows(len(rows), range_coder.encode(list(self.runs(rows, class_counts))))

    def decode(self, coded: CodedRows, class_counts: Indices) -> Indices:
        """The rows, sorted."""
        return self.read(Decoder(coded.code), coded.count, class_counts)

    def runs(self, rows: Indices, class_counts: Indices) -> Iterator[Run]:
        """What the range coder is given for these rows."""
        rows = self._digits.split(sort_rows(rows))
        groups = _Groups(len(rows))
        for j, model in enumerate(self._models(class_counts)):
            probabilities = model.probabilities(rows[groups.starts])
            if groups.is_single.any():
                alone = rows[groups.starts[groups.is_single], j]
                yield alone, probabilities[groups.is_single]
            if not groups.is_single.all():
                counts = groups.count(rows[:, j], probabilities.shape[1])
                yield from multinomial_runs(counts, probabilities[~groups.is_single])
            groups.split_by(rows[:, j])

    def read(self, decoder: Decoder, count: int, class_counts: Indices) -> Indices:
        """The inverse of `runs`."""
        rows = np.zeros((count, len(self._digits.sizes)), np.int64)
        groups = _Groups(count)
        for j, model in enumerate(self._models(class_counts)):
            probabilities = model.probabilities(rows[groups.starts])
            if groups.is_single.any():
                alone = decoder.decode(probabilities[groups.is_single])
                rows[groups.starts[groups.is_single], j] = alone
            if not groups.is_single.all():
                totals = groups.sizes[~groups.is_single]
                counts = read_multinomial(decoder, totals, probabilities[~groups.is_single])
                values = np.tile(np.arange(counts.shape[1]), len(counts))
                rows[groups.has_company, j] = values.repeat(counts.ravel())
            groups.split_by(rows[:, j])
        return self._digits.join(rows)

    def _models(self, class_counts: Indices) -> list[ColumnDistribution]:
        return [ColumnDistribution(class_counts.astype(float) + LABEL_PRIOR), *self._columns]


class AdaptiveCode:
    """One end of a link. It codes rows in growing blocks, each from all the rows before it.

    The sender and the receiver each keep one, so nothing about the code itself is ever sent.
    """

    def __init__(self, sizes: Sequence[int]) -> None:
        self._sizes = sizes
        self._earlier = np.zeros((0, len(sizes)), np.int64)

    def encode(self, rows: Indices, class_counts: Indices) -> CodedRows:
        """The rows should be in a random order, so that early blocks resemble later ones."""
        runs: list[Run] = []
        for block in self._blocks(len(rows)):
            runs += BlockCode(self._earlier, self._sizes).runs(rows[block], class_counts)
            self._earlier = np.vstack([self._earlier, sort_rows(rows[block])])
        return CodedRows(len(rows), range_coder.encode(runs))

    def decode(self, coded: CodedRows, class_counts: Indices) -> Indices:
        """The rows, in another order."""
        decoder, known = Decoder(coded.code), len(self._earlier)
        for block in self._blocks(coded.count):
            code = BlockCode(self._earlier, self._sizes)
            rows = code.read(decoder, block.stop - block.start, class_counts)
            self._earlier = np.vstack([self._earlier, rows])
        return self._earlier[known:]

    def _blocks(self, count: int) -> list[slice]:
        blocks, start = [], 0
        while start < count:
            wanted = len(self._earlier) + start  # as many as the code was fitted to
            stop = min(start + min(max(wanted, SMALLEST_BLOCK), LARGEST_BLOCK), count)
            blocks.append(slice(start, stop))
            start = stop
        return blocks


def sort_rows(rows: Indices) -> Indices:
    return rows[np.lexsort(rows.T[::-1])]


class _Groups:
    """Runs of sorted rows that agree in every column so far."""

    def __init__(self, rows: int) -> None:
        self._is_start = np.arange(rows) == 0
        self.split_by(np.zeros(rows, np.int64))

    def split_by(self, column: Indices) -> None:
        self._is_start[1:] |= column[1:] != column[:-1]
        self.starts = np.flatnonzero(self._is_start)
        self.sizes = np.diff(self.starts, append=len(column))
        self.is_single: Mask = self.sizes == 1
        self.has_company: Mask = np.repeat(~self.is_single, self.sizes)

    def count(self, column: Indices, size: int) -> Indices:
        """How often each value occurs, in each group of several rows."""
        sizes = self.sizes[~self.is_single]
        cells = np.arange(len(sizes)).repeat(sizes) * size + column[self.has_company]
        return np.bincount(cells, minlength=len(sizes) * size).reshape(-1, size)


class _Digits:
    """Writes each column but the label in base `BASE`, so that no table of counts is large."""

    def __init__(self, sizes: Sequence[int]) -> None:
        columns, units = [0], [1]
        self.sizes = [sizes[0]]
        for j in range(1, len(sizes)):
            places = [BASE**place for place in range(3, 0, -1) if BASE**place < sizes[j]]
            for unit in *places, 1:
                columns.append(j)
                units.append(unit)
                self.sizes.append(min(-(-sizes[j] // unit), BASE))
        self._columns, self._units = np.array(columns), np.array(units)

    def split(self, rows: Indices) -> Indices:
        digits: Indices = rows[:, self._columns] // self._units % np.array(self.sizes)
        return digits

    def join(self, digits: Indices) -> Indices:
        firsts = np.flatnonzero(np.diff(self._columns, prepend=-1))
        return np.add.reduceat(digits * self._units, firsts, axis=1)
