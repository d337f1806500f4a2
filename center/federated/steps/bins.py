"""Agreeing on the bins of each numeric column. One site proposes edges, and large sites add more.

Models learn from the bins, and put new rows into the same ones.
"""

import math
from collections.abc import Mapping
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pacwire.center.federated.steps.columns import ENOUGH_VALUES, assign_columns
from pacwire.center.federated.steps.handshake import ClassCounts, LabelCounts, setting_of
from pacwire.center.federated.steps.retries import ask_until_answered
from pacwire.learning.models.binning import NO_EDGES, Quantizer, choose_edges, count_varied
from pacwire.learning.sample import Mask
from pacwire.protocol import Network, Player, ProtocolOptions, Shared, SitesSetting, message
from pacwire.protocol.compression.bin_edges import BinEdges
from pacwire.protocol.options import PositiveCount

BINS_FOR_ONE_COLUMN = 64  # with n numeric columns, each gets this many over √n
FEWEST_BINS = 8
CLASS_SMOOTHING = 10  # rows added to a site's count of a class, so that one row cannot dominate
LARGE_SITE = 0.05  # the share of all rows that a site needs to add edges of its own


class BinningOptions(ProtocolOptions):
    levels: Annotated[PositiveCount, Field(ge=2, le=200)] | None = Field(
        default=None,
        description="bins for each numeric column; by default from 8 to 64, fewer in a wide table",
    )


def count_bins(setting: SitesSetting) -> int:
    columns = max(_numeric_with_more_than(FEWEST_BINS, setting).sum(), 1)
    usual = max(round(BINS_FOR_ONE_COLUMN / math.sqrt(columns)), FEWEST_BINS)
    return BinningOptions.of(setting).levels or usual


def binned_columns(setting: SitesSetting) -> Mask:
    """Categories, and whole numbers with no more values than there are bins, stay as they are."""
    return _numeric_with_more_than(count_bins(setting), setting)


def _numeric_with_more_than(values: int, setting: SitesSetting) -> Mask:
    columns = setting.space.columns
    return np.array([not c.categorical and (c.levels or math.inf) > values for c in columns])


@message
class ProposeEdges:
    columns: NDArray[np.bool_]
    totals: Shared[ClassCounts]

    def answer(self, me: Player) -> BinEdges:
        """The site weights its rows so that its classes have the shares of the whole table."""
        rows, setting = me.own_rows(), setting_of(me)
        own_counts = np.bincount(rows.labels, minlength=setting.classes)
        class_weights = me.read(self.totals).counts / (own_counts + CLASS_SMOOTHING)
        weights = class_weights[rows.labels.astype(np.int64)]
        bins = count_bins(setting)
        choices = [
            choose_edges(rows.points[:, j], bins, weights) if self.columns[j] else NO_EDGES
            for j in np.flatnonzero(binned_columns(setting))
        ]
        return BinEdges.encode(choices)


@message
class AddEdges:
    quantizer: Shared[Quantizer]

    def answer(self, me: Player) -> BinEdges | None:
        """More edges, for each column in which most of this site's values lie beyond the last."""
        points = me.own_rows().points
        bins = count_bins(setting_of(me)) // 2 + 1
        choices = []
        for j, edges in me.read(self.quantizer).edges.items():
            values = points[:, j]
            below = values[values < edges.min(initial=np.inf)]
            above = values[values > edges.max(initial=-np.inf)]
            beyond = max(below, above, key=count_varied)
            is_crowded = count_varied(beyond) > max((~np.isnan(values)).sum() / 2, ENOUGH_VALUES)
            choices.append(choose_edges(beyond, bins) if is_crowded else NO_EDGES)
        return BinEdges.encode(choices) if any(len(each.ideal) for each in choices) else None


def agree_on_bins(
    net: Network, counts: LabelCounts, totals: Shared[ClassCounts]
) -> Shared[Quantizer]:
    columns = binned_columns(setting_of(net))
    if not columns.any():
        return net.share(merge_edges)
    with net.phase("levels"):
        assigned = assign_columns(net, counts, columns)
        proposals = {site: ProposeEdges(own, totals) for site, own in assigned.items()}
        proposed = ask_until_answered(net, proposals)
        large = np.flatnonzero(counts.sizes >= LARGE_SITE * counts.sizes.sum())
        others = set(large.tolist()) - {counts.reference_site}
        added = net.broadcast(AddEdges(net.share(merge_edges, *proposed)), to=others)
    return net.share(merge_edges, *proposed, added)


def merge_edges(setting: Any, *rounds: Mapping[int, Any]) -> Quantizer:
    columns = np.flatnonzero(binned_columns(setting))
    edges = {j: np.zeros(0) for j in columns.tolist()}
    continuous = set()
    for reply in (reply for replies in rounds for reply in replies.values()):
        for j, more in zip(edges, reply.decode(), strict=True):
            edges[j] = np.union1d(edges[j], more)
        continuous.update(columns[reply.has_edges][reply.is_continuous].tolist())
    return Quantizer(setting.space, edges, frozenset(continuous))
