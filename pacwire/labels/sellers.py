"""Whom to ask: what each source's answer is worth, and which tasks it can still answer."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.crowds.expected_accuracy import divergence
from pacwire.learning.crowds.worker_stats import WORKER_PRIOR
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol.crowds.prices import Annotator, PriceList

LEAST_EVIDENCE = 1e-6  # a source that only guesses is never asked


@dataclass(frozen=True, eq=False)
class Seller:
    """A source with the estimated `accuracy` of its answers, and the tasks that it `has_answered`.

    `strength` is the evidence in one of its answers, as a multiple of that in an average answer.
    """

    annotator: Annotator
    accuracy: float
    strength: float
    has_answered: Mask

    def room(self, budget: int) -> Indices:
        """How many more answers it can give to each task. A named worker gives one in all."""
        if self.annotator.is_crowd:
            return np.full(len(self.has_answered), budget)
        return (~self.has_answered).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Sellers:
    """The trusted source, if any, and the `cheap` ones, with the best value first."""

    expert: Annotator | None
    cheap: list[Seller]

    def room(self, tasks: int, budget: int) -> Indices:
        """How many more answers the cheap sources can give to each task."""
        return sum((each.room(budget) for each in self.cheap), np.zeros(tasks, np.int64))

    def share_out(self, more: Indices) -> Indices:
        """A row for each cheap source, with its part of each task's answers."""
        parts = np.zeros((len(self.cheap), len(more)), np.int64)
        for part, seller in zip(parts, self.cheap, strict=True):
            part[:] = np.minimum(more - parts.sum(axis=0), seller.room(more.max()))
        return parts


def rate_sellers(
    prices: PriceList,
    answers: Answers,
    right: Weights,
    is_poor: Mask,
    *,
    questions_per_task: int,
    tasks: int,
) -> Sellers:
    """`right` is the probability that each answer is right. `tasks` includes any new items.

    A named worker who `is_poor` is not asked again. A source with no answers is taken as average.
    """
    annotator_of_answer = prices.annotator_of_worker[answers.worker]
    average = float(right[~prices.is_trusted_worker[answers.worker]].sum() + 1)
    average /= np.count_nonzero(~prices.is_trusted_worker[answers.worker]) + 2
    usual_evidence = max(divergence(average, answers.classes), LEAST_EVIDENCE)
    cheap = []
    for number, annotator in enumerate(prices.annotators):
        is_left_out = not annotator.is_crowd and is_poor[prices.annotator_of_worker == number].any()
        if annotator.trusted or not annotator.answers_per_item or is_left_out:
            continue
        own = annotator_of_answer == number
        accuracy = (right[own].sum() + WORKER_PRIOR * average) / (own.sum() + WORKER_PRIOR)
        if (evidence := divergence(accuracy, answers.classes)) >= LEAST_EVIDENCE:
            answered = np.bincount(answers.task[own] // questions_per_task, minlength=tasks) > 0
            cheap.append(Seller(annotator, accuracy, evidence / usual_evidence, answered))
    cheap.sort(key=lambda each: each.annotator.price / each.strength)
    return Sellers(prices.expert, cheap)
