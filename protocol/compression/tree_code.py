"""Decision trees in about ten bits a split. Columns and cuts that earlier trees used cost less.

A message holds, in this order: the size of each tree, which nodes are splits, each split's column,
each numeric split's cut and the side of its blanks, and each category split's categories.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.boosted_trees import DecisionTree, TreeSplit
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol.compression.range_coder import Decoder, Run, encode
from pacwire.protocol.compression.symbol_counts import SymbolCounts

MOST_LEAVES = 48


@dataclass(frozen=True, eq=False)
class TreeCode:
    """The code for the next trees, given all the earlier ones.

    `counts` is for the number of bins or categories that a split sends left, apart from blanks.
    """

    sizes: Indices
    is_category: Mask
    split_counts: SymbolCounts
    is_split: SymbolCounts
    columns: SymbolCounts
    counts: SymbolCounts
    blanks_left: SymbolCounts

    @staticmethod
    def first(quantizer: Quantizer) -> "TreeCode":
        sizes = np.array(quantizer.sizes)
        is_category = np.array([column.categorical for column in quantizer.space.columns])
        counts = np.arange(sizes.max())
        # A cut is as likely in one place as another, but most lists of categories are short.
        count_prior = np.where(is_category[:, None], 4 / np.maximum(counts, 1) ** 2, 1.0)
        return TreeCode(
            sizes,
            is_category,
            split_counts=SymbolCounts(np.full((1, MOST_LEAVES), 1 / 16)),
            is_split=SymbolCounts(np.ones((2 * MOST_LEAVES, 2))),
            columns=SymbolCounts(np.ones((1, len(sizes)))),
            counts=SymbolCounts(count_prior * (counts < sizes[:, None])),
            blanks_left=SymbolCounts(np.tile([1, 1 / 8], (len(sizes), 1))),
        )

    def encode(self, trees: Sequence[DecisionTree]) -> bytes:
        runs: list[Run] = [
            (symbols, getattr(self, name).distributions(contexts))
            for name, contexts, symbols in self._runs(trees)
        ]
        for column, goes_left in (split for tree in trees for split in tree.splits):
            if self.is_category[column]:
                runs.append((goes_left.astype(np.int64), _members(len(goes_left), goes_left.sum())))
        return encode(runs)

    def decode(self, code: bytes, tree_count: int) -> list[DecisionTree]:
        decoder = Decoder(code)
        split_counts = decoder.decode(self.split_counts.distributions(_no_context(tree_count)))
        is_split = decoder.decode(self.is_split.distributions(_node_numbers(split_counts)))
        columns = decoder.decode(self.columns.distributions(_no_context(split_counts.sum())))
        counts = decoder.decode(self.counts.distributions(columns))
        numeric = columns[~self.is_category[columns]]
        blanks_left = iter(decoder.decode(self.blanks_left.distributions(numeric)))

        splits = []
        for column, count in zip(columns.tolist(), counts.tolist(), strict=True):
            if self.is_category[column]:
                goes_left = decoder.decode(_members(self.sizes[column], count)).astype(np.bool_)
            else:
                goes_left = np.arange(self.sizes[column]) < count
                goes_left[-1] = next(blanks_left)
            splits.append(TreeSplit(column, goes_left))
        in_order = iter(splits)
        shapes = np.split(is_split, np.cumsum(2 * split_counts + 1)[:-1])
        return [DecisionTree([next(in_order) if s else None for s in shape]) for shape in shapes]

    def updated(self, trees: Sequence[DecisionTree]) -> "TreeCode":
        runs = self._runs(trees)
        return replace(self, **{name: getattr(self, name).updated(*run) for name, *run in runs})

    def _runs(self, trees: Sequence[DecisionTree]) -> list[tuple[str, Indices, Indices]]:
        """For each field of counts: its name, and the trees' contexts and symbols."""
        splits = [split for tree in trees for split in tree.splits]
        split_counts = np.array([len(tree.splits) for tree in trees], np.int64)
        is_split = np.array([node is not None for tree in trees for node in tree.nodes], np.int64)
        columns = np.array([split.column for split in splits], np.int64)
        is_numeric = ~self.is_category[columns]
        blanks_left = np.array([split.goes_left[-1] for split in splits], np.int64) * is_numeric
        counts = np.array([split.goes_left.sum() for split in splits], np.int64) - blanks_left
        return [
            ("split_counts", _no_context(len(trees)), split_counts),
            ("is_split", _node_numbers(split_counts), is_split),
            ("columns", _no_context(len(splits)), columns),
            ("counts", columns, counts),
            ("blanks_left", columns[is_numeric], blanks_left[is_numeric]),
        ]


def _no_context(count: int) -> Indices:
    return np.zeros(count, np.int64)


def _node_numbers(split_counts: Indices) -> Indices:
    """Each node's place from the end of its tree. The last nodes are nearly always leaves."""
    return np.array([place for splits in split_counts for place in range(2 * splits, -1, -1)], int)


def _members(size: int, count: int) -> Weights:
    """A flag for each of `size` categories, of which `count` go left."""
    return np.tile([float(size - count), float(count)], (size, 1))
