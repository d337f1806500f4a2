"""Arithmetic on beliefs: a row for each task, and a probability for each class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Weights


def softmax(evidence: Weights) -> Weights:
    return shares(np.exp(evidence - _across_classes(np.maximum, evidence)))


def shares(amounts: NDArray[Any]) -> Weights:
    """Divide each row by its sum."""
    normalised: Weights = amounts / _across_classes(np.add, amounts)
    return normalised


def vote_weights(accuracy: Weights, classes: int) -> Weights:
    """The log-odds that an answer adds, from a worker who errs evenly."""
    return np.log(accuracy * max(classes - 1, 1) / (1 - accuracy))


def information(beliefs: Weights, recall: Weights) -> Weights:
    """For each row, the mutual information of the class and one more answer, in nats.

    The worker is right with probability `recall`, and otherwise picks a wrong class at random.
    """
    from scipy.special import entr

    others = beliefs.shape[1] - 1
    each_mistake = (1 - recall).clip(0) / others
    answer_probabilities = beliefs * (recall - each_mistake) + (beliefs * each_mistake).sum(
        axis=1, keepdims=True
    )
    noise = beliefs * (entr(recall) + others * entr(each_mistake))
    gain: Weights = (entr(answer_probabilities.clip(0)) - noise).sum(axis=1)
    return gain


def _across_classes(combine: np.ufunc, table: Weights) -> Weights:
    # numpy reduces short rows slowly, so the classes are put first.
    combined: Weights = combine.reduce(np.ascontiguousarray(table.T))[:, None]
    return combined
