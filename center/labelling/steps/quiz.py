"""Screening workers with a quiz: rows whose true labels are known."""

from itertools import pairwise

import numpy as np

from pacwire.center.labelling.steps.screening import (
    EXCELLENT_ACCURACY,
    MAX_TESTS,
    TARGET_ACCURACY,
    initial_budget,
    top_workers_accuracy,
)
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.sample import Indices
from pacwire.protocol import CrowdNetwork

STAGE_ENDS = 2, 5, 10, 20, MAX_TESTS  # questions answered by the end of each stage
PASS_MARK = 0.9  # the share of answers so far that must be right, to go on to the next stage
WAVE_SIZE_RANGE = 8, 64  # within it, each wave triples the number of workers tested
SECOND_WORKER_BUDGET = 600  # labels, after which a search settles for one accurate worker
LABELS_PER_WORKER = 4  # about what the quiz costs, for a worker who is right 60% of the time


class Quiz:
    """Tests waves of new workers in stages, so that a poor worker costs only a few labels."""

    def __init__(self, net: CrowdNetwork, crowd: WorkerModel) -> None:
        self._net = net
        self._crowd = crowd
        self.spent = 0
        self._has_failed = False

    def screen_workers(self, batch_size: int) -> None:
        """Search for accurate workers, unless they are at hand or a search has already failed."""
        net, crowd = self._net, self._crowd
        if self._has_failed or top_workers_accuracy(net, crowd, batch_size) >= TARGET_ACCURACY:
            return
        spent_before = self.spent
        half_of_budget = net.labels_left / 2
        while True:
            budget = min(self._search_budget(batch_size), half_of_budget)
            affordable = (budget - (self.spent - spent_before)) // LABELS_PER_WORKER
            wave_size = np.clip(2 * crowd.recruited, *WAVE_SIZE_RANGE)
            bought = self._test(crowd.recruit(int(np.clip(affordable, 0, wave_size))))
            if bought == 0:  # the search is over, or no workers are left
                break
            self.spent += bought
        self._has_failed = top_workers_accuracy(net, crowd, batch_size) < TARGET_ACCURACY

    def _search_budget(self, batch_size: int) -> float:
        """Return what a search may cost in all, given whom it has found so far.

        One worker in hundreds passes by luck, and only another accurate one can expose it cheaply.
        So the search goes on a little for a second.
        """
        net, crowd = self._net, self._crowd
        budget = initial_budget(net, crowd)
        if top_workers_accuracy(net, crowd, batch_size) < EXCELLENT_ACCURACY:
            return budget
        is_accurate = (crowd.accuracy >= TARGET_ACCURACY) & (crowd.capacity > 0)
        return min(budget, SECOND_WORKER_BUDGET) if is_accurate.sum() < 2 else 0

    def _test(self, workers: Indices) -> int:
        """Give each stage, in one round, to those who passed the last. Return the labels bought."""
        if not len(workers):
            return 0
        crowd = self._crowd
        bought_before = crowd.labels_bought
        for start, end in pairwise((0, *STAGE_ENDS)):
            questions = crowd.gold_rows[start:end]
            workers = workers[crowd.capacity[workers] > len(questions)]
            crowd.buy(np.repeat(workers, len(questions)), np.tile(questions, len(workers)))
            workers = workers[crowd.score_on_gold(workers) >= PASS_MARK]
        crowd.update()
        return crowd.labels_bought - bought_before
