"""What a site keeps between rounds: its binned rows, and the model's scores for them."""

from typing import NamedTuple

import numpy as np

from pacwire.center.federated.boosting.options import FederatedTreesOptions
from pacwire.center.federated.boosting.preparation import usable_rows
from pacwire.center.federated.boosting.state import BoostingState, averaging_rate
from pacwire.kernels import Array
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.boosted_trees import add_trees, to_bins
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import Player

VALIDATE_EVERY = 10  # one row in this many, of each class, is kept out of the trees
METRICS_OVER_ALL_ROWS = ("error", "log-loss")  # the others need counts for each class


class BinnedSample(NamedTuple):
    bins: Array
    labels: Indices


def split_rows(me: Player, quantizer: Quantizer) -> tuple[BinnedSample, BinnedSample]:
    """The site's training rows and its validation rows."""
    if "split" not in me.memory:
        rows = usable_rows(me)
        bins, labels = to_bins(quantizer, rows.points), rows.labels.astype(np.int64)
        held = _choose_validation_rows(me, labels)
        me.memory["split"] = [BinnedSample(bins[part], labels[part]) for part in (~held, held)]
    training, validation = me.memory["split"]
    return training, validation


def _choose_validation_rows(me: Player, labels: Indices) -> Mask:
    """Rows that would be too few to report on are used for training instead."""
    min_rows = FederatedTreesOptions.of(me.setting).min_rows
    fewest_of_a_class = 1 if me.setting.metric.name in METRICS_OVER_ALL_ROWS else min_rows
    held = np.zeros(len(labels), np.bool_)
    for label in np.unique(labels):
        rows = me.rng.permutation(np.flatnonzero(labels == label))
        count = min(len(rows) // VALIDATE_EVERY, len(rows) - min_rows)
        held[rows[:count]] = count >= fewest_of_a_class
    return held if held.sum() >= min_rows else np.zeros_like(held)


class SiteScores:
    """The latest model's scores for the training rows, and the averaged model's for validation."""

    def __init__(self, me: Player, state: BoostingState) -> None:
        self.training, self.validation = split_rows(me, state.start.quantizer)
        self.training_scores = state.start.scores(self.training.bins)
        self._validation_scores = state.start.scores(self.validation.bins)
        self.averaged_scores = self._validation_scores.copy()
        self._rounds = 0

    @staticmethod
    def of(me: Player, state: BoostingState) -> "SiteScores":
        """The site's scores, brought up to date with `state`."""
        if "scores" not in me.memory:
            me.memory["scores"] = SiteScores(me, state)
        scores: SiteScores = me.memory["scores"]
        scores._catch_up(state)
        return scores

    def _catch_up(self, state: BoostingState) -> None:
        for trees in state.rounds[self._rounds :]:
            self._rounds += 1
            add_trees(self.training_scores, self.training.bins, trees)
            add_trees(self._validation_scores, self.validation.bins, trees)
            change = self._validation_scores - self.averaged_scores
            self.averaged_scores += averaging_rate(self._rounds) * change
