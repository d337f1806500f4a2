"""Evidence from the confidence that a worker, such as an LLM judge, states beside an answer.

Judges overstate it, so its level is ignored. What counts is whether an answer is more or less sure
than that worker's others.
"""

import numpy as np
from scipy.special import logit

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Weights

STATED_RANGE = (0.01, 0.99)
STATED_WEIGHT = 0.6  # log-odds of being right, for each of stated confidence


def stated_evidence(answers: Answers, stated: Weights) -> Weights:
    """Log-odds to add, for each task and class. `stated` is NaN for an answer that states nothing.

    It is used only on tasks with one answer, which is the case that was measured.
    """
    is_stated = ~np.isnan(stated)
    theirs, log_odds = answers[is_stated], logit(stated[is_stated].clip(*STATED_RANGE))
    usual = np.bincount(theirs.worker, log_odds, answers.workers) / theirs.load.clip(1)
    is_alone = answers.each[theirs.task] == 1
    evidence = theirs.tally(STATED_WEIGHT * (log_odds - usual[theirs.worker]) * is_alone)
    return evidence.astype(np.float64)
