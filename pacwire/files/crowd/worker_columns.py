"""Tells the workers' columns of a wide table from its texts, ids and other metadata.

Workers choose from one set of classes, and agree more often than chance. So the columns are put
in groups that share their values, and the group that agrees best is taken as the workers.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.files.crowd.agreement import agreement_within
from pacwire.files.crowd.names import names_one_worker
from pacwire.files.spellings import loose_key
from pacwire.files.values import BLANKS

MOST_GROUPS = 20
# A column joins a group if the group has this share of its distinct values, or of its cells.
MIN_SHARED_VALUES = 0.1
MIN_SHARED_CELLS = 0.5
MIN_CELLS_PER_CLASS = 3  # values that recur less often are texts or ids
MIN_AGREEMENT = 0.1  # groups that agree less than this are told apart only by their size

Mask = NDArray[np.bool_]


def find_worker_columns(table: pd.DataFrame) -> list[str]:
    """The columns that hold answers. Empty if no two columns have values in common."""
    cells = _FilledCells(table)
    groups = [group for group in islice(cells.group_columns(), MOST_GROUPS) if group.sum() > 1]
    if not groups:
        return []
    workers = cells.grow(max(groups, key=cells.rank), candidates=cells.filled > 0)
    # A column that is filled in for other tasks may be a worker who met other classes.
    return list(table.columns[workers | ~cells.fill_same_rows(workers)])


class _FilledCells:
    """The row, the column and the value of each cell that is not blank, all as numbers."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.names = table.columns
        self.height, self.width = table.shape
        codes, spellings = pd.factorize(table.to_numpy().ravel())
        keys = pd.Series([loose_key(spelling) for spelling in spellings], dtype=object)
        values = pd.factorize(keys.mask(keys.isin(BLANKS)))[0][codes]
        self.row, self.column = np.divmod(np.flatnonzero(values >= 0), self.width)
        self.value = values[values >= 0]
        self.is_first_in_column = ~pd.Series(self.value * self.width + self.column).duplicated()
        self.filled = self._count(np.ones(len(self.value), bool))
        self.distinct = self._count(self.is_first_in_column)

    def group_columns(self) -> Iterator[Mask]:
        """Groups of columns that share values. Each grows from the least varied column left."""
        left = self.filled > 0
        is_constant = self.distinct == 1  # a poor start, so these come last
        variety = self.distinct / np.maximum(self.filled, 1) + is_constant
        while left.any():
            start = np.arange(self.width) == np.where(left, variety, np.inf).argmin()
            group = self.grow(start, candidates=left)
            left = left & ~group
            yield group

    def grow(self, group: Mask, candidates: Mask) -> Mask:
        """Add the candidates that share the group's values, until no more do."""
        while (joining := candidates & ~group & self._share_values(group)).any():
            group = group | joining
        return group

    def rank(self, group: Mask) -> tuple[bool, bool, float]:
        """Higher for a group that is more like a set of workers."""
        own = group[self.column]
        has_classes = own.sum() >= MIN_CELLS_PER_CLASS * len(np.unique(self.value[own]))
        is_named = sum(map(names_one_worker, self.names[group])) > 1
        agreement = agreement_within(self.row[own], self.value[own])
        return is_named, bool(has_classes), max(agreement, MIN_AGREEMENT) * own.sum()

    def fill_same_rows(self, group: Mask) -> Mask:
        """For each column, whether most of its cells are in rows that the group fills too."""
        group_rows = np.bincount(self.row[group[self.column]], minlength=self.height) > 0
        return 2 * self._count(group_rows[self.row]) > self.filled

    def _share_values(self, group: Mask) -> Mask:
        is_shared = np.isin(self.value, self.value[group[self.column]])
        by_values = self._count(is_shared & self.is_first_in_column)
        by_cells = self._count(is_shared)
        return (by_values > MIN_SHARED_VALUES * self.distinct) | (
            by_cells > MIN_SHARED_CELLS * self.filled
        )

    def _count(self, cells: Mask) -> NDArray[np.intp]:
        """How many of these cells each column has."""
        return np.bincount(self.column[cells], minlength=self.width)
