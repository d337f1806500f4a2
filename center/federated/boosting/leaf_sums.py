"""The second half of a round: sites send two sums for each leaf, and the center sets its value.

For a tree of class c, with p the model's probability of c, the sums are of 1 − p over the leaf's
rows of class c, and of p over its other rows. Their difference is the gradient of the log loss.
Their total is about twice the Hessian, but does not vanish where the model is confidently wrong.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar

import numpy as np

from pacwire.center.federated.boosting.options import FederatedTreesOptions
from pacwire.center.federated.boosting.site import SiteScores
from pacwire.center.federated.boosting.state import VALUE_STEP, BoostingState
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.learning.models.boosted_trees import DecisionTree, scored_classes, to_probabilities
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import Network, Player, Shared, message
from pacwire.protocol.compression.range_coder import Decoder, encode
from pacwire.protocol.compression.symbol_counts import SymbolCounts

# The largest leaf values. Each is about twice the share of a Newton step that it stands for.
RATE_FOR_TWO_CLASSES = 0.5
RATE_FOR_MORE_CLASSES = 0.8
RIDGE = 1.5
# A sum travels as the index of a level. Levels are about a standard error apart for small sums, and
# 20% apart for large ones.
SUM_UNIT = 0.4
LEVELS_PER_NAT = 10
LAST_LEVEL = 79


def to_levels(sums: Weights) -> Indices:
    levels = LEVELS_PER_NAT * np.arcsinh(np.sqrt(sums / SUM_UNIT) / LEVELS_PER_NAT)
    return np.asarray(np.minimum(np.rint(levels), LAST_LEVEL), np.int64)


def from_levels(levels: Indices) -> Weights:
    sums: Weights = SUM_UNIT * np.square(LEVELS_PER_NAT * np.sinh(levels / LEVELS_PER_NAT))
    return sums


@message
class LeafSums:
    discloses: ClassVar[str] = "sums"
    code: bytes


class SumCode:
    """The code for one site's sums. The site and the center each keep a copy, and update it alike.

    Levels have a row for each leaf, and columns for the other classes' rows and the class's own.
    """

    def __init__(self, classes: int) -> None:
        prior = 1 / np.square(np.arange(LAST_LEVEL + 1) + 2.0)
        self._counts = SymbolCounts(np.tile(16 * prior, (2 * classes, 1)), memory=0.95)

    def encode(self, trees: Mapping[int, DecisionTree], levels: Indices) -> LeafSums:
        contexts, symbols = self._contexts(trees), levels.ravel()
        code = encode([(symbols, self._counts.distributions(contexts))])
        self._counts = self._counts.updated(contexts, symbols)
        return LeafSums(code)

    def decode(self, trees: Mapping[int, DecisionTree], reply: LeafSums) -> Indices:
        contexts = self._contexts(trees)
        symbols = Decoder(reply.code).decode(self._counts.distributions(contexts))
        self._counts = self._counts.updated(contexts, symbols)
        return symbols.reshape(-1, 2)

    @staticmethod
    def _contexts(trees: Mapping[int, DecisionTree]) -> Indices:
        return (2 * leaf_scores(trees)[:, None] + np.arange(2)).ravel()


def leaf_scores(trees: Mapping[int, DecisionTree]) -> Indices:
    """The score of every leaf of a round's trees."""
    return np.repeat(list(trees), [tree.leaf_count for tree in trees.values()])


@message
class SumLeaves:
    state: Shared[BoostingState]
    trees: Shared[dict[int, DecisionTree]]

    def answer(self, me: Player) -> LeafSums:
        site, trees = SiteScores.of(me, me.read(self.state)), me.read(self.trees)
        (bins, labels), classes = site.training, me.setting.classes
        probabilities = to_probabilities(site.training_scores, classes)
        min_rows = FederatedTreesOptions.of(me.setting).min_rows
        sums = []
        for score, tree in trees.items():
            c = scored_classes(classes)[score]
            leaves = tree.apply(bins)
            sums.append(sum_leaves(leaves, tree.leaf_count, labels == c, probabilities[:, c]))
            sums[-1][np.bincount(leaves, minlength=tree.leaf_count) < min_rows] = 0
        if "sum code" not in me.memory:
            me.memory["sum code"] = SumCode(classes)
        code: SumCode = me.memory["sum code"]
        return code.encode(trees, to_levels(np.concatenate(sums)))


def sum_leaves(leaves: Indices, count: int, is_class: Mask, probabilities: Weights) -> Weights:
    """For each of `count` leaves: the sum for the other classes' rows, and that for the class's."""
    residuals = np.abs(is_class - probabilities)
    sums = np.bincount(2 * leaves + is_class, residuals, 2 * count)
    return np.asarray(sums, np.float64).reshape(count, 2)


def to_value_steps(sums: Weights, classes: int) -> Indices:
    """Each leaf's value, in steps of `VALUE_STEP`, from its two sums over all the sites."""
    others, own = sums.T
    rate = RATE_FOR_TWO_CLASSES if classes == 2 else RATE_FOR_MORE_CLASSES
    values = rate * (own - others) / (own + others + RIDGE)
    steps: Indices = np.rint(values / VALUE_STEP).astype(np.int64)
    return steps


class SumCollector:
    """The center's side. `residuals` is a running mean of each site's sums, by score and side."""

    def __init__(self, net: Network, sites: Sequence[int]) -> None:
        self._net = net
        self._codes = {site: SumCode(net.setting.classes) for site in sites}
        self.residuals = np.zeros((net.setting.k, len(scored_classes(net.setting.classes)), 2))

    def collect(self, request: SumLeaves, sites: Sequence[int]) -> dict[int, Weights]:
        """The sums of each site that answered."""
        trees = self._net.read(request.trees)
        with self._net.phase("sums"):
            replies = by_site(broadcast_until_answered(self._net, request, sites))
        sums = {i: from_levels(self._codes[i].decode(trees, reply)) for i, reply in replies.items()}
        self.residuals /= 2
        for site, own in sums.items():
            np.add.at(self.residuals[site], leaf_scores(trees), own / 2)
        return sums
