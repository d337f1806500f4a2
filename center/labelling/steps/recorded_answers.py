"""Buying from a recorded crowd, where only the answers on record are on offer."""

import numpy as np
from pydantic import Field

from pacwire.center.labelling.steps.answer_store import AnswerStore, budget_spent
from pacwire.learning.answers import NO_LABEL, Answers, places_in_groups
from pacwire.learning.crowds.dawid_skene import DawidSkeneFit, dawid_skene
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import ProtocolOptions, RecordedNetwork
from pacwire.protocol.options import PositiveCount


class PilotOptions(ProtocolOptions):
    pilot_tasks: PositiveCount | None = Field(
        default=None, description="tasks in the pilot, which rates the workers"
    )
    pilot_depth: PositiveCount | None = Field(
        default=None, description="answers bought for each task of the pilot"
    )


class RecordedAnswers:
    """Chooses among a recorded crowd's offers, and aggregates the answers bought so far.

    An offer is an index into `setting.offers`: one worker's answer to one task.
    """

    def __init__(self, net: RecordedNetwork) -> None:
        self._net = net
        self._store = AnswerStore(net)
        self._bought_offers: Indices = np.zeros(0, np.int64)

    @property
    def unbought_offers(self) -> Indices:
        is_unbought = np.ones(len(self._net.setting.offers), np.bool_)
        is_unbought[self._bought_offers] = False
        return np.flatnonzero(is_unbought)

    @property
    def answers(self) -> Answers:
        """The answers bought, in the order of the offers, so that buying order changes no fit."""
        return self._store.answers[np.argsort(self._bought_offers)]

    @property
    def known_labels(self) -> Indices:
        """The gold, and on other tasks any answer that was bought from the trusted worker."""
        setting, answers = self._net.setting, self._store.answers
        if setting.prices is None:
            return setting.gold
        trusted = answers[setting.prices.is_trusted_worker[answers.worker]]
        labels = np.full(setting.tasks, NO_LABEL)
        labels[trusted.task] = trusted.label
        return np.where(setting.gold == NO_LABEL, labels, setting.gold)

    def buy(
        self,
        offers: Indices,
        per_task: int | Indices,
        priority: Weights | None = None,
        at_most: int | None = None,
    ) -> None:
        """Buy up to `per_task` of these offers for each task, by `priority` or else at random.

        Every task gets its first answer before any gets its second. If the budget runs out, the
        trial ends with the labels that the answers so far give.
        """
        setting = self._net.setting
        shuffled = self._net.rng.permutation(len(offers))
        offers = offers[shuffled]
        tasks = setting.offers.task[offers]
        rank = places_in_groups(tasks, None if priority is None else -priority[shuffled])
        wanted = rank < np.broadcast_to(per_task, setting.tasks)[tasks]
        offers = offers[wanted][np.argsort(rank[wanted], kind="stable")][:at_most]
        bought = self._store.buy(setting.offers.worker[offers], setting.offers.task[offers])
        self._bought_offers = np.append(self._bought_offers, offers[: len(bought)])
        if len(bought) < len(offers):
            raise budget_spent(self._net, self.aggregate())

    def buy_pilot(self, tasks: int, depth: int) -> None:
        """Buy several answers to a few random tasks, gold ones first, to rate the workers."""
        net = self._net
        gold_first = np.lexsort((net.rng.random(net.setting.tasks), net.setting.gold == NO_LABEL))
        with net.phase("pilot"):
            self.buy(np.flatnonzero(np.isin(net.setting.offers.task, gold_first[:tasks])), depth)

    def fit(self, iterations: int | None = None) -> DawidSkeneFit:
        """Fit the hierarchical Dawid-Skene model to the answers so far."""
        return dawid_skene(self.answers, pooled=True, gold=self.known_labels, iterations=iterations)

    def aggregate(self) -> Indices:
        """Return each task's label, by the default method of `pacwire aggregate`."""
        from pacwire.learning.crowds.pooled import decide

        return decide(self.answers, self.known_labels)
