"""Dividing rows into parts, so that no group of rows is in two.

The parts' sizes are public and fixed. So a group that straddles a boundary stays in the earlier
part, and its other rows are left unused.
"""

from collections.abc import Sequence

import numpy as np

from pacwire.errors import InputError
from pacwire.learning.sample import Indices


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
