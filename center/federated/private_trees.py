"""Boosted random trees with differential privacy at each site, after Maddock et al. (2022).

1. Each site releases noisy class counts, and a noisy histogram of each column of numbers.
2. From the noisy row count and the budget, the center fixes the trees' number and depth.
3. For each tree, the center draws random splits. Each site releases the noisy sums of its rows'
   residuals and Hessians by leaf, and the center posts a Newton step for each leaf.

Guarantee: (ε, δ) differential privacy for each site's rows, against the center and all the other
sites. A row is in one leaf, so each tree is one Gaussian release. The protocol never looks at a
score, and stops after the last tree. It needs a schema, and assumes that the sites are honest.

Cost: for each leaf and class of each tree, a site sends a few bits and receives a few.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from pacwire.center.federated.steps.private_survey import (
    Census,
    bins_of,
    count_classes,
    mechanism_for,
    own_bins,
    share_left,
    survey_columns,
)
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.center.registry import register
from pacwire.learning import Hypothesis
from pacwire.learning.exp_golomb import decode_integers, encode_integers
from pacwire.learning.models.clipped_boosting import (
    CLIP,
    ClippedBoostingModel,
    hessian_scale,
    row_statistics,
    scores_for,
)
from pacwire.learning.models.oblivious_trees import (
    LARGEST_CODE,
    ObliviousEnsemble,
    ObliviousSplit,
    ObliviousTree,
)
from pacwire.learning.sample import Weights
from pacwire.protocol import (
    GaussianSum,
    Network,
    Player,
    ProtocolOptions,
    Released,
    Setting,
    Shared,
    UpTo,
    message,
)

FEWEST_TREES, MOST_TREES = 20, 400
TREES_PER_CUBE_ROOT = 20  # trees = this × the cube root of the signal-to-noise ratio
MAX_DEFAULT_DEPTH = 8
LEARNING_RATE = 0.7
LARGEST_STEP = 1.0
VALUE_UNIT = 1 / 32  # leaf values are sent as whole multiples of this
# The largest values that a user may give to the options.
TREES_ALLOWED, DEPTH_ALLOWED = 4095, 12


class PrivateTreesOptions(ProtocolOptions):
    private_trees: Annotated[int, Field(ge=1, le=TREES_ALLOWED)] | None = Field(
        default=None, description="how many trees; by default it grows with the budget and the rows"
    )
    private_depth: Annotated[int, Field(ge=1, le=DEPTH_ALLOWED)] | None = Field(
        default=None, description="their depth; by default it grows in the same way"
    )


def last_column(setting: Any) -> int:
    return int(setting.space.features) - 1


@message
class BoostingPlan:
    trees: Annotated[int, UpTo(TREES_ALLOWED)]
    start: NDArray[np.float16]


@message
class RandomSplit:
    column: Annotated[int, UpTo(last_column)]
    code: Annotated[int, UpTo(LARGEST_CODE)]


@message
class RandomTree:
    splits: tuple[RandomSplit, ...]


@message
class NewtonSteps:
    """The leaves' values, as multiples of `VALUE_UNIT`, in an exponential Golomb code."""

    code: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class PrivateBoostingState:
    """What the center has posted: the trees so far, and the `next_tree`, which has no values yet.

    A site that was away reads all that it missed, and is charged for it.
    """

    planned_trees: int
    ensemble: ObliviousEnsemble
    next_tree: ObliviousTree

    def mechanism(self, setting: Setting) -> GaussianSum:
        share = share_left(setting) / self.planned_trees
        return mechanism_for(setting, share, self.next_tree.leaves, CLIP)


def first_state(setting: Setting, plan: BoostingPlan) -> PrivateBoostingState:
    ensemble = ObliviousEnsemble(bins_of(setting), plan.start.astype(np.float64))
    return PrivateBoostingState(plan.trees, ensemble, ObliviousTree((), ()))


def with_splits(
    setting: Setting, state: PrivateBoostingState, tree: RandomTree
) -> PrivateBoostingState:
    splits = [ObliviousSplit(each.column, each.code) for each in tree.splits]
    return replace(state, next_tree=state.ensemble.bins.tree_of(splits))


def with_steps(
    setting: Setting, state: PrivateBoostingState, steps: NewtonSteps
) -> PrivateBoostingState:
    shape = state.next_tree.leaves, len(state.ensemble.start)
    values = VALUE_UNIT * decode_integers(steps.code, math.prod(shape)).reshape(shape).astype(float)
    return replace(state, ensemble=state.ensemble.with_tree(state.next_tree, values))


