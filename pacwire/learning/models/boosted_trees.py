"""Decision trees on binned columns, and a classifier that adds up their leaf values.

With two classes a model has one score, the log-odds of the second. Otherwise each class has one.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from pacwire.kernels import Array, kernel
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.discriminant import GaussianDiscriminant
from pacwire.learning.sample import Indices, Labels, Mask, Points, Weights

LEAF = -1  # in place of a node's column


class TreeSplit(NamedTuple):
    """A row goes left if `goes_left` is true at its bin of `column`."""

    column: int
    goes_left: Mask


@dataclass(frozen=True, eq=False)
class DecisionTree:
    """A tree without leaf values. `nodes` are in breadth-first order, with None for a leaf.

    So the children of the i-th split are the nodes 2i + 1 and 2i + 2.
    """

    nodes: Sequence[TreeSplit | None]

    @cached_property
    def splits(self) -> list[TreeSplit]:
        return [node for node in self.nodes if node is not None]

    @property
    def leaf_count(self) -> int:
        return len(self.splits) + 1

    def apply(self, bins: Array) -> Indices:
        """The number of each row's leaf. `bins` comes from `to_bins`."""
        leaves: Indices = _find_leaves(bins, *self._arrays)
        return leaves

    @cached_property
    def _arrays(self) -> tuple[Indices, Indices, Mask]:
        """Each node's column, its number among the splits or the leaves, and each split's mask."""
        columns = np.array([LEAF if node is None else node.column for node in self.nodes])
        is_leaf = columns == LEAF
        numbers = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
        width = max((len(split.goes_left) for split in self.splits), default=0)
        goes_left = np.zeros((len(self.splits), width), np.bool_)
        for row, split in zip(goes_left, self.splits, strict=True):
            row[: len(split.goes_left)] = split.goes_left
        return columns, numbers, goes_left


@kernel
def _find_leaves(bins: Array, columns: Array, numbers: Array, goes_left: Array) -> Array:
    leaves = np.empty(len(bins), np.int64)
    for row in range(len(bins)):
        node = 0
        while columns[node] != LEAF:
            split = numbers[node]
            node = 2 * split + 2 - goes_left[split, bins[row, columns[node]]]
        leaves[row] = numbers[node]
    return leaves


class ScoreTree(NamedTuple):
    """A tree that adds `values[leaf]` to one of the model's scores."""

    score: int
    tree: DecisionTree
    values: Weights


def to_bins(quantizer: Quantizer, points: Points) -> Array:
    """Each value's bin, with a blank in the last. Every numeric column must have its edges."""
    largest = np.array(quantizer.sizes) - 1
    binned = quantizer.transform(points)
    bins = np.where(np.isnan(binned), largest, binned).clip(0, largest)
    return np.ascontiguousarray(
        bins, np.promote_types(np.uint16, np.min_scalar_type(largest.max()))
    )


def scored_classes(classes: int) -> list[int]:
    """The class that each score stands for."""
    return [1] if classes == 2 else list(range(classes))


def to_scores(log_probabilities: Weights) -> Weights:
    """Scores from the classes' log-probabilities, along the last axis."""
    is_binary = log_probabilities.shape[-1] == 2
    return np.diff(log_probabilities) if is_binary else log_probabilities


def to_probabilities(scores: Weights, classes: int) -> Weights:
    """A row of class probabilities for each row of scores."""
    from scipy.special import expit, softmax

    if classes == 2:
        second = expit(scores)
        return np.hstack([1 - second, second])
    probabilities: Weights = softmax(scores, axis=1) if len(scores) else scores
    return probabilities


def add_trees(scores: Weights, bins: Array, trees: Sequence[ScoreTree]) -> None:
    """Add the trees' values to the rows' scores, in place."""
    for score, tree, values in trees:
        scores[:, score] += values[tree.apply(bins)]


@dataclass(frozen=True, eq=False)
class TreeEnsemble:
    """A classifier that holds no rows. All `class_shares` must be above zero.

    Its scores are the log class shares, plus the `discriminant` if there is one, plus the `trees`.
    """

    quantizer: Quantizer
    metric: Metric
    class_shares: Weights
    discriminant: GaussianDiscriminant | None = None
    trees: Sequence[ScoreTree] = ()

    def scores(self, bins: Array) -> Weights:
        log_probabilities = np.tile(np.log(self.class_shares), (len(bins), 1))
        if self.discriminant is not None:
            log_probabilities += self.discriminant.log_likelihoods(bins)
        scores = to_scores(log_probabilities)
        add_trees(scores, bins, self.trees)
        return scores

    def predict_proba(self, points: Points) -> Weights:
        scores = self.scores(to_bins(self.quantizer, points))
        return to_probabilities(scores, len(self.class_shares))

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(len(self.class_shares)).cast(labels)
