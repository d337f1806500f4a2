"""Deciding, with no test set, that more labels would no longer improve the model by ε."""

import math
from typing import NamedTuple

import numpy as np

from pacwire.center.labelling.steps.query_strategy import LOOK_BACK, RANDOM_SHARE, QueryStrategy
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.pools import PoolModel
from pacwire.protocol import CrowdSetting

# Models can agree and all be wrong. 3/ε random rows meet any region of mass ε 95% of the time.
RULE_OF_THREE = 3
BATCHES_AVERAGED = 2


class ModelComparison(NamedTuple):
    """A newer model against an older one, on a labelled sample of the rows where they differ."""

    disagreement: float  # the share of the pool on which they differ
    net_wins: float  # rows of the sample that the newer gets right, less those that the older does
    sample_size: int


class ErrorStoppingRule:
    """Stops when the last few batches lowered the error rate by less than ε.

    Two models' errors differ only on the rows where their predictions do. Every batch includes a
    random sample of those rows, which shows how often the newer model is the right one.
    """

    def __init__(self, setting: CrowdSetting, crowd: WorkerModel, strategy: QueryStrategy) -> None:
        self._epsilon = setting.epsilon
        self._crowd = crowd
        self._strategy = strategy
        self._comparisons: list[ModelComparison] = []

    def observe(self, new_model: PoolModel) -> None:
        """Compare the two models that chose the last batch. The new one has seen its labels."""
        if not self._strategy.predictions:
            return
        older, newer = self._strategy.predictions[0], self._strategy.predictions[-1]
        rows, probabilities = self._crowd.infer_labels()
        sample = np.flatnonzero(np.isin(rows, self._strategy.disagreement_sample))
        older_right, newer_right = (
            probabilities[sample, predicted[rows[sample]].astype(int)].sum()
            for predicted in (older, newer)
        )
        disagreement = float(np.mean(older != newer))
        self._comparisons.append(
            ModelComparison(disagreement, newer_right - older_right, len(sample))
        )

    def has_converged(self) -> bool:
        if len(self._comparisons) <= LOOK_BACK or not _has_explored(self._crowd, self._epsilon):
            return False
        disagreement, net_wins, sample_size = np.sum(self._comparisons[-BATCHES_AVERAGED:], axis=0)
        # One standard error above the observed rate, since the sample is small.
        net_win_rate = (net_wins + math.sqrt(sample_size) + 1) / (sample_size + 1)
        gain = disagreement / BATCHES_AVERAGED * min(net_win_rate, 1)
        return bool(gain < self._epsilon)


def _has_explored(crowd: WorkerModel, epsilon: float) -> bool:
    return RANDOM_SHARE * len(crowd.labelled_rows) >= RULE_OF_THREE / epsilon
