"""Having rows labelled by the most accurate workers available, until each label is confident."""

import math

import numpy as np

from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.crowds.beliefs import vote_weights
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import CrowdNetwork, CrowdSetting

LABEL_CONFIDENCE = 0.9  # a row needs no more votes once a class is this likely
MAX_VOTES = 45
VOTING_ROUNDS = 4  # at most, for one batch of `vote_in_few_rounds`
CARRIED_OVER = 0.2  # this share of such a batch may stay uncertain until the next
OVERLAP = 0.1  # this share of the rows gets a second vote anyway, so top workers check each other
NEAR_THE_BEST = 0.03  # in accuracy
MIN_PART_TIME_WORKERS = 8
AUDITORS_PER_ROUND = 16


def top_workers(crowd: WorkerModel, setting: CrowdSetting, labels: int) -> Indices:
    """Return the best workers who can give this many labels between them, and any as good."""
    accuracy = crowd.accuracy
    ranking = np.flatnonzero(crowd.capacity > 0)
    ranking = ranking[np.argsort(-accuracy[ranking], kind="stable")]
    enough = 1 + int((crowd.capacity[ranking].cumsum() < labels).sum())
    nearly_as_good = int((accuracy[ranking] >= accuracy[ranking[:1]] - NEAR_THE_BEST).sum())
    at_least = MIN_PART_TIME_WORKERS if setting.intermittent else 1
    return ranking[: max(enough, nearly_as_good, at_least)]


def vote_one_at_a_time(
    net: CrowdNetwork, crowd: WorkerModel, rows: Indices, max_votes: int
) -> None:
    """Buy one more vote a round for each row that is still uncertain, best workers first."""
    for votes_so_far in range(max_votes):
        if not len(rows):
            return
        candidates, is_new = _rank_candidates(net, crowd, rows)
        if not candidates.size:
            return
        next_voters = candidates[np.arange(len(rows)), is_new.argmax(axis=1)]
        if not crowd.buy(next_voters, rows):
            return
        if votes_so_far == 0:
            overlap = rows[: math.ceil(OVERLAP * len(rows))]
            rows = np.union1d(find_uncertain(crowd, rows), overlap)
        else:
            crowd.update()
            rows = find_uncertain(crowd, rows)


def vote_in_few_rounds(
    net: CrowdNetwork, crowd: WorkerModel, rows: Indices, confidence: float
) -> None:
    """Buy at once as many votes for each row as should make its label confident, and repeat.

    The first round buys the fewest that would do if they all agreed. Later rounds buy as many as
    would do on average. It costs a few more labels than `vote_one_at_a_time`, in far fewer rounds.
    """
    classes = net.setting.classes
    can_wait = CARRIED_OVER * len(rows)
    for round_number in range(VOTING_ROUNDS):
        if len(rows) <= can_wait:
            return
        candidates, is_new = _rank_candidates(net, crowd, rows)
        accuracy = crowd.accuracy[candidates]
        weigh = expected_log_odds if round_number else vote_weights
        gains = np.where(is_new, weigh(accuracy, classes).clip(0), 0)
        missing = _missing_log_odds(crowd, rows, confidence)
        still_needed = gains.cumsum(axis=1) - gains < missing[:, None]
        if round_number == 0:
            min_votes = np.where(np.arange(len(rows)) < OVERLAP * len(rows), 2, 1)
            still_needed |= is_new.cumsum(axis=1) <= min_votes[:, None]
        within_max = is_new.cumsum(axis=1) <= (MAX_VOTES - crowd.count_votes(rows))[:, None]
        # Transposed, so that every row has its first vote before a budget cuts the list short.
        rank, row = np.nonzero((is_new & still_needed & within_max).T)
        if not crowd.buy(candidates[row, rank], rows[row]):
            return
        crowd.update()
        rows = find_uncertain(crowd, rows, confidence)


def expected_log_odds(accuracy: Weights, classes: int) -> Weights:
    """Return how much one vote adds, on average, to the true class's lead over another."""
    return (accuracy - (1 - accuracy) / (classes - 1)) * vote_weights(accuracy, classes)


def _missing_log_odds(crowd: WorkerModel, rows: Indices, confidence: float) -> Weights:
    """Return the weight of votes that each row's likeliest class needs to be confident."""
    from scipy.special import logit

    labelled, probabilities = crowd.infer_labels()
    has_votes = np.isin(rows, labelled)
    so_far = np.full(len(rows), 1 / probabilities.shape[1])
    so_far[has_votes] = probabilities.max(axis=1)[labelled.searchsorted(rows[has_votes])]
    missing: Weights = logit(confidence) - logit(so_far)
    return missing


def audit(net: CrowdNetwork, crowd: WorkerModel, *, until_settled: bool) -> None:
    """Have newcomers answer rows that are already labelled, in case the top workers collude."""
    while crowd.labels_bought and crowd.needs_audit:
        newcomers = crowd.recruit(AUDITORS_PER_ROUND)
        bought = crowd.buy(newcomers, net.rng.choice(crowd.labelled_rows, len(newcomers)))
        crowd.update()
        if not (bought and until_settled):
            return


def find_uncertain(
    crowd: WorkerModel, rows: Indices, confidence: float = LABEL_CONFIDENCE
) -> Indices:
    """Return those of the rows that have no confident label, and may have more votes."""
    labelled, probabilities = crowd.infer_labels()
    is_confident = probabilities.max(axis=1) >= confidence
    settled = labelled[is_confident | (crowd.count_votes(labelled) >= MAX_VOTES)]
    return rows[~np.isin(rows, settled)]


def _rank_candidates(net: CrowdNetwork, crowd: WorkerModel, rows: Indices) -> tuple[Indices, Mask]:
    """Return the workers to ask about each row, in order, and which have not answered it yet.

    The top workers come first, rotated from row to row so that they share the work.
    """
    top = top_workers(crowd, net.setting, len(rows))
    too_few_workers = (crowd.capacity > 0).sum() < len(top) + MAX_VOTES
    too_little_capacity = crowd.capacity.clip(0).sum() < 2 * len(rows)
    if too_few_workers or too_little_capacity:
        crowd.recruit(MAX_VOTES)
    ranking = np.argsort(-crowd.accuracy, kind="stable")
    others = ranking[(crowd.capacity > 0)[ranking] & ~np.isin(ranking, top)][: 2 * MAX_VOTES]
    rotation = net.rng.permutation(len(rows))[:, None] + np.arange(min(len(top), MAX_VOTES))
    candidates = np.hstack([top[rotation % max(len(top), 1)], np.tile(others, (len(rows), 1))])
    return candidates, ~crowd.has_answered(candidates, rows[:, None])
