"""The logistic loss with each row's gradient clipped, as private boosting needs.

Two classes share one score. More classes have one each, which a softmax turns into probabilities.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, softmax

from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric
from pacwire.learning.models.oblivious_trees import ObliviousEnsemble
from pacwire.learning.sample import Labels, Points, Weights

CLIP = 0.5


def scores_for(shares: Weights) -> Weights:
    """The scores that give these probabilities."""
    logs = np.log(shares)
    return logs[1:] - logs[0] if len(shares) == 2 else logs


def probabilities_for(scores: Weights) -> Weights:
    is_binary = scores.shape[1] == 1
    return np.asarray(expit(scores * [-1, 1]) if is_binary else softmax(scores, axis=1))


def hessian_scale(start: Weights) -> float:
    """The factor that makes a row's Hessian half of `CLIP` at the starting scores."""
    return CLIP / float(1 - np.square(probabilities_for(start[None])).sum())


def row_statistics(scores: Weights, labels: Labels, scale: float) -> Weights:
    """Each row's clipped residual, and then its Hessian times `scale`, in a vector within `CLIP`.

    The Hessian gets only the length that the residual leaves unused, so it costs no privacy. Most
    rows are fitted well, and leave nearly all of it.
    """
    if scores.shape[1] == 1:
        p = expit(scores[:, 0])
        residuals = np.clip(labels - p, -CLIP, CLIP)[None]
        hessians = p * (1 - p)
    else:
        p = softmax(scores, axis=1).T
        residuals = (np.arange(len(p))[:, None] == labels) - p
        residuals *= CLIP / np.maximum(np.linalg.norm(residuals, axis=0), CLIP)
        hessians = (1 - np.square(p).sum(axis=0)) / 2
    unused = np.sqrt(np.maximum(CLIP**2 - np.square(residuals).sum(axis=0), 0))
    return np.vstack([residuals, np.minimum(scale * hessians, unused)]).T


@dataclass(frozen=True, eq=False)
class ClippedBoostingModel:
    """Trees that were fitted to clipped residuals. `class_weights` multiply their probabilities.

    `predict` chooses the label that suits the `metric`, given the `class_shares`.
    """

    ensemble: ObliviousEnsemble
    class_weights: Weights
    class_shares: Weights
    metric: Metric

    def predict_proba(self, points: Points) -> Weights:
        """Clipping gave less weight to rows of an unlikely class, and that is undone here.

        The fit ends where p(c) ∝ true p(c) × the factor by which a row of class c is clipped.
        """
        p = probabilities_for(self.ensemble.scores(points))
        squares = np.square(p).sum(axis=1, keepdims=True)
        residual_lengths = np.sqrt(np.maximum(1 - 2 * p + squares, 0))
        if p.shape[1] == 2:  # one score, where the softmax would have two
            residual_lengths /= math.sqrt(2)
        weights = p * np.maximum(residual_lengths, CLIP) * self.class_weights
        probabilities: Weights = weights / weights.sum(axis=1, keepdims=True)
        return probabilities

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(len(self.class_shares)).cast(labels)
