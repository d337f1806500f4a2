"""Growing a tree best-first by Newton gain. A split must pay for the bits that describe it."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.boosted_trees import DecisionTree, TreeSplit
from pacwire.learning.sample import Indices, Mask, Weights

COLUMN_SHARE = 0.4  # each node looks at a random share of the columns
RIDGE = 0.5  # added to a leaf's Hessian
CATEGORY_SMOOTHING = 5.0  # added to a category's Hessian when the categories are sorted
SHAPE_BITS = 2  # a split adds two nodes, and a bit says whether each is a leaf


class GrowthLimits(NamedTuple):
    """Beyond `free_leaves`, a split must gain more than `gain_per_bit` for each of its bits.

    No leaf, and no category that a split names, has fewer than `min_rows` rows.
    """

    free_leaves: int
    most_leaves: int
    gain_per_bit: float
    min_rows: int


@dataclass(eq=False)
class _GrowingNode:
    rows: Indices
    gain: float = -math.inf
    best_split: TreeSplit | None = None
    children: list["_GrowingNode"] = field(default_factory=list)


def grow_tree(
    quantizer: Quantizer,
    bins: Array,
    gradients: Weights,
    hessians: Weights,
    limits: GrowthLimits,
    rng: np.random.Generator,
) -> DecisionTree:
    """Split the leaf with the largest gain, again and again."""
    sizes = np.array(quantizer.sizes)
    is_category = np.array([column.categorical for column in quantizer.space.columns])
    offered = max(round(COLUMN_SHARE * len(sizes)), 2)

    def new_leaf(rows: Indices) -> _GrowingNode:
        if len(rows) < 2 * limits.min_rows:
            return _GrowingNode(rows)
        # The other columns are tried only if none of the first can be split.
        for columns in np.split(rng.permutation(len(sizes)), [offered]):
            gain, column, goes_left = _best_split(
                bins, gradients, hessians, rows, columns, sizes, is_category, *limits[2:]
            )
            if gain > -math.inf:
                return _GrowingNode(rows, gain, TreeSplit(column, goes_left))
        return _GrowingNode(rows)

    root = new_leaf(np.arange(len(bins)))
    leaves = [root]
    while len(leaves) < limits.most_leaves:
        leaf = max(leaves, key=lambda each: each.gain)
        if leaf.best_split is None or (leaf.gain <= 0 and len(leaves) >= limits.free_leaves):
            break
        left = leaf.best_split.goes_left[bins[leaf.rows, leaf.best_split.column]]
        leaf.children = [new_leaf(leaf.rows[left]), new_leaf(leaf.rows[~left])]
        leaves.remove(leaf)
        leaves += leaf.children

    breadth_first = [root]
    for node in breadth_first:
        breadth_first.extend(node.children)
    return DecisionTree([node.best_split if node.children else None for node in breadth_first])


@kernel
def _best_split(
    bins: Array,
    gradients: Array,
    hessians: Array,
    rows: Array,
    columns: Array,
    sizes: Array,
    is_category: Array,
    gain_per_bit: float,
    min_rows: int,
) -> tuple[float, int, Mask]:
    """The best split's gain less the price of its bits, its column, and its left bins."""
    best_gain, best_column, best_left = -np.inf, 0, np.zeros(0, np.int64)
    for column in columns:
        histogram = np.zeros((3, sizes[column]))
        for row in rows:
            row_bin = bins[row, column]
            histogram[0, row_bin] += gradients[row]
            histogram[1, row_bin] += hessians[row]
            histogram[2, row_bin] += 1
        for order in _orders(histogram, is_category[column], min_rows):
            gain, count = _best_prefix(
                histogram, order, is_category[column], gain_per_bit, min_rows
            )
            if gain > best_gain:
                best_gain, best_column, best_left = gain, column, order[:count]
    goes_left = np.zeros(sizes[best_column], np.bool_)
    goes_left[best_left] = True
    return best_gain - gain_per_bit * (SHAPE_BITS + math.log2(len(sizes))), best_column, goes_left


@kernel
def _orders(histogram: Array, is_category: bool, min_rows: int) -> list[Array]:
    """Orders of a column's bins. A split sends the first few bins of an order to the left."""
    gradients, hessians, counts = histogram[0], histogram[1], histogram[2]
    if is_category:
        excess = gradients - hessians * gradients.sum() / (hessians.sum() + RIDGE)
        ascending = np.argsort(excess / (hessians + CATEGORY_SMOOTHING), kind="mergesort")
        common = ascending[counts[ascending] >= min_rows]
        return [common, common[::-1].copy()]
    blank = len(counts) - 1
    orders = [np.arange(blank)]
    if counts[blank] >= min_rows:
        blanks_first = np.arange(-1, blank)
        blanks_first[0] = blank
        orders.append(blanks_first)
    return orders


@kernel
def _best_prefix(
    histogram: Array, order: Array, is_category: bool, gain_per_bit: float, min_rows: int
) -> tuple[float, int]:
    """The best gain from sending the first bins of `order` left, and how many bins that takes."""
    size = histogram.shape[1]
    gradient, hessian, rows = histogram[0].sum(), histogram[1].sum(), histogram[2].sum()
    left_gradient = left_hessian = left_rows = bits = 0.0
    best_gain, first_best, last_best = -np.inf, 0, 0
    for count in range(1, len(order) + 1):
        added = order[count - 1]
        if histogram[2, added] == 0:  # the same split of these rows as the last
            last_best += last_best == count - 1
            continue
        left_gradient += histogram[0, added]
        left_hessian += histogram[1, added]
        left_rows += histogram[2, added]
        # A category split names a subset: log₂ of (size choose count) bits.
        bits = bits + math.log2((size - count + 1) / count) if is_category else math.log2(size)
        gain = (
            left_gradient**2 / (left_hessian + RIDGE)
            + (gradient - left_gradient) ** 2 / (hessian - left_hessian + RIDGE)
            - gradient**2 / (hessian + RIDGE)
            - gain_per_bit * bits
        )
        if gain > best_gain and min(left_rows, rows - left_rows) >= min_rows:
            best_gain, first_best, last_best = gain, count, count
    return best_gain, (first_best + last_best) // 2
