"""Enhanced Bayesian classifier combination (Li, Rubinstein and Cohn 2019), by variational EM.

Each class has hidden subtypes, and a worker has a confusion matrix for each. Workers who err
together then look like one opinion about a subtype, where Dawid and Skene count them twice.
The names nu, eta and mu are the paper's.
"""

import numpy as np
from scipy.special import digamma

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.beliefs import shares
from pacwire.learning.crowds.pairs import AnswerPairs
from pacwire.learning.sample import Indices, Weights

SUBTYPES = 10
SUBTYPE_PRIOR = 0.01
RIGHT_PRIOR = 4  # in answers, beside 1 for each wrong answer
MOST_ITERATIONS = 200
TOLERANCE = 0.001
MOST_CELLS = 30_000_000


def count_cells(answers: Answers) -> int:
    """The size of the largest array that `fit_ebcc` would hold."""
    pairs = min(len(answers), answers.workers * answers.classes)
    return max(answers.tasks, answers.workers, pairs) * answers.classes * SUBTYPES


def fit_ebcc(answers: Answers, gold: Indices | None = None) -> Weights:
    """Each task's beliefs. A task's `gold` label, if it has one, is fixed."""
    pairs = AnswerPairs(answers)
    shape = answers.tasks, answers.classes, SUBTYPES
    class_of_state = np.repeat(np.arange(answers.classes), SUBTYPES)
    prior = np.where(pairs.label[:, None] == class_of_state, RIGHT_PRIOR, 1)
    beliefs = shares(answers.votes + 1e-10)
    vote_totals = beliefs[answers.each > 0].sum(axis=0)
    subtypes = np.random.default_rng(0).dirichlet(np.ones(SUBTYPES), shape[:2])
    states = (beliefs[:, :, None] * subtypes).reshape(answers.tasks, -1)
    counts = pairs.count(states)
    for _ in range(MOST_ITERATIONS):
        totals = counts.totals.reshape(shape[1:])
        nu = vote_totals + totals.sum(axis=1) + 1e-10
        eta = SUBTYPE_PRIOR + totals
        log_prior = digamma(eta) + (digamma(nu) - digamma(eta.sum(axis=1)))[:, None]
        mu = counts.said + prior
        mu_totals = pairs.sum_by_worker(counts.said) + RIGHT_PRIOR + answers.classes - 1
        likelihoods = np.exp(digamma(mu) - digamma(mu_totals)[pairs.worker])
        counts = pairs.update_beliefs(
            states, likelihoods, np.exp(log_prior - log_prior.max()).ravel(), gold
        )
        before = beliefs
        beliefs = states.reshape(shape) @ np.ones(SUBTYPES)
        if np.abs(beliefs - before).max() < TOLERANCE:
            break
    return beliefs
