"""Columns that would make a model score better on a table than it deserves."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.files.features import Feature
from pacwire.files.features.categories import BLANK_CODE, CategoryFeature
from pacwire.files.values import ValueParser
from pacwire.learning.sample import Indices, Points

# Sort the rows by a column, and count how often the label changes from one row to the next.
# These are shares of the count that chance would give.
MAX_CHANGES_OF_A_LEAK = 0.02
MAX_CHANGES_WITHIN_GROUPS = 0.5
MIN_EXPECTED_CHANGES = 15  # with fewer, nothing can be concluded
MIN_GROUPS = 10

_NAMES_A_PERSON = re.compile(
    r"(?i)(^|[\W_])id$|(?-i:I[dD]$)|patient|subject|participant|customer|user"
)


def describe_leaks(entries: Mapping[Feature, Points], labels: Indices) -> Iterator[str]:
    """A note on the features that give the label away by themselves."""
    shuffled = np.random.default_rng(0).permutation(len(labels))
    leaks = [
        feature.name
        for feature, values in entries.items()
        if values.shape[1] == 1
        and _gives_label_away(feature, values[shuffled, 0], labels[shuffled])
    ]
    if leaks:
        yield (
            f"{some_of(leaks)} alone gives the label, by its values or its blanks. If it would not "
            "be known when predicting, leave it out with --drop."
        )


def suggest_group(
    parser: ValueParser, features: Sequence[Feature], dropped: Sequence[str], labels: Indices
) -> Iterator[str]:
    """A note on a column, such as a patient's id, whose rows belong on one side of the split."""
    candidates = [
        feature.name
        for feature in features
        if isinstance(feature, CategoryFeature) or _NAMES_A_PERSON.search(feature.name)
    ]
    shuffled = np.random.default_rng(0).permutation(len(labels))
    for name in (*candidates, *dropped):
        cells = parser.cells(name)
        if len(cells.counts) < MIN_GROUPS or cells.counts.max() > len(labels) / MIN_GROUPS:
            continue
        groups = cells.by_row(pd.Series(range(len(cells.counts)), cells.counts.index))
        if _changes_within_values(groups[shuffled], labels[shuffled]) <= MAX_CHANGES_WITHIN_GROUPS:
            yield (
                f"Rows with the same {name!r} tend to share a label, so a model may be scored on "
                f"what it has seen. To keep them on one side of the split, give --group {name}."
            )
            return


def _gives_label_away(feature: Feature, values: Points, labels: Indices) -> bool:
    """The rows must be in random order, so that ties do not keep the order of the file."""
    if isinstance(feature, CategoryFeature):
        changes = [_changes_within_values(each, labels) for each in (values, values == BLANK_CODE)]
    else:
        order = np.argsort(values, kind="stable")
        changes = [
            _changes_in_order(labels[order]),
            _changes_within_values(values[order], labels[order]),
            _changes_within_values(np.isnan(values), labels),
        ]
    return min(changes) <= MAX_CHANGES_OF_A_LEAK


def _changes_in_order(labels: Indices) -> float:
    """How often the label changes, beyond once for each class, as a share of what chance gives."""
    expected = len(labels) * gini_impurity(labels)
    changes = np.count_nonzero(np.diff(labels)) - np.count_nonzero(np.bincount(labels))
    return changes / expected if expected >= MIN_EXPECTED_CHANGES else 1


def _changes_within_values(values: Points, labels: Indices) -> float:
    """How often the label differs between rows of equal value, as a share of what chance gives."""
    order = np.argsort(values, kind="stable")
    values, labels = values[order], labels[order]
    equal = values[1:] == values[:-1]
    expected = equal.sum() * gini_impurity(labels)
    if expected < MIN_EXPECTED_CHANGES:
        return 1
    covers_much_of_table = equal.mean() >= 1 / 3
    covers_several_classes = gini_impurity(labels[1:][equal]) >= gini_impurity(labels) / 2
    if not (covers_much_of_table and covers_several_classes):
        return 1
    return float(np.count_nonzero(np.diff(labels)[equal]) / expected)


def gini_impurity(labels: Indices) -> float:
    """The chance that two rows differ in label."""
    return float(1 - ((np.bincount(labels) / len(labels)) ** 2).sum())
