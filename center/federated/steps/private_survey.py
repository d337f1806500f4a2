"""How `private-trees` begins: each site releases noisy counts of its classes and of its numbers."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, cast

import numpy as np

from pacwire.center.federated.steps.handshake import Schema, post_schema
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.learning import Column
from pacwire.learning.models.oblivious_trees import (
    BINS_IN_A_CELL,
    CELLS,
    EVERY_LEVEL,
    Bins,
    DeclaredBins,
    ObliviousSplit,
)
from pacwire.learning.sample import Weights
from pacwire.protocol import (
    GaussianSum,
    Network,
    Player,
    Released,
    Setting,
    Shared,
    SitesSetting,
    message,
)

# Shares of the budget. In zero-concentrated privacy they add.
CLASS_SHARE = 0.02
HISTOGRAM_SHARE = 0.08
CUT_POWER = 0.75  # a cell gets cuts in proportion to this power of its count, so tails get some
MANY_LEVELS = range(32, 4097)
STEP = 1.0  # deviations to which each sum is rounded, which adds a twelfth to its variance


def bins_of(setting: Setting) -> DeclaredBins:
    sites = cast(SitesSetting, setting)
    assert sites.bounds is not None  # a privacy budget requires a schema
    return DeclaredBins(sites.space, sites.bounds)


def own_bins(me: Player) -> Bins:
    if "bins" not in me.memory:
        me.memory["bins"] = bins_of(me.setting).transform(me.own_rows().points)
    bins: Bins = me.memory["bins"]
    return bins


def mechanism_for(setting: Setting, share: float, groups: int, clip: float = 1) -> GaussianSum:
    """The release that uses this share of a site's budget."""
    return GaussianSum(clip, setting.privacy.noise_multiplier / math.sqrt(share), groups, STEP)


def class_counter(setting: Setting) -> GaussianSum:
    return mechanism_for(setting, CLASS_SHARE, setting.classes)


def cell_counter(setting: Setting) -> GaussianSum:
    """A blank falls outside every cell, and is not counted."""
    columns = max(len(bins_of(setting).numeric_columns), 1)
    return mechanism_for(setting, HISTOGRAM_SHARE / columns, CELLS)


def share_left(setting: Setting) -> float:
    """The share of the budget that remains after the survey."""
    return 1 - CLASS_SHARE - (HISTOGRAM_SHARE if bins_of(setting).numeric_columns else 0)


@message
class NoisyClassCounts:
    discloses: ClassVar[str] = "noisy class counts"
    counts: Released


@message
class ReleaseClassCounts:
    schema: Shared[Schema]

    def answer(self, me: Player) -> NoisyClassCounts:
        me.read(self.schema)
        labels = me.own_rows().labels
        return NoisyClassCounts(me.release(class_counter(me.setting), np.ones(len(labels)), labels))


@message
class NoisyHistograms:
    discloses: ClassVar[str] = "noisy histograms"
    counts: tuple[Released, ...]


@message
class ReleaseHistograms:
    def answer(self, me: Player) -> NoisyHistograms:
        counter = cell_counter(me.setting)
        cells = own_bins(me)[bins_of(me.setting).numeric_columns] // BINS_IN_A_CELL
        return NoisyHistograms(tuple(me.release(counter, np.ones(len(c)), c) for c in cells))


@dataclass(frozen=True, eq=False)
class Census:
    """The noisy class `counts` of each of the `sites`, whose noise has this `deviation`."""

    sites: list[int]
    counts: Weights
    deviation: float

    @cached_property
    def weight_of(self) -> dict[int, float]:
        """Each site adds the same noise, so one that is smaller than the mean counts for less."""
        sizes = np.maximum(self.counts.sum(axis=1), 1)
        return dict(zip(self.sites, np.minimum(sizes / sizes.mean(), 1).tolist(), strict=True))

    @property
    def noise_factor(self) -> float:
        """The noise in a weighted sum over the sites, as a multiple of one site's."""
        return math.hypot(*self.weight_of.values())

    @cached_property
    def weighted_counts(self) -> Weights:
        """The weighted rows of each class. A count is never put below its own noise."""
        counts = np.array(list(self.weight_of.values())) @ self.counts
        return np.asarray(np.maximum(counts, self.deviation * self.noise_factor))

    @property
    def class_weights(self) -> Weights:
        """The factors that undo the weights' effect on the classes' shares, damped for noise."""
        damping = 2 * self.deviation * math.sqrt(len(self.sites))
        plain = np.maximum(self.counts.sum(axis=0), 0)
        weighted = self.weighted_counts * plain.sum() / self.weighted_counts.sum()
        return np.asarray((plain + damping) / (weighted + damping))

    @property
    def shares(self) -> Weights:
        """Each class's share of all the rows."""
        counts = self.weighted_counts * self.class_weights
        return np.asarray(counts / counts.sum())


def count_classes(net: Network) -> Census:
    counter = class_counter(net.setting)
    request = ReleaseClassCounts(post_schema(net))
    replies = by_site(broadcast_until_answered(net, request, net.players))
    counts = np.array([counter.sums(reply.counts)[:, 0] for reply in replies.values()])
    return Census(list(replies), counts, counter.deviation)


@dataclass(frozen=True, eq=False)
class SplitSampler:
    """`cuts` has, for each column of numbers, the chance of a cut before each bin but the first."""

    columns: tuple[Column, ...]
    cuts: dict[int, Weights]

    def draw_tree(self, depth: int, rng: np.random.Generator) -> list[ObliviousSplit]:
        """Halving many levels at random learns them slowly, so some trees have a leaf for each."""
        splits = [self._draw_split(rng) for _ in range(depth)]
        first = splits[0].column
        if (self.columns[first].levels or 0) in MANY_LEVELS and rng.random() < 1 / 2:
            return [ObliviousSplit(first, EVERY_LEVEL)]
        return splits

    def _draw_split(self, rng: np.random.Generator) -> ObliviousSplit:
        column = int(rng.integers(len(self.columns)))
        if column not in self.cuts:
            return ObliviousSplit(column, int(rng.integers(EVERY_LEVEL)))
        first_right = 1 + int(rng.choice(len(self.cuts[column]), p=self.cuts[column]))
        return ObliviousSplit(column, 2 * first_right + int(rng.integers(2)))


def survey_columns(net: Network, census: Census) -> SplitSampler:
    """Learn where each column's rows lie, so that cuts can fall among them."""
    counter, numeric = cell_counter(net.setting), bins_of(net.setting).numeric_columns
    asked = census.sites if numeric else []
    counts = np.zeros((len(numeric), CELLS))
    for site, reply in by_site(broadcast_until_answered(net, ReleaseHistograms(), asked)).items():
        counts += census.weight_of[site] * np.hstack(list(map(counter.sums, reply.counts))).T
    noise = counter.deviation * census.noise_factor
    denoised = np.maximum(counts - noise, 0) + noise / 8
    chances = (denoised**CUT_POWER).repeat(BINS_IN_A_CELL, axis=1)[:, :-1]
    chances /= chances.sum(axis=1, keepdims=True)
    return SplitSampler(
        bins_of(net.setting).space.columns, dict(zip(numeric, chances, strict=True))
    )
