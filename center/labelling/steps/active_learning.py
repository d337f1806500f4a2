"""Training the classifier on the inferred labels, after each batch."""

from typing import cast

import numpy as np

from pacwire.center.labelling.steps.query_strategy import QueryStrategy
from pacwire.center.labelling.steps.screening import TARGET_ACCURACY
from pacwire.center.labelling.steps.stopping import choose_stopping_rule
from pacwire.center.labelling.steps.voting import MAX_VOTES, top_workers
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning import Sample
from pacwire.learning.pools import PoolModel
from pacwire.protocol import CrowdNetwork, Halt, PoolSetting

MIN_ROW_WEIGHT = 1e-6  # a learner cannot be fitted to weights that are all zero
LABELS_BEFORE_GIVING_UP = 10_000
INCONCLUSIVE_VOTE = 0.7  # the probability of the winning class


class ActiveLearner:
    """The center's classifier, with the strategy that picks its rows and the rule that stops it."""

    def __init__(self, net: CrowdNetwork, crowd: WorkerModel) -> None:
        self._net = net
        self._setting = cast(PoolSetting, net.setting)
        self._crowd = crowd
        self.strategy = QueryStrategy(net, crowd)
        self._stopping_rule = choose_stopping_rule(net, crowd, self.strategy)

    def refit(self) -> PoolModel:
        """Fit a model to every labelled row, weighted by its label's certainty, and record it."""
        rows, probabilities = self._crowd.infer_labels()
        margin = np.ptp(np.sort(probabilities)[:, -2:], axis=1)
        sample = Sample(rows, self._setting.labels.cast(probabilities.argmax(axis=1)))
        model = self._setting.hypotheses.fit(sample, margin**2 + MIN_ROW_WEIGHT)
        self._stopping_rule.observe(model)
        self.strategy.add_model(model)
        self._net.checkpoint(model)
        self._report_workers()
        return model

    def has_converged(self) -> bool:
        return self._stopping_rule.has_converged()

    def give_up_if_crowd_is_guessing(self) -> None:
        """End the trial as `infeasible` if even a full vote leaves most rows undecided."""
        crowd = self._crowd
        rows, probabilities = crowd.infer_labels()
        has_full_vote = crowd.count_votes(rows) >= MAX_VOTES
        undecided = (has_full_vote & (probabilities.max(axis=1) < INCONCLUSIVE_VOTE)).sum()
        if crowd.labels_bought > LABELS_BEFORE_GIVING_UP and undecided > len(rows) / 2:
            reason = "The workers agree with each other little more than guessers would."
            raise Halt("infeasible", reason, self.strategy.model)

    def _report_workers(self) -> None:
        crowd = self._crowd
        top = top_workers(crowd, self._setting, 1)
        accuracy = crowd.accuracy[top].max(initial=0)
        self._net.report(
            auditioned=crowd.recruited,
            selected=crowd.ids(top),
            leaders_accuracy=accuracy,
            voted=accuracy < TARGET_ACCURACY,
            rows=len(crowd.labelled_rows),
        )
