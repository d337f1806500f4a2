"""Signs that the sites of one table did not record their rows in the same way."""

from collections.abc import Iterator, Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.files.features import Feature
from pacwire.files.features.categories import BLANK_CODE, CategoryFeature
from pacwire.files.sites import SiteColumn
from pacwire.learning.sample import Indices, Mask, Points
from pacwire.worlds.copies import join_groups

MIN_ROWS_FOR_ONE_LABEL = 4
MIN_ROWS_FOR_A_BLANK_COLUMN = 20
MAX_COLUMNS_TO_PAIR = 50


def describe_labels_by_site(sites: SiteColumn, labels: Indices) -> Iterator[str]:
    """Notes on sites that have one label only, or no label in common with the others."""
    names = np.array(sites.names, object)
    counts = pd.Series(labels).groupby(sites.of_row).agg(["nunique", "size"])
    has_one_label = (counts["nunique"] == 1).to_numpy()
    if (alone := has_one_label & (counts["size"] >= MIN_ROWS_FOR_ONE_LABEL).to_numpy()).any():
        yield (
            f"There is one label only at {some_of(names[alone])}. Such a site needs no model to "
            "label its own rows."
        )

    site_of_pair, label_of_pair = np.divmod(
        np.unique(sites.of_row * (labels.max() + 1) + labels), labels.max() + 1
    )
    cluster = np.empty(len(names), np.int64)
    cluster[site_of_pair] = join_groups(site_of_pair, label_of_pair)
    cluster, names = cluster[~has_one_label], names[~has_one_label]
    if len(set(cluster)) > 1:
        first = cluster == cluster[0]
        yield (
            f"The sites share no label: none at {some_of(names[first])} occurs at "
            f"{some_of(names[~first])}. If they write the same outcomes in different ways, write "
            "them alike."
        )


def describe_blanks_by_site(sites: SiteColumn, entries: Mapping[Feature, Points]) -> Iterator[str]:
    """Notes on features that some sites never fill in."""
    names = np.array(sites.names, object)
    is_large = np.bincount(sites.of_row) >= MIN_ROWS_FOR_A_BLANK_COLUMN
    filled_at = {
        feature.name: np.bincount(sites.of_row, _is_filled(feature, values)) > 0
        for feature, values in entries.items()
    }
    gappy = [
        name for name, filled in filled_at.items() if filled.any() and (is_large & ~filled).any()
    ]
    for first, second in combinations(gappy[:MAX_COLUMNS_TO_PAIR], 2):
        if (filled_at[first] != filled_at[second])[is_large].all():
            yield (
                f"Column {first!r} is wholly blank at {some_of(names[~filled_at[first]])}, and "
                f"{second!r} at {some_of(names[~filled_at[second]])}. If they are one column under "
                "two names, join them."
            )
            return


def _is_filled(feature: Feature, entries: Points) -> Mask:
    values = entries[:, 0]
    is_category = isinstance(feature, CategoryFeature)
    filled: Mask = values != BLANK_CODE if is_category else ~np.isnan(values)
    return filled
