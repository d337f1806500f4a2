"""Jobs for the `certified` protocol, played against made-up annotators."""

from dataclasses import dataclass, field

import numpy as np

from pacwire.center.labelling.certification import Collected, LabellingJob, Progress
from pacwire.center.labelling.certified import conclude, next_batch
from pacwire.learning.answers import Answers
from pacwire.protocol.crowds.prices import MILLIONTHS, Annotator, to_millionths

EXPERT = Annotator("expert", MILLIONTHS, trusted=True)
WORKERS = 8


@dataclass
class MadeUpJob:
    """Each worker is right with probability `accuracy`. With no `price`, `paid` answers are held.

    The expert skips the share `skips` of each order.
    """

    items: int = 400
    epsilon: float = 0.05
    delta: float = 0.05
    accuracy: float | np.ndarray = 0.9
    price: float | None = None
    per_item: int = WORKERS
    paid: int = 3
    seed: int = 0
    skips: float = 0.0
    features: object = None
    truth: np.ndarray | None = None
    confidence: np.ndarray | None = None
    spent: int = 0
    progress: Progress | None = None
    batches: list = field(default_factory=list)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        if self.truth is None:
            self.truth = self.rng.integers(2, size=self.items)
        is_right = self.rng.random((self.items, WORKERS)) < np.reshape(self.accuracy, (-1, 1))
        self.said = np.where(is_right, self.truth[:, None], 1 - self.truth[:, None])
        is_priced = self.price is not None
        crowd = Annotator("crowd", to_millionths(self.price or 0), False, self.per_item * is_priced)
        terms = self.items, self.epsilon, self.delta
        self.job = LabellingJob(*terms, (EXPERT, crowd), self.seed, self.features)
        self.held = np.full(self.items, 0 if is_priced else self.paid)
        self.expert = np.full(self.items, -1)

    @property
    def collected(self):
        task, worker = np.nonzero(np.arange(WORKERS) < self.held[:, None])
        answers = Answers(task, worker, self.said[task, worker], self.items, WORKERS, 2)
        confidence = None if self.confidence is None else self.confidence[task]
        return Collected(answers, np.ones(WORKERS, int), self.expert.copy(), confidence)

    def plan(self, budget=None):
        """Plan a batch from the checkpoint as it would be read back from a file."""
        stored = self.progress and Progress.model_validate_json(self.progress.model_dump_json())
        left = None if budget is None else to_millionths(budget) - self.spent
        self.progress = next_batch(self.job, self.collected, stored, left)
        return self.progress

    def answer(self):
        self.batches.append(self.progress.orders)
        self.spent += self.job.cost_of(self.progress.orders)
        for order in self.progress.orders:
            if order.annotator == 0:
                answered = order.tasks[self.rng.random(len(order.tasks)) >= self.skips]
                self.expert[answered] = self.truth[answered]
            else:
                np.add.at(self.held, order.tasks, 1)

    def play(self, budget=None):
        while self.plan(budget).status == "waiting":
            self.answer()
        return self

    @property
    def result(self):
        return conclude(self.job, self.collected, self.progress)

    @property
    def wrong(self):
        return int((self.result.labels != self.truth).sum())

    @property
    def cost(self):
        return self.spent / MILLIONTHS / self.items
