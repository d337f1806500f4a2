"""Having rows labelled by the most accurate workers available, until each label is confident."""

import math

import numpy as np

from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import CrowdNetwork, CrowdSetting

LABEL_CONFIDENCE = 0.9  # a row needs no more votes once a class is this likely
MAX_VOTES = 45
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


def audit(net: CrowdNetwork, crowd: WorkerModel, *, until_settled: bool) -> None:
    """Have newcomers answer rows that are already labelled, in case the top workers collude."""
    while crowd.labels_bought and crowd.needs_audit:
        newcomers = crowd.recruit(AUDITORS_PER_ROUND)
        bought = crowd.buy(newcomers, net.rng.choice(crowd.labelled_rows, len(newcomers)))
        crowd.update()
        if not (bought and until_settled):
            return


def find_uncertain(crowd: WorkerModel, rows: Indices) -> Indices:
    """Return those of the rows that have no confident label, and may have more votes."""
    labelled, probabilities = crowd.infer_labels()
    is_confident = probabilities.max(axis=1) >= LABEL_CONFIDENCE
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
