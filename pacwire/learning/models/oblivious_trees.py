"""Sums of oblivious trees, over columns that are binned by their declared ranges alone.

An oblivious tree makes the same split at every node of a level, so a row's leaf is a number with
one digit for each split.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices, Points, Weights
from pacwire.learning.spaces import Vectors

Bins = NDArray[np.unsignedinteger[Any]]

# The cells of a histogram, as shares of a column's range. They are fine near the low end, where
# counts and amounts crowd, and where the values lie if the declared range is generous.
CELL_EDGES = np.array([0, 4.0**-6, 4.0**-5, 4.0**-4, 4.0**-3, 1 / 32, *np.arange(1, 17) / 16])
CELLS = len(CELL_EDGES) - 1
BINS_IN_A_CELL = 8
BLANK_BIN = CELLS * BINS_IN_A_CELL
LARGEST_CODE = EVERY_LEVEL = 511  # of a split
AVERAGED_SHARE = 1 / 4  # of the trees
_BIN_EDGES = np.interp(np.arange(1, BLANK_BIN) / BINS_IN_A_CELL, np.arange(CELLS + 1), CELL_EDGES)


class ObliviousSplit(NamedTuple):
    """In a column of numbers, `code` is twice the first bin that goes right, plus 1 if blanks do.

    In a column of categories, it picks one way to divide the levels into two halves. The code
    `EVERY_LEVEL` gives each level a branch of its own.
    """

    column: int
    code: int


@dataclass(frozen=True, eq=False)
class DeclaredBins:
    """Bins that depend on no row. `bounds` has the range of each column of numbers."""

    space: Vectors
    bounds: Sequence[tuple[float, float] | None]

    @cached_property
    def numeric_columns(self) -> list[int]:
        return [column for column, ends in enumerate(self.bounds) if ends is not None]

    def edges_of(self, column: int) -> Weights:
        """The edges between the bins of a column of numbers."""
        ends = self.bounds[column]
        assert ends is not None
        return np.asarray(ends[0] + (ends[1] - ends[0]) * _BIN_EDGES)

    def transform(self, points: Points) -> Bins:
        """Each row's bins, with a row of the result for each column. A level is its own bin."""
        most = max(BLANK_BIN, *(column.levels or 0 for column in self.space.columns))
        bins = np.empty(points.T.shape, np.min_scalar_type(most))
        for column, (values, ends) in enumerate(zip(points.T, self.bounds, strict=True)):
            if ends is None:
                bins[column] = values
            else:
                edges = self.edges_of(column)
                bins[column] = np.where(np.isnan(values), BLANK_BIN, edges.searchsorted(values))
        return bins

    def branches_of(self, split: ObliviousSplit) -> Bins:
        """For each bin of the split's column, the branch that its rows take."""
        if self.bounds[split.column] is not None:
            first_right, blank_branch = divmod(split.code, 2)
            return np.append(np.arange(BLANK_BIN) >= first_right, blank_branch).astype(np.uint8)
        levels = self.space.columns[split.column].levels or 1
        if split.code == EVERY_LEVEL:
            return np.arange(levels, dtype=np.min_scalar_type(levels))
        # A hash, since NumPy's generators may differ between the versions at two sites.
        digest = hashlib.shake_128(f"{split.column} {split.code}".encode()).digest(4 * levels)
        keys = np.frombuffer(digest, "<u4")
        ranks = keys[1:].argsort(kind="stable").argsort()
        return np.append(keys[0] % 2, (ranks + split.code) % 2).astype(np.uint8)  # blanks first

    def tree_of(self, splits: Sequence[ObliviousSplit]) -> "ObliviousTree":
        columns = tuple(split.column for split in splits)
        return ObliviousTree(columns, tuple(map(self.branches_of, splits)))


@dataclass(frozen=True, eq=False)
class ObliviousTree:
    """For each split, a column, and the branch of each of its bins."""

    columns: tuple[int, ...]
    branches: tuple[Bins, ...]

    @cached_property
    def _widths(self) -> list[int]:
        return [max(int(each.max()) + 1, 2) for each in self.branches]

    @property
    def leaves(self) -> int:
        return math.prod(self._widths)

    def apply(self, bins: Bins) -> Indices:
        """The leaf of each row."""
        leaves = np.zeros(bins.shape[1], np.min_scalar_type(self.leaves))
        for column, branches, width in zip(self.columns, self.branches, self._widths, strict=True):
            leaves *= width
            leaves += branches.take(bins[column])
        return leaves.astype(np.int64)


@dataclass(frozen=True, eq=False)
class ObliviousEnsemble:
    """A row's scores are `start` plus the `values` of its leaf in each tree."""

    bins: DeclaredBins
    start: Weights
    trees: tuple[ObliviousTree, ...] = ()
    values: tuple[Weights, ...] = ()

    def scores(self, points: Points) -> Weights:
        bins = self.bins.transform(points)
        scores = np.tile(self.start, (len(points), 1))
        for tree, values in zip(self.trees, self.values, strict=True):
            scores += values.take(tree.apply(bins), axis=0)
        return scores

    def with_tree(self, tree: ObliviousTree, values: Weights) -> "ObliviousEnsemble":
        trees = (*self.trees, tree)
        return ObliviousEnsemble(self.bins, self.start, trees, (*self.values, values))

    def averaged(self) -> "ObliviousEnsemble":
        """The mean of the ensembles after each of the last trees (Polyak averaging).

        The last trees add as much noise as any others, and no later tree corrects it.
        """
        count = len(self.trees)
        values = (
            each * min(1, (1 - t / count) / AVERAGED_SHARE) for t, each in enumerate(self.values)
        )
        return ObliviousEnsemble(self.bins, self.start, self.trees, tuple(values))
