"""Which answers to buy next, and the accuracy to expect before and after them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from pacwire.labels.inference import LabelPosterior
from pacwire.labels.sellers import Sellers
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
class NextBatch:
    """For each task: its `priority`, the `bits` in one more answer, and how many `more` to buy.

    The tasks are those of the label file, followed by any new items. `now` and `after` are the
    expected accuracy with its interval, and hold None where the answers cannot support a figure.
    Where there are prices, `by_source` has each source's part of `more`.
    """

    priority: Weights
    bits: Weights
    more: Indices
    now: Estimate
    after: Estimate
    by_source: dict[str, Indices]


class _Orders(NamedTuple):
    """Each source's answers for each task, and the probability that each label is then right."""

    more: Indices
    by_source: dict[str, Indices]
    right: Weights
    is_settled: Mask  # by the trusted worker


def plan_batch(
    inferred: LabelPosterior,
    questions_per_task: int,
    new_items: int,
    budget: int,
    sellers: Sellers | None = None,
    share_kept: float = 1,
) -> NextBatch:
    """Spend `budget` answers on the least sure tasks. `new_items` have no answer, and come first.

    A task with several questions is right only if all are, and is ranked by its least sure one.
    `share_kept` scales down the gain of further answers, if the last batch fell short.
    """

    def by_task(values: np.ndarray) -> np.ndarray:
        return np.pad(values, (0, new_items * questions_per_task)).reshape(-1, questions_per_task)

    is_gold = by_task(inferred.gold != NO_LABEL)
    answer_counts = by_task(inferred.model.answers.each)
    priority = prioritise(by_task(inferred.log_odds), answer_counts)
    priority = np.where(is_gold, np.inf, priority).min(axis=1)
    right_now = by_task(inferred.probability_right())

    def forecast(more: Indices | Weights, first: Weights | None = None) -> Weights:
        bought = np.where(is_gold, 0, more[:, None]).ravel()
        accuracy = None if first is None else first.repeat(questions_per_task)
        right = right_after(inferred, right_now.ravel(), bought, accuracy, share_kept)
        return right.reshape(right_now.shape)

    if sellers is None or not budget:
        more = _order(priority, np.full(len(priority), budget), budget)
        orders = _Orders(more, {}, forecast(more), np.zeros(len(more), bool))
    else:
        orders = _order_by_price(sellers, priority, budget, right_now, forecast)

    is_in_file = np.arange(len(priority)) < len(priority) - new_items
    now = _estimate_accuracy(inferred.scaler, right_now[is_in_file], is_gold[is_in_file])
    after = NO_ESTIMATE | {"gain": None}
    if not _has_support(inferred, now):
        now = NO_ESTIMATE.copy()
    elif budget:
        # The gain compares the same tasks. One that has no label yet counts as wrong.
        labelled = is_in_file | (orders.more > 0)
        is_known = is_gold | orders.is_settled[:, None]
        before = _estimate_accuracy(inferred.scaler, right_now[labelled], is_gold[labelled])
        after = _estimate_accuracy(inferred.scaler, orders.right[labelled], is_known[labelled])
        after["gain"] = round((after["accuracy"] or 0) - (before["accuracy"] or 0), 4)
    bits = _bits_in_an_answer(inferred, priority)
    return NextBatch(priority, bits, orders.more, now, after, orders.by_source)


def _order(priority: Weights, room: Indices, budget: int) -> Indices:
    is_open = np.isfinite(priority)
    return order(np.where(is_open, priority, 0), is_open * room, budget)


def _order_by_price(
    sellers: Sellers,
    priority: Weights,
    budget: int,
    right_now: Weights,
    forecast: Callable[[Weights, Weights], Weights],
) -> _Orders:
    """Plan a batch of cheap answers, and give the expert the tasks where that is better value."""
    room = sellers.room(len(priority), budget)

    def plan(for_expert: Mask) -> _Orders:
        more = _order(priority, np.where(for_expert, 1, room), budget)
        parts = sellers.share_out(more * ~for_expert)
        strength, first = np.zeros((2, len(more)))
        by_source = {}
        for seller, part in zip(sellers.cheap, parts, strict=True):
            strength += seller.strength * part
            first = np.maximum(first, seller.accuracy * (part > 0))
            by_source[seller.annotator.name] = part
        if sellers.expert:
            by_source[sellers.expert.name] = more * for_expert
        return _Orders(more, by_source, forecast(strength, first), for_expert & (more > 0))

    cheap = plan(for_expert=np.zeros(len(room), bool))
    if sellers.expert is None:
        return cheap
    money = sum(
        s.annotator.price * int(cheap.by_source[s.annotator.name].sum()) for s in sellers.cheap
    )
    right = right_now.prod(axis=1)
    cheap_gain = (cheap.right.prod(axis=1) - right).sum()
    is_better_value = (1 - right) * money > cheap_gain * sellers.expert.price
    return plan(for_expert=is_better_value | (room == 0))


def _has_support(inferred: LabelPosterior, estimate: Estimate) -> bool:
    """Accuracy is inferred from agreement, so without agreement a figure would be made up."""
    is_calibrated = inferred.calibrated_on or inferred.reviewed
    if inferred.model.answers.each.max() <= 1 and not is_calibrated:
        return False
    return inferred.agreement.can_support(estimate["accuracy"] or 0)


def _bits_in_an_answer(inferred: LabelPosterior, priority: Weights) -> Weights:
    right = expit(priority.clip(0))[:, None]
    recall = np.full((1, 2), max(inferred.model.stats.crowd_accuracy, 0.5))
    return np.asarray(information(np.hstack([right, 1 - right]), recall).clip(0) / np.log(2))


def right_after(
    inferred: LabelPosterior,
    right_now: Weights,
    more: Indices | Weights,
    first_accuracy: Weights | None = None,
    share_kept: float = 1,
) -> Weights:
    """The probability that each label will be right once its task has `more` average answers.

    `first_accuracy` is that of the best of each task's new answers, if it is not the average.
    """
    if not len(bought := np.flatnonzero(more)):
        return right_now
    model = inferred.model
    probabilities = inferred.probabilities(most=1)
    is_new = bought >= len(probabilities)
    rows = np.where(is_new, 0, bought)
    start = np.where(is_new[:, None], model.class_shares, probabilities[rows])
    counts = np.where(is_new, 0, model.answers.each[rows])
    simulated = simulate_accuracy(model, start, counts, more[bought].astype(np.float64))

    # A first answer is as good as its source, and a second can only tie with it.
    average = probabilities[model.answers.task, model.answers.label].mean()
    one_answer = average if first_accuracy is None else first_accuracy[bought]
    at_least = np.maximum(one_answer, start.max(axis=1))
    beyond_two = np.where(more[bought] <= 2, 0, simulated - at_least).clip(0)
    gain = (simulated - start.max(axis=1)).clip(0)
    right = right_now.copy()
    right[bought] = np.where(
        counts > 0, right_now[bought] + share_kept * gain, at_least + share_kept * beyond_two
    )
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
