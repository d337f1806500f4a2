"""Before the first tree: sites count their classes, and agree on the bins of numeric columns.

Unlike the protocols that send rows, these steps obey `options.min_rows`.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from pacwire.center.federated.boosting.options import FederatedTreesOptions
from pacwire.center.federated.steps.handshake import (
    ClassCounts,
    LabelCounts,
    Schema,
    post_schema,
    setting_of,
)
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.learning import Sample
from pacwire.learning.models.binning import NO_EDGES, EdgeChoice, Quantizer, choose_edges
from pacwire.learning.sample import Points, Weights
from pacwire.protocol import Network, Player, Shared, SitesSetting, message
from pacwire.protocol.compression.bin_edges import BinEdges

FEWEST_BINS, MOST_BINS = 8, 64
MOST_PUBLIC_LEVELS = 32  # a column of so few whole numbers gets a bin for each, at no cost
MOST_SITES_TO_ASK = 20


def usable_rows(me: Player) -> Sample:
    """A site's rows, without the classes of which it has too few. Nothing depends on the rest."""
    rows = me.own_rows()
    labels = rows.labels.astype(np.int64)
    return rows[np.bincount(labels)[labels] >= FederatedTreesOptions.of(me.setting).min_rows]


@message
class CountUsableRows:
    schema: Shared[Schema]

    def answer(self, me: Player) -> ClassCounts:
        me.read(self.schema)
        return ClassCounts(np.bincount(usable_rows(me).labels, minlength=me.setting.classes))


def count_classes(net: Network) -> LabelCounts:
    with net.phase("introduce"):
        rounds = broadcast_until_answered(net, CountUsableRows(post_schema(net)), net.players)
    counts = np.zeros((net.setting.k, net.setting.classes), np.int64)
    for site, reply in by_site(rounds).items():
        counts[site] = reply.counts
    return LabelCounts(counts)


@message
class RefineBins:
    quantizer: Shared[Quantizer]

    def answer(self, me: Player) -> BinEdges:
        """New edges for the bins in which this site's values are crowded together."""
        setting = setting_of(me)
        known, points = me.read(self.quantizer).edges, usable_rows(me).points
        bins = int(np.clip(math.sqrt(setting.total_rows) / 3, FEWEST_BINS, MOST_BINS))
        min_rows = FederatedTreesOptions.of(setting).min_rows
        choices = [
            choose_new_edges(points[:, j], known[j], bins, min_rows)
            for j in _columns_to_bin(setting)
        ]
        return BinEdges.encode(choices)


def choose_new_edges(values: Points, known: Weights, bins: int, min_rows: int) -> EdgeChoice:
    """Edges to add to the `known` ones. Each has `min_rows` of the values in the bins beside it."""
    values = np.sort(values[np.isfinite(values)]).astype(np.float64)
    candidates = choose_edges(values, bins)
    # Once a column has edges, a new one must earn its bits by dividing two bins' worth of values.
    fewest = max(min_rows, len(values) / bins if len(known) else 0)
    ranks = values.searchsorted(candidates.ideal, "right")
    bounds = np.array([0, *values.searchsorted(known, "right"), len(values)])
    kept = []
    for i, rank in enumerate(ranks):
        if np.abs(bounds - rank).min() >= fewest:
            bounds = np.insert(bounds, bounds.searchsorted(rank), rank)
            kept.append(i)
    if not kept:
        return NO_EDGES

    # The code for edges may move each a little, but must leave `min_rows` in every bin.
    ranks, places = ranks[kept], bounds.searchsorted(ranks[kept])
    spare_rows = (np.diff(bounds) - min_rows) // 2
    return EdgeChoice(
        ideal=candidates.ideal[kept],
        lowest=np.maximum(candidates.lowest[kept], values[ranks - 1 - spare_rows[places - 1]]),
        highest=np.minimum(candidates.highest[kept], values[ranks + spare_rows[places]]),
    )


def agree_on_edges(net: Network, counts: LabelCounts) -> Shared[Quantizer]:
    """Sites take turns, starting with the one whose rows best stand for everybody's."""
    quantizer = net.share(public_bins)
    if not _columns_to_bin(setting_of(net)):
        return quantizer
    others = sorted(counts.sites, key=lambda site: -counts.sizes[site])[:MOST_SITES_TO_ASK]
    with net.phase("levels"):
        for site in dict.fromkeys([counts.reference_site, *others]):
            rounds = broadcast_until_answered(net, RefineBins(quantizer), [site])
            quantizer = net.share(add_edges, quantizer, *rounds)
    return quantizer


def public_bins(setting: Any) -> Quantizer:
    """The bins that follow from the schema alone."""
    unknown = set(_columns_to_bin(setting))
    edges = {
        j: np.zeros(0) if j in unknown else np.arange(column.levels - 1) + 1 / 2
        for j, column in enumerate(setting.space.columns)
        if not column.categorical
    }
    return Quantizer(setting.space, edges)


def add_edges(setting: Any, quantizer: Quantizer, *rounds: Mapping[int, BinEdges]) -> Quantizer:
    edges = dict(quantizer.edges)
    for reply in by_site(rounds).values():
        for j, more in zip(_columns_to_bin(setting), reply.decode(), strict=True):
            edges[j] = np.union1d(edges[j], more)
    return Quantizer(setting.space, edges)


def _columns_to_bin(setting: SitesSetting) -> list[int]:
    return [
        j
        for j, column in enumerate(setting.space.columns)
        if not column.categorical and (column.levels or math.inf) > MOST_PUBLIC_LEVELS
    ]
