"""Combining workers' answers with a classifier's predictions (after Raykar et al. 2010)."""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.beliefs import shares, softmax
from pacwire.learning.crowds.dawid_skene import pin_gold
from pacwire.learning.crowds.worker_stats import WorkerStats
from pacwire.learning.sample import Indices, Weights

ITERATIONS = 5


def fit_with_prior(answers: Answers, prior: Weights, gold: Indices) -> Weights:
    """Each task's beliefs. The `prior` must come from a classifier that never saw the task."""
    beliefs = pin_gold(shares((answers.votes + 0.5) * prior), gold)
    for _ in range(ITERATIONS):
        stats = WorkerStats(answers, beliefs, np.ones(answers.tasks, bool))
        beliefs = pin_gold(softmax(np.log(prior) + stats.evidence(with_own=True)), gold)
    return beliefs
