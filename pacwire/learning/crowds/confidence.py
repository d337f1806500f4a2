"""Each task's class probabilities, allowing for workers who make the same mistakes.

When errors are correlated, five answers are worth fewer than five independent ones. A task's
evidence is therefore divided by its design effect (Kish 1965), as a clustered survey's would be.
"""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.beliefs import shares, softmax
from pacwire.learning.crowds.independence import assess_independence, was_bought_adaptively
from pacwire.learning.crowds.worker_stats import WorkerStats
from pacwire.learning.sample import Indices, Weights

RHO_RANGE = (0.1, 2.0)
USUAL_RHO = 0.3
RHO_PRIOR_SPREAD = 0.5  # the standard deviation of its logarithm
MOST_CELLS_FOR_RHO = 150_000


class TemperedPosterior:
    """What the answers say of each task, given the `beliefs` of a fit.

    `scores` has each task's unnormalised log-probabilities. `rho` is the correlation in the design
    effect, and falls to 0 as the workers prove independent. `prior` has each task's probabilities
    before any answer, where features give them. `stated` is added to the scores, where workers
    state their confidence.
    """

    def __init__(
        self,
        answers: Answers,
        beliefs: Weights,
        prior: Weights | None = None,
        stated: Weights | float = 0,
    ) -> None:
        self.answers = answers
        self.beliefs = beliefs
        # A task's only answer decides its belief, and would always look right.
        self.stats = WorkerStats(answers, beliefs, answers.each >= 2)
        self.class_shares = shares(1 + self.stats.class_totals[None])[0]
        log_prior = np.log(self.class_shares if prior is None else prior)
        self._log_prior = np.broadcast_to(log_prior, beliefs.shape)
        self._evidence = self.stats.evidence()
        self.independence = assess_independence(self.stats, softmax(log_prior + self._evidence))
        self.rho = (1 - self.independence.weight) * self._fit_rho()
        self.scores = log_prior + self._evidence / design_effect(answers.each, self.rho)[:, None]
        self.scores += stated

    def log_odds(self, labels: Indices) -> Weights:
        """The log-odds of each task's label against all the other classes."""
        own = np.arange(len(labels)), labels
        others = self.scores - self.scores[own][:, None]
        others[own] = -np.inf
        odds: Weights = -np.logaddexp.reduce(np.ascontiguousarray(others.T))
        return odds

    def right_by_others(self) -> Weights:
        """For each answer, the probability that it is right, judged by the task's other answers."""
        blocks = []
        for rows in self.stats.blocks():
            beliefs = self._beliefs_without(rows, self.stats.log_likelihoods(rows), rho=0)
            blocks.append(beliefs[np.arange(len(rows)), self.answers.label[rows]])
        return np.concatenate(blocks)

    def _beliefs_without(self, rows: Indices, log_likelihoods: Weights, rho: float) -> Weights:
        tasks = self.answers.task[rows]
        effect = design_effect(self.answers.each[tasks] - 1, rho)[:, None]
        return softmax(self._log_prior[tasks] + (self._evidence[tasks] - log_likelihoods) / effect)

    def _fit_rho(self) -> float:
        """The correlation that best predicts each answer from the other answers to its task."""
        from scipy.optimize import minimize_scalar

        rows = np.flatnonzero(self.answers.each[self.answers.task] >= 3)
        if not len(rows) or self.independence.z is None:  # too few answers a task to tell
            return USUAL_RHO
        most = MOST_CELLS_FOR_RHO // self.answers.classes
        if len(rows) > most:
            rows = np.random.default_rng(0).choice(rows, most, replace=False)
        log_likelihoods = self.stats.log_likelihoods(rows)
        likelihoods = np.exp(log_likelihoods)

        def loss(rho: float) -> float:
            beliefs = self._beliefs_without(rows, log_likelihoods, rho)
            log_likelihood = np.log(np.einsum("ij,ij->i", beliefs, likelihoods)).sum()
            return float((np.log(rho / USUAL_RHO) / RHO_PRIOR_SPREAD) ** 2 / 2 - log_likelihood)

        rho = float(minimize_scalar(loss, bounds=RHO_RANGE, options={"xatol": 0.005}).x)
        # Buying more where workers disagree makes a task's answers look as if they misled.
        return min(rho, USUAL_RHO) if was_bought_adaptively(self.answers) else rho


def design_effect(answers: Indices | Weights, rho: float) -> Weights:
    """How many answers are worth one independent answer, on a task that has this many."""
    return np.asarray(1 + rho * np.maximum(answers - 1.0, 0))
