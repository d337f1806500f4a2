"""Oblivious trees as flat arrays. Such a tree makes the same split at every node of a level."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

import numpy as np

from pacwire.kernels import Array
from pacwire.learning.portable.arrays import Integers, Matrix, Numbers


@dataclass(frozen=True, eq=False)
class ObliviousForest:
    """Adds to `start` the row of `leaves` that each tree reaches. The input is a matrix of bins.

    A tree takes the next `depths[tree]` splits. A split sends a row down the branch
    `branches[branch_start + bin]`, which is one of `width`. These branches are the digits of the
    leaf's number, which counts from `first_leaf[tree]`.
    """

    start: Numbers
    depths: Integers
    first_leaf: Integers
    column: Integers
    width: Integers
    branch_start: Integers
    branches: Integers
    leaves: Matrix
    op: Literal["oblivious-forest"] = "oblivious-forest"

    def __post_init__(self) -> None:
        if self.depths.min(initial=0) < 0 or self.depths.sum() != len(self.column):
            raise ValueError("the trees' depths do not add up to their splits")

    def apply(self, x: Array) -> Array:
        bins = np.nan_to_num(x.T).astype(np.int64, order="C")
        scores = np.tile(self.start.astype(np.float64), (len(x), 1))
        splits_of_trees = pairwise(accumulate(self.depths.tolist(), initial=0))
        for first_leaf, ends in zip(self.first_leaf, splits_of_trees, strict=True):
            leaf = np.zeros(len(x), np.int64)
            for split in range(*ends):
                places = self.branch_start[split] + bins[self.column[split]]
                leaf = leaf * self.width[split] + self.branches.take(places, mode="clip")
            scores += self.leaves.take(first_leaf + leaf, axis=0, mode="clip")
        return scores
