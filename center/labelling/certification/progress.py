"""A job's checkpoint: all that its certificate depends on, besides the expert's answers."""

from typing import Literal

import numpy as np

from pacwire.center.labelling.certification.job import Collected, LabellingJob, Order
from pacwire.center.labelling.certification.sample_audit import SampleAudit
from pacwire.center.labelling.certification.stored import CheckpointPart, StoredIndices, StoredMask
from pacwire.center.labelling.certification.walk import Walk
from pacwire.errors import InputError
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices, Mask

Terms = tuple[int, float, float, int]


class Stage(CheckpointPart):
    """One batch of a schedule.

    It has the expert label `pilot` random items, walks the share `walk` of the items that the walk
    is expected to reach, and sends the expert the share `send` of those beyond. With a `walk` of
    None it walks every open item. It orders up to `buy` cheap answers for an item.
    """

    pilot: int = 0
    walk: float | None = 0
    send: float = 0
    buy: int = 0


class Progress(CheckpointPart):
    """Store it before placing its `orders`, and give it back with their answers.

    Attributes:
        status: `waiting` for the orders' answers, `done`, or `budget-spent`.
        batch: The number of the batch that the orders make up, from 1.
        orders: What to ask of whom.
        expected_cost: What these orders and all later ones are expected to cost, in millionths.
        stages: What remains of the schedule.
        labels: The best cheap label for each item. It is frozen once the item `is_passed`.
        ordered: For each annotator and item, the answers ordered so far.
        delta_left: The part of δ that neither the walk nor a sample audit has used.
    """

    format: Literal[1] = 1
    terms: Terms
    status: Literal["waiting", "done", "budget-spent"] = "waiting"
    batch: int = 0
    orders: list[Order] = []  # noqa: RUF012 (pydantic copies it)
    expected_cost: int = 0
    stages: list[Stage]
    labels: StoredIndices
    is_passed: StoredMask
    ordered: StoredIndices
    delta_left: float
    walk: Walk | None = None
    sample_audit: SampleAudit | None = None
    is_last_batch: bool = False

    @staticmethod
    def start(job: LabellingJob, stages: list[Stage]) -> "Progress":
        return Progress(
            terms=_terms_of(job),
            stages=stages,
            labels=np.full(job.items, NO_LABEL),
            is_passed=np.zeros(job.items, np.bool_),
            ordered=np.zeros((len(job.annotators), job.items), np.int64),
            delta_left=job.delta,
        )

    def require_same_terms(self, job: LabellingJob) -> None:
        if self.terms != _terms_of(job) or len(self.ordered) != len(job.annotators):
            raise InputError(
                "A job's items, sources, epsilon, delta and seed cannot change once it has begun: "
                "its certificate depends on them."
            )

    def is_open(self, collected: Collected) -> Mask:
        """Mark the items that have neither passed nor been labelled by the expert."""
        return collected.is_unchecked & ~self.is_passed

    def passed_unchecked(self, collected: Collected) -> int:
        return int((collected.is_unchecked & self.is_passed).sum())

    def pass_labels(self, tasks: Indices, labels: Indices) -> None:
        self.labels[tasks] = labels
        self.is_passed[tasks] = True

    def at_most_wrong(self, job: LabellingJob, collected: Collected) -> int:
        """The bound that holds now: B for the passed items, and every open one unless audited."""
        among_passed = min(job.errors_allowed, self.passed_unchecked(collected))
        return among_passed + self.at_most_wrong_of_open(collected)

    def at_most_wrong_of_open(self, collected: Collected) -> int:
        is_open = self.is_open(collected)
        if (audit := self.sample_audit) is None:
            return int(is_open.sum())
        covered = int(is_open[audit.tasks].sum())
        return int(is_open.sum()) - covered + min(covered, audit.at_most_wrong(collected.expert))


def _terms_of(job: LabellingJob) -> Terms:
    return job.items, job.epsilon, job.delta, job.seed
