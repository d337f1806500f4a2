"""What a labelling job fixes at the start, what it has collected, and what it orders."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from pacwire.center.labelling.certification.stored import CheckpointPart, StoredIndices
from pacwire.errors import InputError
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol.crowds.prices import Annotator


@dataclass(frozen=True, eq=False)
class LabellingJob:
    """The terms of a job. They stay the same from its first batch to its last.

    Attributes:
        items: How many items there are. They are numbered from 0.
        epsilon: The share of the labels that may differ from the expert's.
        delta: The probability that more of them do.
        annotators: The sources of answers, of which exactly one is trusted.
        seed: Decides the audits. Draw it once: choosing among seeds voids the certificate.
        features: A row of numbers for each item, as an array or a sparse matrix, or None.
    """

    items: int
    epsilon: float
    delta: float
    annotators: tuple[Annotator, ...]
    seed: int
    features: Any = None

    def __post_init__(self) -> None:
        if not (0 < self.epsilon < 1 and 0 < self.delta < 1):
            raise InputError("Both epsilon and delta must be above 0 and below 1.")
        if sum(each.trusted for each in self.annotators) != 1:
            raise InputError("Certified labels need exactly one trusted source: the expert.")
        if self.items < 1:
            raise InputError("There are no items to label.")

    @property
    def errors_allowed(self) -> int:
        """B = floor(εN), in exact arithmetic: as floats, 0.29 × 100 is below 29."""
        return math.floor(Fraction(str(self.epsilon)) * self.items)

    @property
    def expert(self) -> int:
        """The trusted annotator's number."""
        return [each.trusted for each in self.annotators].index(True)

    @property
    def expert_price(self) -> int:
        return self.annotators[self.expert].price

    def cost_of(self, orders: "list[Order]") -> int:
        return sum(self.annotators[order.annotator].price * len(order.tasks) for order in orders)


@dataclass(frozen=True, eq=False)
class Collected:
    """Every answer so far. Numbers of items and classes must not change between batches.

    Attributes:
        answers: The answers of everyone but the expert.
        annotator_of_worker: The annotator that each of their workers belongs to.
        expert: The expert's label for each item, or −1.
        confidence: The confidence stated with each answer, from 0 to 1, or NaN.
        on_offer: For each annotator and item, how many more answers exist. None is no limit.
    """

    answers: Answers
    annotator_of_worker: Indices
    expert: Indices
    confidence: Weights | None = None
    on_offer: Indices | None = None

    @property
    def is_unchecked(self) -> Mask:
        is_unchecked: Mask = self.expert == NO_LABEL
        return is_unchecked

    @property
    def annotator_of_answer(self) -> Indices:
        return np.asarray(self.annotator_of_worker, np.int64)[self.answers.worker]


class Order(CheckpointPart):
    """Tasks for one annotator. A task is listed once for each answer that is wanted."""

    annotator: int
    tasks: StoredIndices
