"""Signs that the sites of one table did not record their rows in the same way."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.files.features import Feature
from pacwire.files.features.categories import BLANK_CODE, CategoryFeature
from pacwire.files.features.numbers import NumberFeature
from pacwire.files.sites import SiteColumn
from pacwire.learning.sample import Indices, Mask, Points
from pacwire.worlds.copies import join_groups

MIN_ROWS_FOR_ONE_LABEL = 4
MIN_ROWS_FOR_A_BLANK_COLUMN = 20
MAX_COLUMNS_TO_PAIR = 50
MIN_VALUES_OF_A_MEASUREMENT = 10
# The nearest units in common use, such as miles and kilometres, differ by a little more than this.
MIN_RATIO_OF_UNITS = 1.5
MAX_NOTES_ON_SCALES = 3


def describe_labels_by_site(
    sites: SiteColumn, labels: Indices, classes: Sequence[str]
) -> Iterator[str]:
    """Notes on sites that have one label only, or that seem to code their labels differently."""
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
    elif len(classes) == 3 and (counts["nunique"] == 2).all():  # as with 0 and 1, and 1 and 2
        pairs = [some_of(classes[c] for c in pair) for pair in label_of_pair.reshape(-1, 2)]
        if others := [site for site, pair in enumerate(pairs) if pair != pairs[0]]:
            yield (
                f"Each site has two labels, but not the same two: {pairs[0]} at {names[0]!r}, and "
                f"{pairs[others[0]]} at {names[others[0]]!r}. They were read as three classes. If "
                "they are the same two outcomes, write them alike."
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


def describe_scales_by_site(sites: SiteColumn, entries: Mapping[Feature, Points]) -> Iterator[str]:
    """Notes on numbers that are so much larger at one site that they may be in another unit."""
    notes = {
        feature.name: note
        for feature, values in entries.items()
        if isinstance(feature, NumberFeature)
        and (
            note := _compare_scales(feature.name, values[:, 0] + np.float64(feature.offset), sites)
        )
    }
    yield from list(notes.values())[:MAX_NOTES_ON_SCALES]
    if others := list(notes)[MAX_NOTES_ON_SCALES:]:
        yield f"The sites differ as much in {some_of(others)}."


def _compare_scales(column: str, values: Points, sites: SiteColumn) -> str | None:
    """Two sites differ if the middle halves of their values' sizes are apart, and far in ratio.

    No other site may lie between them: units make a jump, and real differences a gradual spread.
    """
    sizes = pd.Series(np.abs(values)).where(values != 0)
    is_running_id = sizes.is_unique and (sizes % 1 == 0).all() and np.ptp(sizes) < len(sizes)
    if is_running_id:
        return None
    by_site = sizes.groupby(sites.of_row)
    quartiles = by_site.quantile([0.25, 0.5, 0.75]).unstack()
    quartiles = quartiles[by_site.nunique() >= MIN_VALUES_OF_A_MEASUREMENT].sort_values(0.5)
    if len(quartiles) < 2:
        return None
    widest_jump = np.diff(np.log(quartiles[0.5])).argmax()
    small, large = quartiles.index[[widest_jump, widest_jump + 1]]
    (_, small_median, small_top), (large_bottom, large_median, _) = quartiles.loc[
        [small, large]
    ].to_numpy()
    if large_bottom <= small_top or large_median < MIN_RATIO_OF_UNITS * small_median:
        return None
    return (
        f"Column {column!r} may be in different units: its typical size is {small_median:,.6g} at "
        f"{sites.names[small]!r}, and {large_median:,.6g} at {sites.names[large]!r}. If so, "
        "convert it to one unit, or give it to --drop."
    )


def _is_filled(feature: Feature, entries: Points) -> Mask:
    values = entries[:, 0]
    is_category = isinstance(feature, CategoryFeature)
    filled: Mask = values != BLANK_CODE if is_category else ~np.isnan(values)
    return filled
