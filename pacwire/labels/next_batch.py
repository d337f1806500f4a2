"""Which answers to buy next, and the accuracy to expect before and after them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

from pacwire.labels.inference import LabelPosterior
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.beliefs import information
from pacwire.learning.crowds.buying import order, prioritise
from pacwire.learning.crowds.calibration import MOST_CONFIDENCE, PlattScaler
from pacwire.learning.crowds.expected_accuracy import simulate_accuracy
from pacwire.learning.sample import Indices, Mask, Weights

Z_95 = 1.96
NO_ESTIMATE = dict.fromkeys(("accuracy", "low", "high"))

Estimate = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class BatchPlan:
    """For each task: its `priority`, the `bits` in one more answer, and how many `more` to buy.

    The tasks are those of the label file, followed by any new items. `now` and `after` are the
    expected accuracy with its interval, and hold None where the answers cannot support a figure.
    """

    priority: Weights
    bits: Weights
    more: Indices
    now: Estimate
    after: Estimate


def plan_batch(
    inferred: LabelPosterior, questions_per_task: int, new_items: int, budget: int
) -> BatchPlan:
    """Spend `budget` answers on the least sure tasks. `new_items` have no answer, and come first.

    A task with several questions is right only if all are, and is ranked by its least sure one.
    """
    model = inferred.model

    def with_new_items(values: np.ndarray) -> np.ndarray:
        return np.pad(values, (0, new_items * questions_per_task))

    is_gold = with_new_items(inferred.gold != NO_LABEL)
    answer_counts = with_new_items(model.answers.each)
    priority = prioritise(with_new_items(inferred.log_odds), answer_counts)
    priority[is_gold] = np.inf
    priority = priority.reshape(-1, questions_per_task).min(axis=1)
    is_open = np.isfinite(priority)
    more = order(np.where(is_open, priority, 0), is_open * budget, budget)

    def estimate(right: Weights, included: Mask) -> Estimate:
        shape = -1, questions_per_task
        return _estimate_accuracy(
            inferred.scaler, right.reshape(shape)[included], is_gold.reshape(shape)[included]
        )

    is_in_file = np.arange(len(more)) < len(more) - new_items
    right_now = with_new_items(inferred.probability_right())
    now = estimate(right_now, is_in_file)
    after = NO_ESTIMATE | {"gain": None}
    if not _has_support(inferred, now):
        now = NO_ESTIMATE.copy()
    elif budget:
        bought = np.where(is_gold, 0, more.repeat(questions_per_task))
        right_after = _right_after(inferred, right_now, answer_counts, bought)
        # The gain compares the same tasks. One that has no label yet counts as wrong.
        labelled_after = is_in_file | (more > 0)
        after = estimate(right_after, labelled_after)
        before = estimate(right_now, labelled_after)
        after["gain"] = round((after["accuracy"] or 0) - (before["accuracy"] or 0), 4)
    return BatchPlan(priority, _bits_in_an_answer(inferred, priority), more, now, after)


def _has_support(inferred: LabelPosterior, estimate: Estimate) -> bool:
    """Accuracy is inferred from agreement, so without agreement a figure would be made up."""
    if inferred.model.answers.each.max() <= 1 and not inferred.calibrated_on:
        return False
    return inferred.agreement.can_support(estimate["accuracy"] or 0)


def _bits_in_an_answer(inferred: LabelPosterior, priority: Weights) -> Weights:
    right = expit(priority.clip(0))[:, None]
    recall = np.full((1, 2), max(inferred.model.stats.crowd_accuracy, 0.5))
    return np.asarray(information(np.hstack([right, 1 - right]), recall).clip(0) / np.log(2))


def _right_after(
    inferred: LabelPosterior, right_now: Weights, answer_counts: Indices, more: Indices
) -> Weights:
    """The probability that each label will be right once its task has `more` answers."""
    if not len(bought := np.flatnonzero(more)):
        return right_now
    model = inferred.model
    probabilities = inferred.probabilities(most=1)
    is_new = bought >= len(probabilities)
    start = np.where(
        is_new[:, None], model.class_shares, probabilities[np.where(is_new, 0, bought)]
    )
    simulated = simulate_accuracy(model, start, answer_counts[bought], more[bought])

    # A first answer is as good as the average answer, and a second can only tie with it.
    one_answer = probabilities[model.answers.task, model.answers.label].mean()
    at_least = np.maximum(one_answer, start.max(axis=1))
    from_nothing = np.where(more[bought] <= 2, at_least, np.maximum(simulated, at_least))
    gain = (simulated - start.max(axis=1)).clip(0)
    right = right_now.copy()
    right[bought] = np.where(answer_counts[bought] > 0, right_now[bought] + gain, from_nothing)
    return right


def _estimate_accuracy(scaler: PlattScaler, right: Weights, is_gold: Mask) -> Estimate:
    """The mean of `right`, which has a row for each task, with a 95% interval.

    The interval allows for the uncertainty of the scaler, and for the luck of the tasks.
    """
    intercept, slope = scaler.line
    log_odds = (logit(right.clip(1e-12, 1 - 1e-12)) - intercept) / slope

    def right_by_task(line: Weights, most: float = MOST_CONFIDENCE) -> Weights:
        probability = expit(line[0] + line[1] * log_odds).clip(max=most) * (right > 0)
        return np.asarray(np.where(is_gold, 1, probability).prod(axis=1))

    usual = right_by_task(scaler.line)
    mean = float(usual.mean())
    luck = Z_95 * np.sqrt((usual * (1 - usual)).sum()) / len(usual)
    # The two axes of the scaler's uncertainty are each followed to the end of their interval.
    axes = Z_95 * np.linalg.cholesky(scaler.covariance).T
    downward = [right_by_task(scaler.line - axis).mean() - mean for axis in axes]
    upward = [right_by_task(scaler.line + axis, most=1).mean() - mean for axis in axes]
    low = max(mean - float(np.linalg.norm([*downward, luck])), 0)
    high = min(mean + float(np.linalg.norm([*upward, luck])), 1)
    return {"accuracy": round(mean, 4), "low": round(low, 4), "high": round(high, 4)}
