"""Decision trees of any origin as one set of arrays, and the sum of their leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.learning.portable.arrays import Flags, Integers, Matrix, Numbers

LEAF = -1  # in place of a node's column


@dataclass(frozen=True, eq=False)
class Forest:
    """Adds to `start` the row of `leaves` that each tree reaches, from the column `outputs[tree]`.

    A row goes left if its value is at most the node's `threshold`. If the node's `set_size` is
    not 0, it goes left if `sets[set_start + value]` is true instead. A blank, or a value outside
    the set, goes by `blank_left`. At a leaf, `left` is the row of `leaves`.
    `has_single_row_leaves` says whether some leaf was fitted to one training row.
    """

    start: Numbers
    roots: Integers
    outputs: Integers
    column: Integers
    threshold: Numbers
    left: Integers
    right: Integers
    blank_left: Flags
    set_start: Integers
    set_size: Integers
    sets: Flags
    leaves: Matrix
    has_single_row_leaves: bool = False
    op: Literal["forest"] = "forest"

    def __post_init__(self) -> None:
        """The compiled loop checks nothing, so every index is checked here."""
        nodes = len(self.column)
        if len(self.roots) != len(self.outputs) or any(len(each) != nodes for each in self._nodes):
            raise ValueError("the trees' arrays differ in length")
        is_split = self.column != LEAF
        after_parent = np.flatnonzero(is_split) + 1  # so no path can loop
        set_ends = self.set_start.astype(np.int64) + self.set_size
        in_range = (
            _is_within(self.roots, 0, nodes),
            _is_within(self.outputs, 0, len(self.start) - self.leaves.shape[1] + 1),
            _is_within(self.column, LEAF, np.inf),
            _is_within(self.left[is_split], after_parent, nodes),
            _is_within(self.right[is_split], after_parent, nodes),
            _is_within(self.left[~is_split], 0, len(self.leaves)),
            _is_within(self.set_start, 0, set_ends + 1),
            _is_within(set_ends, 0, len(self.sets) + 1),
        )
        if not all(in_range):
            raise ValueError("a tree points outside its arrays")

    def apply(self, x: Array) -> Array:
        if self.column.max(initial=LEAF) >= x.shape[1]:
            raise ValueError("a tree asks for a column that does not exist")
        scores = np.tile(self.start.astype(np.float64), (len(x), 1))
        x = np.ascontiguousarray(x, np.float64)
        _add_leaves(scores, x, self.roots, self.outputs, self._nodes, self.sets, self.leaves)
        return scores

    @property
    def _nodes(self) -> tuple[Array, ...]:
        splits = self.column, self.threshold, self.left, self.right, self.blank_left
        return *splits, self.set_start, self.set_size


def _is_within(values: Array, low: Array | float, end: Array | float) -> bool:
    return bool(((low <= values) & (values < end)).all())


@kernel
def _add_leaves(
    scores: Array,
    x: Array,
    roots: Array,
    outputs: Array,
    nodes: tuple[Array, ...],
    sets: Array,
    leaves: Array,
) -> None:
    column, threshold, left, right, blank_left, set_start, set_size = nodes
    for tree in range(len(roots)):
        for row in range(len(x)):
            node = roots[tree]
            while column[node] != LEAF:
                value = x[row, column[node]]
                goes_left = blank_left[node]
                if set_size[node] == 0 and not np.isnan(value):
                    goes_left = value <= threshold[node]
                elif 0 <= value < set_size[node]:
                    goes_left = sets[set_start[node] + int(value)]
                node = left[node] if goes_left else right[node]
            for j in range(leaves.shape[1]):
                scores[row, outputs[tree] + j] += leaves[left[node], j]


class TreeArrays(NamedTuple):
    """One tree, with an entry for each node and its root first. `values` has a row for each node.

    `sets` gives, for each node that splits on categories, whether each code goes left.
    """

    column: Array
    threshold: Array
    left: Array
    right: Array
    blank_left: Array
    values: Array
    sets: dict[int, Array]
    output: int = 0


def join_trees(start: Array, trees: Sequence[TreeArrays], *, single_rows: bool = False) -> Forest:
    """The forest that adds these trees to `start`."""
    roots = np.cumsum([0, *(len(tree.column) for tree in trees)])
    left, right, set_size = np.zeros((3, roots[-1]), np.int64)
    leaves, sets = [np.zeros((0, trees[0].values.shape[1] if trees else 1))], []
    leaf_rows = 0
    for root, tree in zip(roots, trees, strict=False):
        nodes = root + np.arange(len(tree.column))
        is_leaf = tree.column == LEAF
        left[nodes], right[nodes] = root + tree.left, np.where(is_leaf, 0, root + tree.right)
        distinct, which = np.unique(tree.values[is_leaf], axis=0, return_inverse=True)
        left[nodes[is_leaf]] = leaf_rows + which.ravel()
        leaves.append(distinct)
        leaf_rows += len(distinct)
        for node, goes_left in sorted(tree.sets.items()):
            set_size[root + node] = len(goes_left)
            sets.append(goes_left)

    def joined(parts: Sequence[Array], dtype: type) -> Array:
        return np.concatenate([np.zeros(0), *parts]).astype(dtype)

    return Forest(
        start=np.asarray(start, np.float64),
        roots=roots[:-1],
        outputs=np.array([tree.output for tree in trees], np.int64),
        column=joined([tree.column for tree in trees], np.int64),
        threshold=joined([tree.threshold for tree in trees], np.float64),
        left=left,
        right=right,
        blank_left=joined([tree.blank_left for tree in trees], np.bool_),
        set_start=np.where(set_size > 0, set_size.cumsum() - set_size, 0),
        set_size=set_size,
        sets=joined(sets, np.bool_),
        leaves=np.vstack(leaves),
        has_single_row_leaves=single_rows,
    )
