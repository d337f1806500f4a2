"""Confidence that means what it says.

A fitted model is too sure for two reasons: each answer has helped to set its own worker's weight,
and workers err together. So an answer is weighed by its worker's other answers alone, a task's
evidence is divided by its design effect (Kish 1965), and the log-odds are shrunk (Platt 1999).
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, log_expit

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.beliefs import shares, softmax
from pacwire.learning.crowds.pairs import Pairs
from pacwire.learning.sample import Indices, Mask, Weights

ASSUMED_SKILL = 0.55  # from 0, a guesser, to 1: what a crowd is taken for before any evidence
# What each prior is worth, in answers.
CROWD_PRIOR = 10
WORKER_PRIOR = 4
CONFUSION_PRIOR = 8
RHO_RANGE = (0.1, 2.0)
USUAL_RHO = 0.3
MOST_CONFIDENCE = 0.98
USUAL_SCALE = np.array([0.25, 0.55])  # the intercept and slope, on log-odds
SCALE_SPREAD = np.array([0.4, 0.2])
CELLS_AT_ONCE = 500_000
MOST_CELLS_FOR_RHO = 150_000


class Track:
    """Each worker's record against `beliefs`, on the `counted` tasks."""

    def __init__(self, answers: Answers, beliefs: Weights, counted: Mask) -> None:
        self.answers = answers
        self._beliefs = beliefs * counted[:, None]
        self._pairs = Pairs(answers)
        self._said = self._pairs.counts(self._beliefs).said
        self._seen = self._pairs.of_worker(self._said)
        self.right = self._pairs.diagonal(self._said).sum(axis=1)
        self.count = self._seen.sum(axis=1)
        self.totals = self._beliefs.sum(axis=0)
        assumed = (1 + ASSUMED_SKILL * (answers.classes - 1)) / answers.classes
        self.crowd = float(
            (self.right.sum() + CROWD_PRIOR * assumed) / (self.count.sum() + CROWD_PRIOR)
        )

    def log_chances(self, rows: Indices, *, with_own: bool = False) -> Weights:
        """Of each of these answers under each class, from its worker's other answers."""
        worker = self.answers.worker[rows]
        answer = np.arange(len(rows)), self.answers.label[rows]
        own = self._beliefs[self.answers.task[rows]] * (not with_own)
        right = self.right[worker] - own[answer] + WORKER_PRIOR * self.crowd
        accuracy = right / (self.count[worker] - own.sum(axis=1) + WORKER_PRIOR)
        expected = np.outer(1 - accuracy, np.ones(own.shape[1])) / (self.answers.classes - 1)
        expected[answer] = accuracy
        said = self._said[self._pairs.of_row[rows]] - own + CONFUSION_PRIOR * expected
        return np.asarray(np.log(said.clip(1e-12) / (self._seen[worker] - own + CONFUSION_PRIOR)))

    def evidence(self, *, with_own: bool = False) -> Weights:
        """For each task and class, the sum of its answers' log-chances."""
        total = np.zeros_like(self._beliefs)
        classes = np.arange(self.answers.classes)
        for rows in self.blocks():
            cells = self.answers.task[rows, None] * len(classes) + classes
            np.add.at(
                total.ravel(), cells.ravel(), self.log_chances(rows, with_own=with_own).ravel()
            )
        return total

    def blocks(self) -> Iterator[Indices]:
        count = 1 + len(self.answers) * self.answers.classes // CELLS_AT_ONCE
        yield from np.array_split(np.arange(len(self.answers)), count)


