"""Each worker's accuracy, with an interval, judged by what the others said.

Scoring a worker against a vote that holds its own answer flatters it. Here each answer meets the
belief b, from the other answers alone, that it is right. A worker of accuracy a gives it with
likelihood a·b + (1 − a)(1 − b)/(classes − 1), so a task that nobody else saw says nothing.
"""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Weights

LEVELS = 200  # of belief, and of accuracy
WORKERS_AT_ONCE = 10_000
COVERAGE = 0.95
PRIOR_ANSWERS = 2


def estimate_accuracies(answers: Answers, right_by_others: Weights) -> Weights:
    """Three rows: the posterior mean, and the ends of its central interval."""
    from scipy.sparse import csr_array

    beliefs = np.linspace(0, 1, LEVELS + 1)[:, None]
    edges = np.linspace(0, 1, LEVELS + 1)
    grid = (edges[:-1] + edges[1:]) / 2
    log_likelihood = np.log(grid * beliefs + (1 - grid) * (1 - beliefs) / (answers.classes - 1))
    mean = (right_by_others.sum() + 1) / (len(answers) + 2)
    log_prior = PRIOR_ANSWERS * (mean * np.log(grid) + (1 - mean) * np.log1p(-grid))
    cells = answers.worker, np.rint(right_by_others * LEVELS).astype(np.int64)
    counts = csr_array((np.ones(len(answers)), cells), (answers.workers, LEVELS + 1))

    blocks = []
    for start in range(0, answers.workers, WORKERS_AT_ONCE):
        log_posterior = counts[start : start + WORKERS_AT_ONCE] @ log_likelihood + log_prior
        posterior = np.exp(log_posterior - log_posterior.max(axis=1, keepdims=True))
        posterior /= posterior.sum(axis=1, keepdims=True)
        below = posterior.cumsum(axis=1)
        tail = (1 - COVERAGE) / 2
        low = (below < tail).sum(axis=1)
        high = (below < 1 - tail).sum(axis=1) + 1
        blocks.append([posterior @ grid, edges[low], edges[high]])
    return np.concatenate(blocks, axis=1)
