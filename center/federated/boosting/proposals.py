"""The first half of a round: for each score, one site grows a tree on its own rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.boosting.options import FederatedTreesOptions
from pacwire.center.federated.boosting.site import SiteScores
from pacwire.center.federated.boosting.state import (
    BoostingState,
    ProposedTrees,
    decode_proposals,
    last_score,
)
from pacwire.center.federated.steps.handshake import LabelCounts
from pacwire.center.federated.steps.retries import ask_until_answered
from pacwire.learning.models.boosted_trees import (
    DecisionTree,
    scored_classes,
    to_probabilities,
    to_scores,
)
from pacwire.learning.models.tree_growing import GrowthLimits, grow_tree
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Shared, UpTo, message
from pacwire.protocol.compression.tree_code import MOST_LEAVES

FREE_LEAVES = 24  # a split that gains little at the proposer may still gain elsewhere
GAIN_PER_BIT = 0.3  # times the gain that a fixed split gets from noise alone
ONE_CLASS_WEIGHT = 0.02  # how much a row counts towards a turn, at a site with nothing to contrast
NOISE_VARIANCE = 2  # times the variance that the residuals lack


@message
class ProposeTrees:
    scores: Annotated[NDArray[np.int64], UpTo(last_score)]
    state: Shared[BoostingState]

    def answer(self, me: Player) -> ProposedTrees:
        state, classes = me.read(self.state), me.setting.classes
        site = SiteScores.of(me, state)
        bins, labels = site.training
        # The site's mix of classes is not the table's. Uncorrected, its trees would fit that gap.
        own_counts = np.bincount(labels, minlength=classes)
        offsets = to_scores(np.log((own_counts + 1) / state.start.class_shares))
        overall = to_probabilities(site.training_scores, classes)
        local = to_probabilities(site.training_scores + offsets, classes)

        trees = []
        for c in np.array(scored_classes(classes))[self.scores]:
            if 0 < own_counts[c] < len(labels):
                residuals, probabilities = (labels == c) - local[:, c], local[:, c]
            else:  # with nothing to contrast, the tree splits at random where the model is unsure
                residuals, probabilities = np.zeros(len(labels)), overall[:, c]
            hessians = probabilities * (1 - probabilities)
            gradients, dispersion = _add_noise(residuals, hessians, me.rng)
            limits = _growth_limits(me, dispersion)
            trees.append(
                grow_tree(state.start.quantizer, bins, gradients, hessians, limits, me.rng)
            )
        return ProposedTrees(self.scores, state.tree_code.encode(trees))


def _add_noise(
    residuals: Weights, hessians: Weights, rng: np.random.Generator
) -> tuple[Weights, float]:
    """Add noise to residuals that vary less than the model predicts. Also gives their dispersion.

    A site soon fits its own rows, while the others' are still fitted badly. The noise keeps its
    trees varied, so that they go on finding leaves that are useful elsewhere.
    """
    dispersion = float(np.square(residuals).sum() / (hessians.sum() + 1e-9))
    noise = np.sqrt(NOISE_VARIANCE * max(1 - dispersion, 0) * hessians) * rng.normal(
        size=len(residuals)
    )
    return residuals + noise, max(dispersion, 1)


def _growth_limits(me: Player, dispersion: float) -> GrowthLimits:
    return GrowthLimits(
        free_leaves=FREE_LEAVES,
        most_leaves=MOST_LEAVES,
        gain_per_bit=GAIN_PER_BIT * dispersion,
        min_rows=FederatedTreesOptions.of(me.setting).min_rows,
    )


class ProposerSchedule:
    """Sites take turns at each score, in proportion to how well they can contrast its class."""

    def __init__(self, counts: LabelCounts) -> None:
        own = counts.counts[:, scored_classes(counts.counts.shape[1])]
        sizes = counts.sizes[:, None]
        shares = own.sum(axis=0) / sizes.sum()
        contrast = own * (sizes - own) / np.maximum(sizes, 1)
        self.weights: Weights = contrast + ONE_CLASS_WEIGHT * own * (1 - shares)
        self._credit = np.zeros_like(self.weights)

    def next_turns(self, sites: Sequence[int]) -> dict[int, list[int]]:
        """The scores that each of `sites` grows a tree for. A class that none holds gets none."""
        turns = defaultdict(list)
        for score, weights in enumerate(self.weights[sites].T):
            if weights.any():
                self._credit[sites, score] += weights / weights.sum()
                site = sites[self._credit[sites, score].argmax()]
                self._credit[site, score] -= 1
                turns[site].append(score)
        return turns


def collect_proposals(
    net: Network, turns: dict[int, list[int]], state: Shared[BoostingState]
) -> Shared[dict[int, DecisionTree]]:
    requests = {site: ProposeTrees(np.array(scores), state) for site, scores in turns.items()}
    with net.phase("trees"):
        return net.share(decode_proposals, state, *ask_until_answered(net, requests))