class Tempered:
    """What the answers say of each task, allowing for `rho`: how far workers err together.

    `prior` has each task's chances before any answer, where features give them.
    """

    def __init__(self, answers: Answers, beliefs: Weights, prior: Weights | None = None) -> None:
        self.answers = answers
        self.beliefs = beliefs
        # A lone answer is its task's belief, and would only praise its own worker.
        self.track = Track(answers, beliefs, answers.each >= 2)
        self._evidence = self.track.evidence()
        usual = shares(1 + self.track.totals[None])
        self._log_prior = np.broadcast_to(np.log(usual if prior is None else prior), beliefs.shape)
        self.rho = self._likeliest_rho()
        self.scores = (
            self._log_prior + self._evidence / design_effect(answers.each, self.rho)[:, None]
        )

    def log_odds(self, labels: Indices) -> Weights:
        """Of each task's label, against all the other classes."""
        own = np.arange(len(labels)), labels
        others = self.scores - self.scores[own][:, None]
        others[own] = -np.inf
        odds: Weights = -np.logaddexp.reduce(np.ascontiguousarray(others.T))
        return odds

    def right_by_others(self) -> Weights:
        """For each answer, the belief that it is right, from the task's others at face value."""
        blocks = []
        for rows in self.track.blocks():
            beliefs = self._without(rows, self.track.log_chances(rows), 0)
            blocks.append(beliefs[np.arange(len(rows)), self.answers.label[rows]])
        return np.concatenate(blocks)

    def _without(self, rows: Indices, log_chances: Weights, rho: float) -> Weights:
        tasks = self.answers.task[rows]
        effect = design_effect(self.answers.each[tasks] - 1, rho)[:, None]
        return softmax(self._log_prior[tasks] + (self._evidence[tasks] - log_chances) / effect)

    def _likeliest_rho(self) -> float:
        """The one that best predicts each answer from the task's others."""
        from scipy.optimize import minimize_scalar

        rows = np.flatnonzero(self.answers.each[self.answers.task] >= 3)
        if not len(rows):
            return USUAL_RHO
        most = MOST_CELLS_FOR_RHO // self.answers.classes
        if len(rows) > most:
            rows = np.random.default_rng(0).choice(rows, most, replace=False)
        log_chances = self.track.log_chances(rows)
        chances = np.exp(log_chances)

        def surprise(rho: float) -> float:
            beliefs = self._without(rows, log_chances, rho)
            return -float(np.log(np.einsum("ij,ij->i", beliefs, chances)).sum())

        rho = float(minimize_scalar(surprise, bounds=RHO_RANGE, options={"xatol": 0.005}).x)
        # Buying more where workers disagree makes a task's answers look as if they misled.
        return min(rho, USUAL_RHO) if _bought_by_doubt(self.answers) else rho


def _bought_by_doubt(answers: Answers) -> bool:
    """Whether the tasks with more answers are clearly those with less agreement."""
    paired = answers.each >= 2
    count = answers.each[paired]
    votes = answers.votes[paired]
    agreement = (np.einsum("ij,ij->i", votes, votes) - count) / (count * (count - 1))
    if not (count.std() and agreement.std() > 1e-9):
        return False
    return bool(np.corrcoef(count, agreement)[0, 1] * np.sqrt(len(count)) < -3)


def design_effect(answers: Indices, rho: float) -> Weights:
    """How many answers are worth one independent answer, on a task that has this many."""
    return np.asarray(1 + rho * np.maximum(answers - 1.0, 0))


@dataclass(frozen=True, eq=False)
class Scale:
    """From a model's log-odds to those that hold: an intercept and slope, and their covariance."""

    line: Weights
    covariance: Weights

    @classmethod
    def usual(cls) -> "Scale":
        return cls(USUAL_SCALE, np.diag(SCALE_SPREAD**2))

    @classmethod
    def fitted(cls, log_odds: Weights, right: Mask) -> "Scale":
        """Logistic regression on tasks drawn at random, with the usual scale as its prior."""
        from scipy.optimize import minimize

        terms = np.column_stack([np.ones(len(log_odds)), log_odds])

        def surprise(line: Weights) -> float:
            likelihood = log_expit(np.where(right, 1, -1) * (terms @ line)).sum()
            return float((((line - USUAL_SCALE) / SCALE_SPREAD) ** 2).sum() / 2 - likelihood)

        line = minimize(surprise, USUAL_SCALE, bounds=[(None, None), (0.01, None)]).x
        chance = expit(terms @ line)
        curvature = (terms.T * chance * (1 - chance)) @ terms + np.diag(SCALE_SPREAD**-2)
        return cls(line, np.linalg.inv(curvature).astype(np.float64))

    def __call__(self, log_odds: Weights) -> Weights:
        scaled: Weights = self.line[0] + self.line[1] * log_odds
        return scaled

    def confidence(self, log_odds: Weights, classes: int) -> Weights:
        return np.asarray(expit(self(log_odds)).clip(1 / classes, MOST_CONFIDENCE))


def chances(scores: Weights, labels: Indices, confidence: Weights, slope: float) -> Weights:
    """The label gets its confidence. The others share the rest, and none gets more than it."""
    own = np.arange(len(labels)), labels
    others = slope * scores
    others[own] = -np.inf
    others = softmax(others)
    doubt = (1 - confidence)[:, None]
    even = doubt / (scores.shape[1] - 1)
    others *= doubt
    others -= even
    lead = others.max(axis=1, keepdims=True)
    others *= ((confidence[:, None] - even) / lead.clip(1e-12)).clip(0, 1)
    others += even
    others[own] = confidence
    return others