@message
class NoisyLeafSums:
    sums: Released


@message
class ReleaseLeafSums:
    state: Shared[PrivateBoostingState]

    def answer(self, me: Player) -> NoisyLeafSums:
        state = me.read(self.state)
        ensemble, labels = state.ensemble, me.own_rows().labels
        if "scores" not in me.memory:
            me.memory["scores"] = np.tile(ensemble.start, (len(labels), 1))
        else:  # a site answers for every tree, so only the last one's values are new to it
            me.memory["scores"] += ensemble.values[-1].take(me.memory["leaves"], axis=0)
        me.memory["leaves"] = state.next_tree.apply(own_bins(me))
        vectors = row_statistics(me.memory["scores"], labels, hessian_scale(ensemble.start))
        return NoisyLeafSums(me.release(state.mechanism(me.setting), vectors, me.memory["leaves"]))


class EnsembleSize(NamedTuple):
    trees: int
    depth: int


def choose_size(setting: Setting, census: Census) -> EnsembleSize:
    """The number and depth of the trees, which both grow with the signal-to-noise ratio.

    That is the number of rows, divided by the noise of one release that spends the whole budget.
    """
    ratio = census.weighted_counts.sum() / (setting.privacy.noise_multiplier * census.noise_factor)
    trees = np.clip(TREES_PER_CUBE_ROOT * np.cbrt(ratio), FEWEST_TREES, MOST_TREES)
    depth = np.clip(round(math.log2(ratio) / 2) - 1, 1, MAX_DEFAULT_DEPTH)
    options = PrivateTreesOptions.of(setting)
    return EnsembleSize(options.private_trees or int(trees), options.private_depth or int(depth))


def newton_steps(
    setting: Setting,
    state: PrivateBoostingState,
    census: Census,
    replies: Mapping[int, NoisyLeafSums],
) -> NewtonSteps:
    """Each leaf's value. The L2 penalty grows with the noise, so a small leaf stays near 0."""
    mechanism = state.mechanism(setting)
    sums = np.zeros((mechanism.groups, len(state.ensemble.start) + 1))
    for site, reply in replies.items():
        sums += census.weight_of[site] * mechanism.sums(reply.sums)
    spread = math.sqrt(setting.classes / 2)  # one Hessian stands for all the classes' scores
    hessians = np.maximum(sums[:, -1:], 0) / hessian_scale(state.ensemble.start) / spread
    ridge = mechanism.deviation * census.noise_factor * math.sqrt(state.planned_trees / spread)
    values: Weights = sums[:, :-1] / (hessians / LEARNING_RATE + ridge)
    units = np.rint(values.clip(-LARGEST_STEP, LARGEST_STEP) / VALUE_UNIT)
    return NewtonSteps(encode_integers(units.astype(np.int64)))


@register("private-trees", options=PrivateTreesOptions, private=True)
def private_trees(net: Network) -> Hypothesis:
    """Boost random trees from noisy sums, with differential privacy at each site."""
    with net.phase("survey"):
        census = count_classes(net)
        sampler = survey_columns(net, census)
        size = choose_size(net.setting, census)
        start = scores_for(census.weighted_counts / census.weighted_counts.sum())
        state = net.share(first_state, net.post(BoostingPlan(size.trees, start.astype(np.float16))))
    net.report(trees=size.trees, depth=size.depth, noisy_rows=round(census.counts.sum()))

    def model() -> ClippedBoostingModel:
        ensemble = net.read(state).ensemble.averaged()
        return ClippedBoostingModel(
            ensemble, census.class_weights, census.shares, net.setting.metric
        )

    sites = census.sites
    with net.phase("boost"):
        for number in range(size.trees):
            if _is_checkpoint(number):
                net.checkpoint(model())
            splits = tuple(RandomSplit(*each) for each in sampler.draw_tree(size.depth, net.rng))
            state = net.share(with_splits, state, net.post(RandomTree(splits)))
            replies = by_site(broadcast_until_answered(net, ReleaseLeafSums(state), sites))
            sites = list(replies)
            steps = newton_steps(net.setting, net.read(state), census, replies)
            state = net.share(with_steps, state, net.post(steps))
    return model()


def _is_checkpoint(trees: int) -> bool:
    """After 0, 1, 2, 3, 4, 6, 8, 12, 16, 24, … trees."""
    return trees == 0 or trees // (trees & -trees) in (1, 3)
