"""Signs that a table will score better than a model of it deserves."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.files.features import Feature
from pacwire.files.sites import Groups
from pacwire.files.table import Table
from pacwire.learning import Sample
from pacwire.learning.sample import Indices

# Of the changes of label that chance would bring between rows that a column makes neighbours.
GIVES_AWAY = 0.02
KEEPS_TOGETHER = 0.5
FEWEST_CHANGES = 15  # to be expected, or nothing is shown
FEWEST_GROUPS = 10
_NAMES_SOMEONE = re.compile(
    r"(?i)(^|[\W_])id$|(?-i:I[dD]$)|patient|subject|participant|customer|user"
)


def flattery(
    table: Table, features: Sequence[Feature], rows: Sample, dropped: Sequence[str], grouped: bool
) -> Iterator[str]:
    labels = rows.labels.astype(np.int64)
    kinds = {feature.name: feature.kind for feature in features}
    named = [
        n
        for n in (*kinds, *dropped)
        if kinds.get(n, "category") == "category" or _NAMES_SOMEONE.search(n)
    ]
    repeated = [name for name in named if _repeats(pd.factorize(table.rows[name])[0], labels)]
    columns = zip(features, rows.points.T, strict=True)
    if leaks := [
        feature.name for feature, values in columns if _gives_away(feature, values, labels)
    ]:
        yield (
            f"{some_of(leaks)} alone gives the label, by its values or its blanks. If it would not "
            "be known when predicting, leave it out with --drop."
        )
    if repeated and not grouped:
        yield (
            f"Rows with the same {repeated[0]!r} tend to share a label, so a model may be scored "
            f"on what it has seen. To keep them together, give --group {repeated[0]}."
        )


def one_label_sites(players: Groups, rows: Sample) -> Iterator[str]:
    kinds = pd.Series(rows.labels).groupby(players.of_row).agg(["nunique", "size"])
    if names := [
        players.names[i] for i in kinds.index[(kinds["nunique"] == 1) & (kinds["size"] > 3)]
    ]:
        yield f"There is one label only at {some_of(names)}. Alone, such a site need learn nothing."


def _gives_away(feature: Feature, values: np.ndarray, labels: Indices) -> bool:
    if feature.kind == "category":
        return min(_changes(values, labels), _changes(values == 0, labels)) <= GIVES_AWAY
    order = _shuffled_by(values)
    steps = np.count_nonzero(np.diff(labels[order])) - len(np.unique(labels))
    in_order = (
        steps / expected if (expected := len(labels) * _mixing(labels)) >= FEWEST_CHANGES else 1
    )
    return min(in_order, _changes(values, labels), _changes(np.isnan(values), labels)) <= GIVES_AWAY


def _repeats(codes: Indices, labels: Indices) -> bool:
    sizes = np.bincount(codes)
    many = len(sizes) >= FEWEST_GROUPS and sizes.max() <= len(codes) / FEWEST_GROUPS
    return bool(many and _changes(codes, labels) <= KEEPS_TOGETHER)


def _changes(values: np.ndarray, labels: Indices) -> float:
    """How often the label differs between rows of equal value, as a share of what chance gives."""
    order = _shuffled_by(values)
    equal = values[order][1:] == values[order][:-1]
    expected = equal.sum() * _mixing(labels)
    compared = labels[order][1:][equal]
    # Equal values must cover much of the table, and more than one of its classes.
    if expected < FEWEST_CHANGES or equal.mean() < 1 / 3 or _mixing(compared) < _mixing(labels) / 2:
        return 1
    return float(np.count_nonzero(np.diff(labels[order])[equal]) / expected)


def _shuffled_by(values: np.ndarray) -> Indices:
    shuffled = np.random.default_rng(0).permutation(len(values))
    return shuffled[np.argsort(values[shuffled], kind="stable")]


def _mixing(labels: Indices) -> float:
    """The chance that two rows differ in label."""
    return float(1 - ((np.bincount(labels) / len(labels)) ** 2).sum())
