"""Dividing a table's rows between training and testing, and between sites.

Every row is in exactly one part, and a group of rows is never in two. So with groups, the parts'
sizes only come near those that were asked for, and differ from seed to seed.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from pacwire.errors import InputError
from pacwire.learning.sample import Indices, Labels
from pacwire.randomness import generator

if TYPE_CHECKING:
    from pacwire.worlds.labelled import LabelledTable

MAX_DRAWS = 100
# A grouped split is drawn again if a part is larger or smaller than asked by this share.
SIZE_TOLERANCE = 0.25
MIN_ROWS_PER_SITE = 10


def split_rows(
    rows: Indices, sizes: Sequence[int], groups: Indices | None, rng: np.random.Generator
) -> list[Indices]:
    """Shuffle the rows into parts of these sizes. `groups` has an entry for each row of the table.

    There must be at least as many groups as parts.
    """
    if groups is None:
        return np.split(rows[rng.permutation(len(rows))], np.cumsum(sizes)[:-1])
    parts = []
    for i, size in enumerate(sizes[:-1]):
        share, later_parts = size / sum(sizes[i:]), len(sizes) - i - 1
        part, rows = _take_groups(rows, groups[rows], share, later_parts, rng)
        parts.append(part)
    return [rng.permutation(part) for part in (*parts, rows)]


def train_test_split(
    table: "LabelledTable", share: float, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Shuffled training rows, and this share of test rows. With a test table, none is held out."""
    rows = np.arange(len(table.rows))
    count = held_out_count(table, share)
    groups = table.groups if count else None
    test, training = split_rows(rows, (count, len(rows) - count), groups, rng)
    return training, test


def held_out_count(table: "LabelledTable", share: float) -> int:
    """How many test rows `train_test_split` aims for."""
    return 0 if table.test is not None else int(len(table.rows) * share)


def split_by_site(
    sites: Sequence[Indices], sizes: Sequence[Sequence[int]], groups: Indices | None, seed: int
) -> list[list[Indices]]:
    """Split each site's rows into parts of its `sizes`, none of them empty.

    A group that spans several sites is in the same part at all of them.
    """
    if groups is None:
        return [
            split_rows(own, sizes[i], None, generator(seed, "split", i))
            for i, own in enumerate(sites)
        ]
    rng = generator(seed, "split")
    for _ in range(MAX_DRAWS):
        part_of_group = _assign_groups(sites, sizes, groups, rng)
        parts = [
            [
                rng.permutation(own[part_of_group[groups[own]] == part])
                for part in range(len(wanted))
            ]
            for own, wanted in zip(sites, sizes, strict=True)
        ]
        if all(len(part) for own in parts for part in own):
            return parts
    raise InputError(
        "The groups cannot be split so that every site has rows to learn from, to test on and to "
        "be scored on. Too few groups are shared by too many sites."
    )


def partition(
    labels: Labels, k: int, skew: float | Literal["none"], rng: np.random.Generator
) -> Indices:
    """Give each row to one of `k` simulated sites.

    Each class is shared out by a Dirichlet draw with the concentration `skew`. The draws are
    repeated until no site is nearly empty.
    """
    owners = np.arange(len(labels)) % k
    if skew == "none":
        return owners
    fewest = max(min(MIN_ROWS_PER_SITE, len(labels) // (2 * k)), 1)
    for _ in range(MAX_DRAWS):
        for label in np.unique(labels):
            own = rng.permutation(np.flatnonzero(labels == label))
            ends = rng.dirichlet(np.full(k, skew)).cumsum()[:-1] * len(own)
            owners[own] = ends.searchsorted(np.arange(len(own)), side="right")
        if np.bincount(owners, minlength=k).min() >= fewest:
            return owners
    owners[: fewest * k] = np.arange(fewest * k) % k
    return owners


def _take_groups(
    rows: Indices, groups: Indices, share: float, must_remain: int, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """Split the rows in two, keeping groups whole, with about this share in the first part."""
    from sklearn.model_selection import GroupShuffleSplit

    group_count = len(np.unique(groups))
    taken_groups = int(np.clip(round(share * group_count), 1, group_count - must_remain))
    splitter = GroupShuffleSplit(
        MAX_DRAWS, test_size=taken_groups, random_state=int(rng.integers(2**32))
    )
    # scikit-learn counts groups and not rows, so a draw can be far off when their sizes differ.
    best, smallest_miss = (rows, rows), np.inf
    for others, taken in splitter.split(rows, groups=groups):
        miss = abs(len(taken) / (share * len(rows)) - 1)
        if miss < smallest_miss:
            best, smallest_miss = (rows[taken], rows[others]), miss
        if miss <= SIZE_TOLERANCE:
            break
    return best


def _assign_groups(
    sites: Sequence[Indices],
    sizes: Sequence[Sequence[int]],
    groups: Indices,
    rng: np.random.Generator,
) -> Indices:
    """Assign each group to a part. Small sites go first, since they have the fewest options."""
    undecided = -1
    part_of_group = np.full(groups.max() + 1, undecided)
    for i in np.argsort([len(own) for own in sites], kind="stable"):
        free = sites[i][part_of_group[groups[sites[i]]] == undecided]
        free_groups = np.unique(groups[free])
        if len(free_groups) < len(sizes[i]):
            part_of_group[free_groups] = rng.permutation(len(sizes[i]))[: len(free_groups)]
            continue
        for part, rows in enumerate(split_rows(free, sizes[i], groups, rng)):
            part_of_group[groups[rows]] = part
    return part_of_group
