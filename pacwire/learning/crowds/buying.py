"""Which answers to order next, on a platform where one picks tasks but not workers."""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.confidence import WORKER_PRIOR, Scale, Tempered, Track
from pacwire.learning.crowds.pooled import pooled, screen
from pacwire.learning.sample import Indices, Mask, Weights

STEP = 0.4  # the log-odds that each further answer to a task is taken to add
UNANSWERED = -1.0  # the most that a task with no answer is granted
FEWEST_TO_JUDGE = 10  # answers
KEPT_SKILL = 0.8  # of the crowd's


def priorities(log_odds: Weights, answers: Indices) -> Weights:
    """The lowest is bought first. `log_odds` are calibrated, and `answers` counts each task's."""
    lowest = min(log_odds.min(initial=0), UNANSWERED)
    return np.where(answers > 0, log_odds, lowest - STEP)


def order(priority: Weights, room: Indices, budget: int) -> Indices:
    """How many answers to buy for each task: the lowest of `priority` + j × `STEP`, over all."""

    def below(level: float) -> Indices:
        return np.ceil((level - priority) / STEP).clip(0, room).astype(np.int64)

    if room.sum() <= budget:
        return room.copy()
    low = priority[room > 0].min()
    high = priority[room > 0].max() + STEP * (budget + 1)
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if below(middle).sum() <= budget else (low, middle)
    more = below(low)
    tied = np.flatnonzero(below(high) > more)
    more[tied[: budget - more.sum()]] += 1
    return more


def poor_workers(track: Track) -> Mask:
    """Those who, given the benefit of a standard error, have well under the crowd's skill."""
    guessing = 1 / track.answers.classes
    weight = track.count + WORKER_PRIOR
    accuracy = (track.right + WORKER_PRIOR * track.crowd) / weight
    at_best = accuracy + np.sqrt((accuracy * (1 - accuracy)).clip(0) / weight)
    judged = track.count.round() >= FEWEST_TO_JUDGE
    poor: Mask = judged & (at_best < guessing + KEPT_SKILL * (track.crowd - guessing))
    return poor


def rank_tasks(answers: Answers, gold: Indices) -> tuple[Weights, Mask]:
    """Fit the default model. Return each task's priority for `order`, and the poor workers."""
    counted = screen(answers).counted
    beliefs = pooled(counted, gold).beliefs
    log_odds = Tempered(counted, beliefs).log_odds(answers.decide(beliefs, gold))
    poor = poor_workers(Track(answers, beliefs, answers.each >= 2))
    return priorities(Scale.usual()(log_odds), answers.each), poor
