"""Choosing the site that measures each numeric column, for its bins or its scale.

The reference site measures every column that it has enough values of. Any other column goes to
the site with the most values, so a column that is blank at one site is not lost for everybody.
"""

from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.handshake import LabelCounts
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.learning.models.binning import count_varied
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import Network, Player, UpTo, message

ENOUGH_VALUES = 20  # that are neither blank nor the column's commonest value
LARGEST_MAGNITUDE = 15


@message
class ColumnMask:
    discloses: ClassVar[str] = "sums"
    columns: NDArray[np.bool_]


@message
class FindSparseColumns:
    columns: NDArray[np.bool_]

    def answer(self, me: Player) -> ColumnMask:
        return ColumnMask(_count_values(me, self.columns) < ENOUGH_VALUES)


@message
class ValueCounts:
    """The number of binary digits in each count, which is enough to compare sites by."""

    discloses: ClassVar[str] = "sums"
    magnitudes: Annotated[NDArray[np.int64], UpTo(LARGEST_MAGNITUDE)]


@message
class CountValues:
    columns: NDArray[np.bool_]

    def answer(self, me: Player) -> ValueCounts:
        magnitudes = np.frexp(_count_values(me, self.columns))[1]
        return ValueCounts(np.minimum(magnitudes, LARGEST_MAGNITUDE).astype(np.int64))


def _count_values(me: Player, columns: Mask) -> Indices:
    return np.array([count_varied(values) for values in me.own_rows().points[:, columns].T])


def assign_columns(net: Network, counts: LabelCounts, columns: Mask) -> dict[int, Mask]:
    """Share out `columns`. The result has a mask over all the columns for each site with a part."""
    reference = counts.reference_site
    sparse = columns.copy()
    rounds = broadcast_until_answered(net, FindSparseColumns(columns), [reference])
    for reply in by_site(rounds).values():
        sparse[columns] = reply.columns

    owners = np.where(columns, reference, -1)
    asked = counts.sites if sparse.any() else []
    if replies := by_site(broadcast_until_answered(net, CountValues(sparse), asked)):
        largest_first = np.array(sorted(replies, key=lambda site: -counts.sizes[site]))
        magnitudes = [replies[site].magnitudes for site in largest_first]
        owners[sparse] = largest_first[np.argmax(magnitudes, axis=0)]
    return {site: owners == site for site in np.unique(owners[columns]).tolist()}
