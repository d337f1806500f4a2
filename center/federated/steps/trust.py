"""Leaving out a site whose labels contradict everybody else's. Our own design.

A site is a suspect if the model clearly agrees with it far less often than with the rest. That may
only mean that its classes are hard. So the sites then count their check rows class by class, and a
suspect is left out if others fare far better on the same classes. It is heard again in every pass.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.holding import check_rows
from pacwire.center.federated.steps.posted import Posted
from pacwire.center.federated.steps.roster import all_rows
from pacwire.center.federated.steps.standing import Standing
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.learning.sizes import upper_limit
from pacwire.protocol import Setting, UpTo, message

DOUBT = 0.01
FAR_LESS = 0.6
UNSEEN_ROWS = 3  # count against the model in each class, so that one known to few accuses nobody


def most_checked(setting: Setting) -> int:
    return int(max(check_rows(all_rows(setting)), 1))


@message
class ByClass:
    checked: Annotated[NDArray[np.int64], UpTo(most_checked)]
    agreed: Annotated[NDArray[np.int64], UpTo(most_checked)]


def suspects(standing: Standing, posted: Posted) -> Mask:
    checked = check_rows(posted.roster.sizes)
    agreed = checked - standing.mistakes.min(axis=1)
    elsewhere = (agreed.sum() - agreed) / np.maximum(checked.sum() - checked, 1)
    return _clearly_below(agreed, checked, FAR_LESS * elsewhere)


def after_hearing(standing: Standing, posted: Posted, heard: Mapping[int, ByClass]) -> Standing:
    checked, agreed = np.zeros((2, *posted.roster.counts.shape), np.int64)
    for site, counts in heard.items():
        checked[site] = counts.checked
        agreed[site] = counts.agreed
    accused = suspects(standing, posted)
    recall = agreed[~accused].sum(axis=0) / (checked[~accused].sum(axis=0) + UNSEEN_ROWS)
    expected = checked @ recall / np.maximum(checked.sum(axis=1), 1)
    guilty = accused & _clearly_below(agreed.sum(axis=1), checked.sum(axis=1), FAR_LESS * expected)
    away = ~np.isin(np.arange(len(guilty)), list(heard))
    trusted = np.where(away, standing.trusted, ~guilty)
    sizes = posted.roster.sizes
    if 2 * sizes[trusted].sum() <= sizes.sum():
        trusted[:] = True  # with most of the rows against the rest, nobody can say who is right
    if np.array_equal(trusted, standing.trusted):
        return standing
    # Errors among other sites are no guide to progress.
    return replace(standing, trusted=trusted, errors=())


def _clearly_below(agreed: Indices, checked: Indices, rates: Weights) -> Mask:
    at_most = [upper_limit(a, n, DOUBT) for a, n in zip(agreed, checked, strict=True)]
    below: Mask = np.array(at_most) < rates
    return below
