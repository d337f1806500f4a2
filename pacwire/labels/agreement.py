"""Agreement beyond chance.

Both measures are the kappa of a table of coincidences: how often two answers to one task name each
pair of classes. They differ in how they weigh a task, and alpha corrects for a small sample.
"""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Weights

MOST_CLASSES = 1000


def agreement(answers: Answers) -> dict[str, float | None]:
    """Krippendorff's nominal α and Fleiss's κ, over the tasks that have two answers or more."""
    paired = answers.each >= 2
    each = answers.each[paired]
    if not paired.any() or answers.classes > MOST_CLASSES:
        return {"krippendorff_alpha": None, "fleiss_kappa": None}
    votes = answers.votes[paired].astype(np.float64)
    if np.count_nonzero(votes.sum(axis=0)) < 2:
        return {"krippendorff_alpha": None, "fleiss_kappa": None}
    by_answer = _kappa(votes, 1 / (each - 1))
    return {
        "krippendorff_alpha": round(1 - (1 - by_answer) * (1 - 1 / int(each.sum())), 6),
        "fleiss_kappa": round(_kappa(votes, 1 / (each - 1) / each), 6),
    }


def _kappa(votes: Weights, weights: Weights) -> float:
    from sklearn.metrics import cohen_kappa_score

    coincidences = (votes.T * weights) @ votes - np.diag(weights @ votes)
    one, other = np.nonzero(coincidences > 1e-12)
    return float(cohen_kappa_score(one, other, sample_weight=coincidences[one, other]))
