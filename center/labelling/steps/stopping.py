"""Deciding, with no test set, that more labels would no longer improve the model by ε."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pacwire.center.labelling.steps.query_strategy import LOOK_BACK, RANDOM_SHARE, QueryStrategy
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.metrics import Predictions
from pacwire.learning.pools import PoolModel
from pacwire.protocol import CrowdNetwork, CrowdSetting

# Models can agree and all be wrong. 3/ε random rows meet any region of mass ε 95% of the time.
RULE_OF_THREE = 3
BATCHES_AVERAGED = 2
SIMULATED_ROWS = 20_000
MIN_MINORITY_ROWS = 2  # times 1/ε: with fewer outside the commonest class, the estimate is erratic
UNDERESTIMATE = 2  # the true remaining loss is up to this many times the estimate, in measurements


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


class MetricStoppingRule:
    """For any other metric: stops when the model seems within ε of one trained on every row.

    With a rare class a random sample holds too few of its rows to compare two models on. So this
    rule draws labels for the whole pool from the newest model's probabilities, and measures how
    much worse an older model scores on them. If the excess loss falls as 1 / (rows labelled), as
    it does for a parametric model, that difference also gives the loss that remains.
    """

    def __init__(self, net: CrowdNetwork, crowd: WorkerModel) -> None:
        self._setting = net.setting
        self._crowd = crowd
        self._rows = np.resize(net.rng.permutation(net.setting.space.size), SIMULATED_ROWS)
        self._uniforms = net.rng.random((SIMULATED_ROWS, 1))
        self._history: deque[tuple[int, Predictions]] = deque(maxlen=LOOK_BACK)
        self._remaining_losses: list[float] = []

    def observe(self, new_model: PoolModel) -> None:
        metric = self._setting.metric
        labelled = len(self._crowd.labelled_rows)
        newer = Predictions(
            np.asarray(new_model.predict(self._rows), np.int64), new_model.predict_proba(self._rows)
        )
        assert newer.probabilities is not None
        if len(self._history) == LOOK_BACK and labelled > self._history[0][0]:
            labelled_before, older = self._history[0]
            labels = (self._uniforms > newer.probabilities.cumsum(axis=1)[:, :-1]).sum(axis=1)
            gain = abs(metric.evaluate(labels, newer) - metric.evaluate(labels, older))
            self._remaining_losses.append(gain * labelled_before / (labelled - labelled_before))
        self._history.append((labelled, newer))

    def has_converged(self) -> bool:
        epsilon = self._setting.epsilon
        if len(self._remaining_losses) < LOOK_BACK or not _has_explored(self._crowd, epsilon):
            return False
        _, probabilities = self._crowd.infer_labels()
        minority_rows = len(probabilities) - np.bincount(probabilities.argmax(axis=1)).max()
        remaining_loss = UNDERESTIMATE * np.mean(self._remaining_losses[-LOOK_BACK:])
        return bool(minority_rows >= MIN_MINORITY_ROWS / epsilon and remaining_loss < epsilon)


def choose_stopping_rule(
    net: CrowdNetwork, crowd: WorkerModel, strategy: QueryStrategy
) -> ErrorStoppingRule | MetricStoppingRule:
    if net.setting.metric.name == "error":
        return ErrorStoppingRule(net.setting, crowd, strategy)
    return MetricStoppingRule(net, crowd)


def _has_explored(crowd: WorkerModel, epsilon: float) -> bool:
    return RANDOM_SHARE * len(crowd.labelled_rows) >= RULE_OF_THREE / epsilon
