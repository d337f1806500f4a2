"""Filling a job's orders from a simulated or a recorded crowd, through the channel and ledger."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from pacwire.center.labelling.certification.job import Collected, LabellingJob, Order
from pacwire.center.labelling.steps.answer_store import AnswerStore
from pacwire.learning.answers import NO_LABEL, Answers, places_in_groups
from pacwire.learning.sample import Indices, Sample
from pacwire.protocol import CrowdNetwork, Halt, PoolSetting, RecordedNetwork
from pacwire.protocol.crowds.prices import ANSWERS_PER_TRUE_LABEL, PriceList


class Market(ABC):
    """The annotators behind a network. The job's item i is the network's task `tasks[i]`."""

    def __init__(self, net: CrowdNetwork | RecordedNetwork, tasks: Indices, features: Any) -> None:
        setting = net.setting
        usual = PriceList.of_crowd(setting.workers, 1 / ANSWERS_PER_TRUE_LABEL, expert_price=1)
        self._prices = setting.prices or usual
        if self._prices.expert is None:
            raise Halt("infeasible", "It needs the expert's price: mark one source as trusted.")
        seed = int(net.rng.integers(2**63))
        annotators = self._prices.annotators
        self.job = LabellingJob(
            len(tasks), setting.epsilon, setting.delta, annotators, seed, features
        )
        self._net = net
        self._tasks = tasks
        self._store = AnswerStore(net)
        self._expert = np.full(len(tasks), NO_LABEL)

    @property
    def collected(self) -> Collected:
        held = self._store.answers
        items = np.searchsorted(self._tasks, held.task)
        answers = Answers(
            items, held.worker, held.label, self.job.items, held.workers, held.classes
        )
        annotators = self._prices.annotator_of_worker
        return Collected(answers, annotators, self._expert.copy(), on_offer=self._on_offer())

    def fill(self, orders: list[Order]) -> None:
        """Buy one batch. All its cheap answers take one round."""
        questions = []
        for order in orders:
            if order.annotator == self.job.expert:
                with self._net.phase("expert"):
                    self._expert[order.tasks] = self._net.golden(self._tasks[order.tasks])
            else:
                questions.append(self._choose_workers(order))
        if questions:
            with self._net.phase("label"):
                self._store.buy(*np.hstack(questions))

    @abstractmethod
    def outcome(self, labels: Indices) -> Any:
        """What a protocol on this network returns, given each item's label."""

    @abstractmethod
    def _choose_workers(self, order: Order) -> tuple[Indices, Indices]:
        """Random workers who have not yet answered the order's items, and their tasks."""

    @abstractmethod
    def _on_offer(self) -> Indices:
        """For each annotator and item, how many more answers could be bought."""


class SimulatedMarket(Market):
    """A simulated crowd that labels a table. The outcome is the learner, fitted to the labels."""

    def __init__(self, net: CrowdNetwork) -> None:
        assert isinstance(net.setting, PoolSetting)
        self._setting = net.setting
        rows = np.arange(self._setting.rows)
        super().__init__(net, rows, self._setting.hypotheses.encoded(rows))
        self._queue = net.rng.permutation(self._setting.workers)
        self._first_in_queue = net.rng.integers(self._setting.workers, size=len(rows))

    def outcome(self, labels: Indices) -> Any:
        return self._setting.hypotheses.fit(Sample(self._tasks, self._setting.labels.cast(labels)))

    def _choose_workers(self, order: Order) -> tuple[Indices, Indices]:
        turns = self._store.answers.each[order.tasks] + places_in_groups(order.tasks)
        places = (self._first_in_queue[order.tasks] + turns) % len(self._queue)
        return self._queue[places], order.tasks

    def _on_offer(self) -> Indices:
        return np.tile(len(self._queue) - self._store.answers.each, (len(self.job.annotators), 1))


class RecordedMarket(Market):
    """A recorded crowd, with the true labels as the expert. Only tasks that have one are items."""

    def __init__(self, net: RecordedNetwork) -> None:
        setting = self._setting = net.setting
        if not len(setting.tasks_with_truth):
            raise Halt("infeasible", "It needs true labels to play the expert: give --truth.")
        super().__init__(net, setting.tasks_with_truth, features=None)
        if left_out := setting.tasks - self.job.items:
            net.note(f"It leaves out the {left_out:,} tasks that have no true label.")
        self._expert[:] = setting.gold[self._tasks]
        offers = net.rng.permutation(np.flatnonzero(np.isin(setting.offers.task, self._tasks)))
        self._workers = setting.offers.worker[offers]
        self._items = np.searchsorted(self._tasks, setting.offers.task[offers])
        self._annotators = self._prices.annotator_of_worker[self._workers]
        self._is_on_offer = self._annotators != self.job.expert
        is_free = self._is_on_offer & (self._prices.price_of_worker[self._workers] == 0)
        with net.phase("label"):
            self._store.buy(*self._take(np.flatnonzero(is_free)))

    def outcome(self, labels: Indices) -> Indices:
        of_all_tasks = self._setting.gold.copy()
        of_all_tasks[self._tasks] = labels
        return of_all_tasks

    def _choose_workers(self, order: Order) -> tuple[Indices, Indices]:
        offers = np.flatnonzero(self._is_on_offer & (self._annotators == order.annotator))
        items = self._items[offers]
        wanted = np.bincount(order.tasks, minlength=self.job.items)
        return self._take(offers[places_in_groups(items) < wanted[items]])

    def _take(self, offers: Indices) -> tuple[Indices, Indices]:
        self._is_on_offer[offers] = False
        return self._workers[offers], self._tasks[self._items[offers]]

    def _on_offer(self) -> Indices:
        counts = np.zeros((len(self.job.annotators), self.job.items), np.int64)
        np.add.at(counts, (self._annotators, self._items), self._is_on_offer)
        return counts
