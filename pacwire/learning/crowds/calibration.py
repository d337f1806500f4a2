"""Platt (1999) scaling: a straight line from a model's log-odds to log-odds that hold."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from pacwire.learning.crowds.beliefs import softmax
from pacwire.learning.sample import Indices, Mask, Weights

MOST_CONFIDENCE = 0.98  # a mistake that every worker makes cannot be seen

# The intercept and slope, and their standard deviations. Independent workers need no correction.
# The line for correlated workers was measured on public crowds.
LINE_IF_INDEPENDENT = np.array([0.0, 1.0])
SPREAD_IF_INDEPENDENT = np.array([0.2, 0.12])
LINE_IF_CORRELATED = np.array([0.33, 0.48])
SPREAD_IF_CORRELATED = np.array([0.4, 0.2])


@dataclass(frozen=True, eq=False)
class PlattScaler:
    """`line` is the intercept and slope, and `covariance` their uncertainty."""

    line: Weights
    covariance: Weights

    @classmethod
    def without_gold(cls, independence: float) -> "PlattScaler":
        """The line to assume, for an `independence` from 0 (shared errors) to 1."""
        weights = np.array([independence, 1 - independence])
        line = weights @ [LINE_IF_INDEPENDENT, LINE_IF_CORRELATED]
        within = weights @ [SPREAD_IF_INDEPENDENT**2, SPREAD_IF_CORRELATED**2]
        between = weights.prod() * (LINE_IF_INDEPENDENT - LINE_IF_CORRELATED) ** 2
        return cls(line, np.diag(within + between))

    def refit(self, log_odds: Weights, is_right: Mask) -> "PlattScaler":
        """Logistic regression on gold tasks drawn at random, with this line as the prior mean."""
        from scipy.optimize import minimize

        terms = np.column_stack([np.ones(len(log_odds)), log_odds])
        # Gold can reveal a mistake that all share, so the prior is always wide.
        spread = SPREAD_IF_CORRELATED * [1, self.line[1] / LINE_IF_CORRELATED[1]]

        def loss(line: Weights) -> float:
            log_likelihood = log_expit(np.where(is_right, 1, -1) * (terms @ line)).sum()
            return float((((line - self.line) / spread) ** 2).sum() / 2 - log_likelihood)

        line = minimize(loss, self.line, bounds=[(None, None), (0.01, None)]).x
        fitted = expit(terms @ line)
        curvature = (terms.T * fitted * (1 - fitted)) @ terms + np.diag(spread**-2)
        return PlattScaler(line, np.linalg.inv(curvature).astype(np.float64))

    def transform(self, log_odds: Weights) -> Weights:
        scaled: Weights = self.line[0] + self.line[1] * log_odds
        return scaled

    def probability(self, log_odds: Weights) -> Weights:
        return np.asarray(expit(self.transform(log_odds)))


def class_probabilities(scores: Weights, labels: Indices, confidence: Weights) -> Weights:
    """Give each label its confidence, and share the rest among the other classes by `scores`.

    The shares are flattened as far as needed for no class to be likelier than the label.
    """
    own = np.arange(len(labels)), labels
    others = scores.copy()
    others[own] = -np.inf
    others = softmax(others)
    remainder = (1 - confidence)[:, None]
    even_share = remainder / (scores.shape[1] - 1)
    others *= remainder
    others -= even_share
    largest_excess = others.max(axis=1, keepdims=True)
    others *= ((confidence[:, None] - even_share) / largest_excess.clip(1e-12)).clip(0, 1)
    others += even_share
    others[own] = confidence
    return others
