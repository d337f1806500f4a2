"""Excluding a site whose labels contradict everybody else's. This is pacwire's own design.

A site is an *outlier* if the model clearly agrees with its validation labels far less often than
with the other sites'. That may only mean that its classes are hard. So an outlier is excluded only
if the others do far better on the same classes. It is checked again in every round.
"""

import numpy as np

from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.learning.sizes import upper_limit
from pacwire.protocol import Network

SIGNIFICANCE = 0.01
FAR_LESS = 0.6  # times the agreement at the other sites
# Counted as mistakes in each class, so that a class which few other sites hold excludes nobody.
PRIOR_MISTAKES = 3


def find_outliers(rows: Indices, correct: Indices) -> Mask:
    """`rows` counts each site's validation rows, and `correct` those that the model agrees with."""
    elsewhere = (correct.sum() - correct) / np.maximum(rows.sum() - rows, 1)
    return _is_clearly_below(rows, correct, FAR_LESS * elsewhere)


def find_excluded(outliers: Mask, rows: Indices, correct: Indices, sizes: Indices) -> Mask:
    """Here `rows` and `correct` have a column for each class. `sizes` counts all a site's rows."""
    recall = correct[~outliers].sum(axis=0) / (rows[~outliers].sum(axis=0) + PRIOR_MISTAKES)
    expected = rows @ recall / np.maximum(rows.sum(axis=1), 1)
    excluded = outliers & _is_clearly_below(rows.sum(1), correct.sum(1), FAR_LESS * expected)
    # With half the rows against the other half, nobody can say who is right.
    is_minority = 2 * sizes[excluded].sum() < sizes.sum()
    return excluded if is_minority else np.zeros_like(excluded)


def _is_clearly_below(rows: Indices, correct: Indices, rates: Weights) -> Mask:
    at_most = [upper_limit(c, n, SIGNIFICANCE) for c, n in zip(correct, rows, strict=True)]
    below: Mask = np.array(at_most) < rates
    return below


def note_excluded(net: Network, excluded: Mask) -> None:
    for site in np.flatnonzero(excluded):
        net.note(
            f"The rows of site {site} (counting from 0) were left out, because its labels "
            "contradict those of the other sites."
        )
