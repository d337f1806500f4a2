"""Which answers to order next, on a platform where the buyer picks tasks but not workers."""

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.calibration import PlattScaler
from pacwire.learning.crowds.confidence import TemperedPosterior
from pacwire.learning.crowds.pooled import fit_pooled, screen_workers
from pacwire.learning.crowds.worker_stats import WORKER_PRIOR, WorkerStats
from pacwire.learning.sample import Indices, Mask, Weights

STEP = 0.4  # the log-odds that each further answer to a task is taken to add
HIGHEST_UNANSWERED_PRIORITY = -1.0
FEWEST_ANSWERS_TO_JUDGE = 10
LEAST_RELATIVE_SKILL = 0.8  # a poor worker has under this share of the crowd's edge over guessing
# On hard tasks the other workers have under this share of their usual agreement beyond chance.
HARD_TASK_AGREEMENT = 0.5
HARD_TASK_Z = 2.0


def rank_tasks(answers: Answers, gold: Indices) -> tuple[Weights, Mask]:
    """Fit the default model. Return each task's priority for `order`, and the poor workers."""
    counted = screen_workers(answers).counted
    beliefs = fit_pooled(counted, gold).beliefs
    log_odds = TemperedPosterior(counted, beliefs).log_odds(answers.decide(beliefs, gold))
    is_poor = find_poor_workers(answers, beliefs) & ~saw_only_hard_tasks(answers)
    return prioritise(log_odds, answers.each), is_poor


def prioritise(log_odds: Weights, answer_counts: Indices) -> Weights:
    """Each task's priority. The lowest is bought first, and tasks with no answer are lowest."""
    priority = PlattScaler.without_gold(independence=0).transform(log_odds)  # the scale of STEP
    lowest = min(priority.min(initial=0), HIGHEST_UNANSWERED_PRIORITY)
    return np.where(answer_counts > 0, priority, lowest - STEP)


def order(priority: Weights, room: Indices, budget: int) -> Indices:
    """How many answers to buy for each task, with at most `room` each and `budget` in all.

    A task's j-th further answer has the priority `priority` + j × `STEP`. The lowest are bought.
    """

    def count_below(level: float) -> Indices:
        return np.ceil((level - priority) / STEP).clip(0, room).astype(np.int64)

    if room.sum() <= budget:
        return room.copy()
    low = priority[room > 0].min()
    high = priority[room > 0].max() + STEP * (budget + 1)
    while high - low > 1e-6:
        middle = (low + high) / 2
        low, high = (middle, high) if count_below(middle).sum() <= budget else (low, middle)
    more = count_below(low)
    tied = np.flatnonzero(count_below(high) > more)
    more[tied[: budget - more.sum()]] += 1
    return more


def find_poor_workers(answers: Answers, beliefs: Weights) -> Mask:
    """Mark the workers who are well below the crowd, even with a standard error added."""
    stats = WorkerStats(answers, beliefs, answers.each >= 2)
    guessing = 1 / answers.classes
    weight = stats.count + WORKER_PRIOR
    accuracy = (stats.right + WORKER_PRIOR * stats.crowd_accuracy) / weight
    at_best = accuracy + np.sqrt((accuracy * (1 - accuracy)).clip(0) / weight)
    pass_mark = guessing + LEAST_RELATIVE_SKILL * (stats.crowd_accuracy - guessing)
    is_poor: Mask = (stats.count.round() >= FEWEST_ANSWERS_TO_JUDGE) & (at_best < pass_mark)
    return is_poor


def saw_only_hard_tasks(answers: Answers) -> Mask:
    """Mark the workers on whose tasks the other workers agree far less than usual.

    A reviewer who is given the least sure tasks is one. The labels of those tasks are often wrong,
    so disagreeing with them is no sign of a poor worker. The worker's own answers play no part.
    """
    others = answers.each[answers.task] - 1
    compared = others >= 2
    if not compared.any():
        return np.zeros(answers.workers, bool)
    own_pairs = 2 * (answers.votes[answers.task, answers.label] - 1)
    agreeing = (answers.agreeing_pairs[answers.task] - own_pairs)[compared]
    agreement = agreeing / (others * (others - 1))[compared]
    worker = answers.worker[compared]
    count = np.bincount(worker, minlength=answers.workers)
    shortfall = np.bincount(worker, agreement.mean() - agreement, answers.workers) / count.clip(1)

    by_chance = ((answers.votes.sum(axis=0) / len(answers)) ** 2).sum()
    is_large = shortfall > (1 - HARD_TASK_AGREEMENT) * (agreement.mean() - by_chance)
    is_significant = shortfall * np.sqrt(count) > HARD_TASK_Z * agreement.std() + 1e-9
    only_hard: Mask = is_large & is_significant
    return only_hard
