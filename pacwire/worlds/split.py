"""Dividing rows into parts, so that no group of rows is in two.

The parts' sizes are public and fixed. So a group that straddles a boundary stays in the earlier
part, and its other rows are left unused.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

import numpy as np

from pacwire.errors import InputError
from pacwire.learning.sample import Indices, Labels

if TYPE_CHECKING:
    from pacwire.worlds.labelled import LabelledTable

FEWEST_DEALT = 10
MOST_DEALS = 100


def places(groups: Indices, rng: np.random.Generator) -> Indices:
    """A key for each row, which sorts the groups into a random order."""
    return rng.permutation(groups.max() + 1)[groups]


def apart(groups: Indices, earlier: Sequence[Indices], later: Sequence[Indices]) -> list[Indices]:
    """Each of the `later` parts, without the groups of any `earlier` part."""
    seen = np.zeros(groups.max() + 1, bool)
    seen[groups[np.concatenate(earlier)]] = True
    kept = [part[~seen[groups[part]]] for part in later]
    if not all(map(len, kept)):
        raise InputError(
            "--group leaves no rows to score on: its groups are too large, or span the sites."
        )
    return kept


def train_test_split(
    table: "LabelledTable", share: float, rng: np.random.Generator
) -> tuple[Indices, Indices]:
    """The parties' rows and the referee's, shuffled."""
    order = rng.permutation(len(table.rows))
    count = held_out_count(table, share)
    if table.groups is None:
        return order[count:], order[:count]
    order = order[np.argsort(places(table.groups, rng)[order], kind="stable")]
    [held_out] = apart(table.groups, [order[count:]], [order[:count]])
    return rng.permutation(order[count:]), held_out


def held_out_count(table: "LabelledTable", share: float) -> int:
    return 0 if table.test is not None else int(len(table.rows) * share)


def partition(
    labels: Labels, k: int, skew: float | Literal["none"], rng: np.random.Generator
) -> Indices:
    """Each class is shared out by a Dirichlet draw, again until no site is nearly empty."""
    owners = np.arange(len(labels)) % k
    if skew == "none":
        return owners
    fewest = max(min(FEWEST_DEALT, len(labels) // (2 * k)), 1)
    for _ in range(MOST_DEALS):
        for label in np.unique(labels):
            own = rng.permutation(np.flatnonzero(labels == label))
            ends = rng.dirichlet(np.full(k, skew)).cumsum()[:-1] * len(own)
            owners[own] = ends.searchsorted(np.arange(len(own)), side="right")
        if np.bincount(owners, minlength=k).min() >= fewest:
            return owners
    owners[: fewest * k] = np.arange(fewest * k) % k
    return owners
