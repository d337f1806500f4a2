"""How a protocol begins: the center names the columns, and each site counts its classes.

The counts stay at the center. Sites that need them read only their totals.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import Network, Player, Shared, SitesSetting, UpTo, message


def total_rows(setting: Any) -> int:
    """The largest count of rows that a message may have to carry."""
    return int(setting.total_rows)


def setting_of(party: Network | Player) -> SitesSetting:
    return cast(SitesSetting, party.setting)


@message
class Schema:
    """The names of the columns and categories, so that all sites number them alike."""

    names: bytes


@message
class ClassCounts:
    discloses: ClassVar[str] = "class counts"
    counts: Annotated[NDArray[np.int64], UpTo(total_rows)]

    @property
    def shares(self) -> Weights:
        shares: Weights = self.counts / max(self.counts.sum(), 1)
        return shares


@message
class CountClasses:
    schema: Shared[Schema]

    def answer(self, me: Player) -> ClassCounts:
        me.read(self.schema)
        return ClassCounts(np.bincount(me.own_rows().labels, minlength=me.setting.classes))


@dataclass(frozen=True, eq=False)
class LabelCounts:
    """`counts` has a row for each site, and a column for each class."""

    counts: Indices

    @cached_property
    def sizes(self) -> Indices:
        sizes: Indices = self.counts.sum(axis=1)
        return sizes

    @cached_property
    def sites(self) -> list[int]:
        """The sites that hold any rows."""
        return list(np.flatnonzero(self.sizes).tolist())

    @property
    def reference_site(self) -> int:
        """The site whose rows best stand for everybody's: the most rows × Gini impurity."""
        impurity = self.sizes - (self.counts**2).sum(axis=1) / np.maximum(self.sizes, 1)
        return max(self.sites, key=lambda site: (impurity[site], self.sizes[site]))

    def totals(self, sites: Mask | slice = slice(None)) -> ClassCounts:
        """The rows of each class, over all the sites or some of them."""
        return ClassCounts(self.counts[sites].sum(axis=0).astype(np.int64))


def post_schema(net: Network) -> Shared[Schema]:
    return net.post(Schema(setting_of(net).schema))


def handshake(net: Network) -> LabelCounts:
    with net.phase("introduce"):
        rounds = broadcast_until_answered(net, CountClasses(post_schema(net)), net.players)
    counts = np.zeros((net.setting.k, net.setting.classes), np.int64)
    for site, reply in by_site(rounds).items():
        counts[site] = reply.counts
    return LabelCounts(counts)


def post_class_totals(net: Network, counts: LabelCounts) -> Shared[ClassCounts]:
    with net.phase("introduce"):
        return net.post(counts.totals())
