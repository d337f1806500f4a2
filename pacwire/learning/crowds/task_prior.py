"""Workers' answers joined to a classifier's opinion of each task (after Raykar et al. 2010)."""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.beliefs import shares, softmax
from pacwire.learning.crowds.confidence import Track
from pacwire.learning.crowds.dawid_skene import pinned
from pacwire.learning.sample import Indices, Weights

ITERATIONS = 5


def with_prior(answers: Answers, prior: Weights, gold: Indices) -> Weights:
    """Each task's beliefs. The `prior` must come from a classifier that never saw the task."""
    beliefs = pinned(shares((answers.votes + 0.5) * prior), gold)
    for _ in range(ITERATIONS):
        track = Track(answers, beliefs, np.ones(answers.tasks, bool))
        beliefs = pinned(softmax(np.log(prior) + track.evidence(with_own=True)), gold)
    return beliefs
