"""The answers that a center has bought from a recorded crowd, and what it makes of them."""

import numpy as np
from pydantic import Field

from pacwire.learning.answers import NO_LABEL, Answers, places_in_groups
from pacwire.learning.crowds.dawid_skene import Fit, dawid_skene
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import Halt, ProtocolOptions, RecordedNetwork
from pacwire.protocol.options import PositiveCount


class Pilot(ProtocolOptions):
    pilot_tasks: PositiveCount | None = Field(default=None, description="tasks in the pilot")
    pilot_depth: PositiveCount | None = Field(default=None, description="answers to each")


class Basket:
    def __init__(self, net: RecordedNetwork) -> None:
        self._net = net
        self.offers = net.setting.offers
        self._labels = np.full(len(self.offers), NO_LABEL)

    @property
    def unbought(self) -> Indices:
        return np.flatnonzero(self._labels == NO_LABEL)

    @property
    def answers(self) -> Answers:
        setting = self._net.setting
        offers = self.offers
        sizes = setting.tasks, setting.workers, setting.classes
        return Answers(offers.task, offers.worker, self._labels, *sizes)[self._labels != NO_LABEL]

    def buy(
        self,
        rows: Indices,
        each: int | Indices,
        merit: Weights | None = None,
        most: int | None = None,
    ) -> None:
        """Buy up to `each` of these offers for each task: those of most merit, or else any.

        At `options.budget` or `limits.bits` the trial ends, with the labels that it could buy.
        """
        net = self._net
        budget = self._net.setting.options.budget
        shuffled = net.rng.permutation(len(rows))
        rows = rows[shuffled]
        priority = None if merit is None else -merit[shuffled]
        places = places_in_groups(self.offers.task[rows], priority)
        wanted = places < np.broadcast_to(each, net.setting.tasks)[self.offers.task[rows]]
        rows = rows[wanted][np.argsort(places[wanted], kind="stable")][:most]
        left = int(min(len(rows), net.labels_left))
        self._labels[rows[:left]] = net.buy(rows[:left])
        if left < len(rows):
            bought = len(self.offers) - len(self.unbought)
            limit = f"options.budget = {bought:,} labels" if bought == budget else "limits.bits"
            reason = f"It stopped at {limit}."
            raise Halt("budget-spent", reason, self.decide())

    def pilot(self, tasks: int, depth: int) -> None:
        """Buy several answers to a few random tasks, gold ones first, to learn about workers."""
        net = self._net
        chosen = np.lexsort((net.rng.random(net.setting.tasks), net.setting.gold == NO_LABEL))
        with net.phase("pilot"):
            self.buy(np.flatnonzero(np.isin(self.offers.task, chosen[:tasks])), depth)

    def fit(self, iterations: int | None = None) -> Fit:
        gold = self._net.setting.gold
        return dawid_skene(self.answers, pooled=True, gold=gold, iterations=iterations)

    def decide(self) -> Indices:
        from pacwire.learning.crowds.pooled import decide

        return decide(self.answers, self._net.setting.gold)
