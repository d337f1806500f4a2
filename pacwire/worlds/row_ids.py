"""Finding the columns that only name a table's rows.

A running id says nothing about a new row. But if the file was sorted by label, or written in
batches, a model can look a test row's label up from the ids next to it.
"""

import math
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np

from pacwire.errors import InputError, some_of
from pacwire.files.features import Feature
from pacwire.files.features.categories import CategoryFeature
from pacwire.files.features.numbers import NumberFeature
from pacwire.learning import Sample
from pacwire.learning.sample import Indices, Points
from pacwire.worlds.copies import has_copies, hash_rows
from pacwire.worlds.leakage import gini_impurity

STANDARD_ERRORS = 4
MIN_ROWS_FOR_AN_ID = 30
MIN_DISTINCT_SHARE_OF_AN_ID = 0.98
# Ids are handed out in turn, so they lie this close together and yet never repeat.
MIN_EXPECTED_REPEATS = 10
UNIX_SECONDS = (1e9, 2e9)

_NAMES_AN_ID = re.compile(r"(?i)(^|[\W_])(id|idx|index|key|no|nr|row|serial)\.?$|(?-i:[a-z]I[dD]$)")
_NAMES_A_TIME = re.compile(
    r"(?i)time|date|(^|[\W_])(year|month|week|day|hour|minute|second)s?($|_)"
)


class RowIds(NamedTuple):
    """The `names` of the id columns, and those of them that no model should see."""

    names: set[str]
    left_out: set[str]
    notes: list[str]


def find_row_ids(
    entries: Mapping[Feature, Points], labels: Indices, kept: Collection[str]
) -> RowIds:
    """Ids of text are always left out, and numeric ones if they carry the label.

    `entries` holds each feature's encoded column. The `kept` columns are never taken for ids.
    """

    def ids_among(chosen: Indices) -> list[Feature]:
        candidates = (feature for feature in entries if feature.name not in kept)
        return [
            feature for feature in candidates if is_row_id(feature, entries[feature][chosen, 0])
        ]

    rows = Sample(np.hstack(list(entries.values())), labels)
    # A copied row repeats its id, so look at the first of each. Other repeats all count.
    _, originals = np.unique(hash_rows(rows.points), return_index=True)
    ids = ids_among(originals)
    if ids and not has_copies(rows):
        ids = ids_among(originals := np.arange(len(rows)))
    if len(ids) == len(entries):  # with nothing else to learn from, numbers are meant as features
        ids = [feature for feature in ids if isinstance(feature, CategoryFeature)]

    reasons = {}
    for feature in ids:
        if isinstance(feature, CategoryFeature):
            example = some_of(feature.levels[:1])
            reasons[feature.name] = f"nearly every row has its own value, such as {example}"
        elif _neighbours_share_labels(entries[feature][originals, 0], labels[originals]):
            reasons[feature.name] = (
                "it looks like a running id, and neighbouring ids tend to share a label, so scores "
                "would look better than they will be on new rows"
            )
    notes = [
        f"Left out column {name!r}: {reason}. To learn from it, give it to --keep."
        for name, reason in reasons.items()
    ]
    if len(reasons) == len(entries):
        raise InputError(f"No column is left to learn from. {notes[0]}")
    return RowIds({feature.name for feature in ids}, set(reasons), notes)


def is_row_id(feature: Feature, values: Points) -> bool:
    if len(values) < MIN_ROWS_FOR_AN_ID or not isinstance(feature, CategoryFeature | NumberFeature):
        return False
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < MIN_DISTINCT_SHARE_OF_AN_ID * len(values):
        return False
    if isinstance(feature, CategoryFeature):
        return True
    if feature.unit or (distinct % 1 != 0).any():
        return False
    return bool(_NAMES_AN_ID.search(feature.name)) or _is_counter(feature, distinct, len(values))


def _neighbours_share_labels(values: Points, labels: Indices) -> bool:
    """Whether rows with neighbouring values share a label more often than chance explains."""
    changes = np.count_nonzero(np.diff(labels[np.argsort(values, kind="stable")]))
    chance = gini_impurity(labels)
    # The number of runs in a random order has about this deviation (Wald and Wolfowitz, 1940).
    deviation = min(chance, math.sqrt(chance * (1 - chance))) * math.sqrt(len(labels))
    return bool(changes < chance * len(labels) - STANDARD_ERRORS * deviation)


def _is_counter(feature: NumberFeature, distinct: Points, rows: int) -> bool:
    """Whether whole numbers were handed out in turn: measurements so close would often repeat."""
    earliest, latest = UNIX_SECONDS
    if _NAMES_A_TIME.search(feature.name) or earliest <= feature.low <= latest:
        return False
    expected_repeats = rows / (2 * float(np.median(np.diff(distinct))))
    return expected_repeats >= MIN_EXPECTED_REPEATS and rows - len(distinct) < expected_repeats / 10
