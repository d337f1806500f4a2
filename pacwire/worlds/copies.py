"""Finding rows that are copies of one another, so that no model is scored on a row it has seen.

Identical rows need not be copies. In a table with a few coarse columns, different people give the
same row by chance, and a random split is fair. But chance also gives near twins: rows that differ
in one column only. So the test looks at isolated rows, which have no near twin. If those repeat,
they were copied.
"""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.learning import Sample
from pacwire.learning.sample import Indices, Mask, Points

Hashes = NDArray[np.uint64]

# The share of isolated rows that must repeat, beyond chance. Fewer copies than this make an
# error look lower by a twentieth of itself at most.
MIN_SHARE_REPEATED = 0.05
# Or this share of one class's, as when a rare class has been oversampled.
MIN_SHARE_REPEATED_IN_A_CLASS = 0.5
MIN_REPEATED_ROWS = 5
# With more repeats than this on average, the table lists a few kinds of row, and not copies.
MAX_COPIES_PER_ROW = 20
STANDARD_ERRORS = 4


class Repeats(NamedTuple):
    """How many distinct rows are isolated, and how many of those repeat."""

    isolated: int
    repeated: int

    def exceed(self, chance: "Repeats", margin: float) -> bool:
        """Whether the share that repeat is clearly above that of `chance`, by the margin."""
        expected = self.isolated * chance.repeated / max(chance.isolated, 1)
        least = max(
            margin * self.isolated, STANDARD_ERRORS * math.sqrt(expected), MIN_REPEATED_ROWS
        )
        return self.repeated - expected >= least


def hash_rows(points: Points) -> Hashes:
    """A number for each row, equal for identical rows."""
    hashes = np.zeros(len(points), np.uint64)
    for j in range(points.shape[1]):
        hashes += _hash_column(points, j)
    return hashes


def has_copies(rows: Sample) -> bool:
    """Whether more rows repeat than chance explains."""
    _, first, identity, counts = np.unique(
        hash_rows(rows.points), return_index=True, return_inverse=True, return_counts=True
    )
    repeated, labels = counts > 1, rows.labels[first].astype(np.int64)
    rarest_class = np.unique(labels, return_counts=True)[1].min()
    fewest = min(MIN_SHARE_REPEATED * len(first), MIN_SHARE_REPEATED_IN_A_CLASS * rarest_class)
    if repeated.sum() < max(fewest, MIN_REPEATED_ROWS) or counts.mean() > MAX_COPIES_PER_ROW:
        return False

    isolated = _is_isolated(rows.points[first])
    has_two_labels = np.bincount(identity, rows.labels != labels[identity]) > 0
    if 2 * (isolated & has_two_labels).sum() > (isolated & repeated).sum():
        return False  # a copy would have its original's label

    def repeats_among(chosen: Mask) -> Repeats:
        return Repeats(int((chosen & isolated).sum()), int((chosen & isolated & repeated).sum()))

    chance = _repeats_when_shuffled(rows.points)
    return repeats_among(isolated).exceed(chance, MIN_SHARE_REPEATED) or any(
        repeats_among(labels == label).exceed(chance, MIN_SHARE_REPEATED_IN_A_CLASS)
        for label in np.unique(labels)
    )


def find_overlap(training: Points, test: Points, *, training_has_copies: bool) -> Mask:
    """Which test rows are training rows. None is, if chance explains those that are identical.

    By chance, a test row has a twin among the training rows as often as a training row does.
    """
    training_hashes, test_hashes = hash_rows(training), hash_rows(test)
    has_twin = np.isin(test_hashes, training_hashes)
    if training_has_copies or np.array_equal(np.sort(training_hashes), np.sort(test_hashes)):
        return has_twin
    twins_in_training = pd.Series(training_hashes).duplicated(keep=False).sum()
    chance = Repeats(len(training), int(twins_in_training))
    is_beyond_chance = Repeats(len(test), int(has_twin.sum())).exceed(chance, margin=0)
    return has_twin & is_beyond_chance


def join_groups(first: Indices, second: Indices) -> Indices:
    """The finest grouping of the rows that keeps the groups of both groupings whole."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    second = second + first.max() + 1
    size = second.max() + 1
    links = coo_array((np.ones(len(first), np.bool_), (first, second)), shape=(size, size))
    components: Indices = connected_components(links, directed=False)[1]
    return components[first]


def _is_isolated(distinct: Points) -> Mask:
    """For each of some distinct rows, whether it has no near twin that chance could make equal.

    Chance cannot do that through a column of measurements so fine that they hardly ever repeat.
    """
    hashes = hash_rows(distinct)
    isolated = np.ones(len(distinct), np.bool_)
    for j in range(distinct.shape[1]):
        column = _hash_column(distinct, j)
        if _is_repeated(column).mean() >= MIN_SHARE_REPEATED:
            isolated &= ~_is_repeated(hashes - column)
    return isolated


def _repeats_when_shuffled(points: Points) -> Repeats:
    """What chance gives if the columns are independent."""
    shuffled = np.random.default_rng(0).permuted(points, axis=0)
    _, first, counts = np.unique(hash_rows(shuffled), return_index=True, return_counts=True)
    isolated = _is_isolated(shuffled[first])
    return Repeats(int(isolated.sum()), int((isolated & (counts > 1)).sum()))


def _is_repeated(hashes: Hashes) -> Mask:
    return np.asarray(pd.Series(hashes).duplicated(keep=False))


def _hash_column(points: Points, j: int) -> Hashes:
    """Hashes that differ from column to column, so that a row's hash can be their sum."""
    values = np.nan_to_num(points[:, j].astype(np.float32) + 0, nan=np.inf)  # -0.0 + 0 is 0.0
    keyed = values.view(np.uint32).astype(np.uint64) | np.uint64(j << 32)
    return np.asarray(pd.util.hash_array(keyed))
