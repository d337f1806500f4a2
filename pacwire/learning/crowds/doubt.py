"""How likely each class is to be the expert's label, given every cheap opinion of an item.

Each opinion is a table of scores, with a row for each item and a column for each class. Their
weights are fitted to the expert's labels by softmax regression. The priors make the result sensible
before the expert has labelled anything.
"""

from typing import NamedTuple

import numpy as np

from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.crowds.beliefs import softmax
from pacwire.learning.crowds.dawid_skene import _HierarchicalPrior
from pacwire.learning.crowds.pairs import AnswerPairs
from pacwire.learning.sample import Indices, Mask, Weights

# Workers err together, so n answers are worth n / (1 + CORRELATION × (n − 1)) independent ones.
CORRELATION = 0.3
CONFIDENCE_RANGE = (0.02, 0.98)  # judges state 1.0 freely
UNTESTED_VOTE_WEIGHT = 2.0
ANSWERS_TO_TEST_VOTES = 10
SMALLEST_DOUBT = 1e-6
FLOOR_RANGE = (1e-5, 0.3)
USUAL_FLOOR = 0.02
OFFSET_DEVIATION = 0.5
CLASS_DEVIATION = 0.5  # how far an opinion's weight may differ by class, relative to its deviation


class Opinion(NamedTuple):
    """Scores for each item and class, and the Gaussian prior on their weight."""

    scores: Weights
    mean: float
    deviation: float


def damping(answers: Indices) -> Weights:
    """What the summed evidence of so many answers is divided by."""
    return np.asarray(1 + CORRELATION * (np.maximum(answers, 1) - 1), np.float64)


def evidence_of_answers(answers: Answers, beliefs: Weights) -> Weights:
    """Each answer's log-likelihood under each class, centred, from its worker's other answers.

    Leaving the item out lets those that the expert labelled stand for the rest. An item whose
    `beliefs` are all 0 counts in no worker's record.
    """
    pairs = AnswerPairs(answers)
    said = pairs.count(beliefs).said
    seen = pairs.sum_by_worker(said)
    prior = _HierarchicalPrior(pairs)
    prior_said, _ = prior.fit(said, seen, refit_weights=True)
    own = beliefs[answers.task]
    evidence = np.log((said[pairs.of_row] - own).clip(0) + prior_said[pairs.of_row])
    evidence -= np.log((seen[answers.worker] - own).clip(0) + prior.weight)
    return _centred(evidence)


def opinions_of_answers(answers: Answers, evidence: Weights, on_record: int) -> list[Opinion]:
    """The answers, weighed by their workers' records and, while few are `on_record`, equally."""
    summed = np.column_stack([np.bincount(answers.task, e, answers.tasks) for e in evidence.T])
    divisor = damping(answers.each)[:, None]
    vote_weight = UNTESTED_VOTE_WEIGHT / (1 + on_record / ANSWERS_TO_TEST_VOTES)
    return [Opinion(summed / divisor, 1, 0.3), Opinion(answers.votes / divisor, vote_weight, 0.4)]


def opinion_of_confidence(answers: Answers, confidence: Weights) -> Opinion:
    """One judge's stated confidence, as log-odds about their mean: it only says surer or less."""
    stated = confidence.clip(*CONFIDENCE_RANGE)
    log_odds = np.log(stated / (1 - stated))
    return Opinion(answers.tally(log_odds - log_odds.mean()), 0.5, 0.5)


def opinion_of_shares(shares: Weights, items: int, mean: float) -> Opinion:
    """How common each class is."""
    return Opinion(np.broadcast_to(_centred(np.log(shares)[None]), (items, len(shares))), mean, 0.3)


def combine(opinions: list[Opinion], expert: Indices) -> Weights:
    """Fit the opinions' weights to the expert's labels, and return each item's probabilities."""
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    items, classes = opinions[0].scores.shape
    opinions = [*opinions, Opinion(np.broadcast_to(1.0, (items, classes)), 0, 0)]  # offsets
    means = np.array([[opinion.mean] for opinion in opinions], np.float64)
    shared = np.array([[opinion.deviation] for opinion in opinions], np.float64)
    by_class = np.vstack([CLASS_DEVIATION * shared[:-1], [[OFFSET_DEVIATION]]])
    known = np.flatnonzero(expert != NO_LABEL)
    scores = np.stack([opinion.scores[known] for opinion in opinions])
    is_label = expert[known, None] == np.arange(classes)

    def weights_from(standardised: Weights) -> Weights:
        z = standardised.reshape(len(opinions), 1 + classes)
        weights: Weights = means + shared * z[:, :1] + by_class * z[:, 1:]
        return weights

    def loss_and_gradient(standardised: Weights) -> tuple[float, Weights]:
        log_chances = log_softmax(np.einsum("oic,oc->ic", scores, weights_from(standardised)), 1)
        slopes = np.einsum("oic,ic->oc", scores, np.exp(log_chances) - is_label)
        gradient = np.hstack([shared * slopes.sum(axis=1, keepdims=True), by_class * slopes])
        loss = standardised @ standardised / 2 - log_chances[is_label].sum()
        return loss, standardised + gradient.ravel()

    start = np.zeros(len(opinions) * (1 + classes))
    best = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options={"ftol": 1e-6})
    total = np.zeros((items, classes))
    for opinion, weights in zip(opinions, weights_from(best.x), strict=True):
        total += opinion.scores * weights
    return softmax(total)


def doubt_floor(doubts: Weights, is_wrong: Mask) -> float:
    """The share of labels that are wrong however sure they look, as its posterior mean.

    On some items every annotator makes the same mistake, and no further answer would show it.
    """
    floors = np.geomspace(*FLOOR_RANGE, 40)[:, None]
    wrong = (floors + (1 - floors) * doubts).clip(max=1 - SMALLEST_DOUBT)
    log_likelihood = np.log(np.where(is_wrong, wrong, 1 - wrong)).sum(axis=1)
    # An exponential prior, whose density is multiplied by the spacing of the grid.
    log_prior = np.log(floors[:, 0]) - floors[:, 0] / USUAL_FLOOR
    return float(softmax((log_likelihood + log_prior)[None])[0] @ floors[:, 0])


def _centred(scores: Weights) -> Weights:
    centred: Weights = scores - scores.mean(axis=1, keepdims=True)
    return centred
