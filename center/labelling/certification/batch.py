"""One batch as it is planned: what is known, what may be spent, and the orders so far."""

import math
from functools import cached_property

import numpy as np

from pacwire.center.labelling.certification.buying import (
    BuyingPlan,
    Supplier,
    cautious_lead,
    plan_buying,
)
from pacwire.center.labelling.certification.job import Collected, LabellingJob, Order
from pacwire.center.labelling.certification.progress import Progress
from pacwire.center.labelling.certification.ranking import Ranking
from pacwire.center.labelling.certification.schedule import near_free_judges, priced_annotators
from pacwire.center.labelling.certification.walk import Walk
from pacwire.learning.sample import Indices

PILOT_ITEMS = 60  # the most that get priced answers
PILOT_ANSWERS = 6  # for each of them, from a crowd
PILOT_SHARE = 0.02  # the most that those answers may cost, as a share of the expert alone
TRIAL_SHARE = 0.03  # likewise, for a batch's answers while buying would barely pay
SAFE_RETURN = (
    0.5  # the expected saving, net of the outlay and as a share of it, that needs no trial
)
MOST_AT_RISK = 0.04  # trials end when the answers' cost passes their savings by this share
BUDGET_MARGIN = 1.1  # the walk starts only if the budget covers this multiple of the forecast
RESERVED_DELTA = 0.1  # the share of δ kept for a sample audit, if the budget might run out


class BatchDraft:
    """`open` lists the open items, surest first. Amounts of money are in millionths."""

    def __init__(
        self,
        job: LabellingJob,
        collected: Collected,
        progress: Progress,
        ranking: Ranking,
        money_left: float,
        rng: np.random.Generator,
    ) -> None:
        self.job = job
        self.collected = collected
        self.progress = progress
        self.ranking = ranking
        self.money_left = money_left
        self.rng = rng
        self.open = ranking.surest_first(progress.is_open(collected))
        self._wanted = np.zeros_like(progress.ordered)

    @cached_property
    def free_passes(self) -> int:
        """How many more items could pass with no audit at all, because B errors are allowed."""
        unused = self.job.errors_allowed - self.progress.passed_unchecked(self.collected)
        return min(max(unused, 0), len(self.open))

    @property
    def checks_to_finish(self) -> int:
        """The expert's work if the job ended now. No batch may ask for more."""
        return len(self.open) - self.free_passes

    @property
    def _cost_to_finish(self) -> int:
        return self.checks_to_finish * self.job.expert_price

    @property
    def can_surely_finish(self) -> bool:
        return self._cost_to_finish <= self.money_left

    @property
    def is_short_of_money(self) -> bool:
        return not self.can_surely_finish and BUDGET_MARGIN * self.expected_cost > self.money_left

    @property
    def delta_for_walk(self) -> float:
        return self.progress.delta_left * (1 if self.can_surely_finish else 1 - RESERVED_DELTA)

    @cached_property
    def walk(self) -> Walk:
        """The job's walk, or the one that it would start now."""
        return self.progress.walk or Walk.start(self.job.errors_allowed, self.delta_for_walk)

    @cached_property
    def reach(self) -> int:
        """How many open items the walk is expected to cover before it ends."""
        errors = np.cumsum(self.ranking.doubts[self.open])
        return max(int(np.searchsorted(errors, self.walk.errors_ahead)), self.free_passes)

    @cached_property
    def buying(self) -> BuyingPlan | None:
        """The answers worth buying for the open items, if any are."""
        if not any(stage.buy for stage in self.progress.stages):
            return None
        suppliers = [
            Supplier(
                annotator,
                self.job.annotators[annotator].price / self.job.expert_price,
                lead,
                self.answers_left(annotator)[self.open],
            )
            for annotator in priced_annotators(self.job)
            if (lead := cautious_lead(self.ranking.leads[annotator]))
        ]
        if not suppliers:
            return None
        held = self.collected.answers.each[self.open]
        plan = plan_buying(
            self.ranking.doubts[self.open], held, suppliers, self.walk, self.ranking.floor
        )
        return plan if plan.count.any() and plan.cost < self._checks_without_buying else None

    @property
    def expected_cost(self) -> int:
        checks = self.buying.cost if self.buying else self._checks_without_buying
        return round(checks * self.job.expert_price)

    @property
    def _checks_without_buying(self) -> float:
        return min(len(self.open) - (1 - self.walk.audit_rate) * self.reach, self.checks_to_finish)

    def answers_left(self, annotator: int) -> Indices:
        """How many more answers may be ordered for each item. An abstention uses one up."""
        answers = self.collected.answers
        own = answers.task[self.collected.annotator_of_answer == annotator]
        used = np.maximum(
            np.bincount(own, minlength=self.job.items), self.progress.ordered[annotator]
        )
        allowed = self.job.annotators[annotator].answers_per_item
        left: Indices = allowed - used - self._wanted[annotator]
        if self.collected.on_offer is not None:
            left = np.minimum(left, self.collected.on_offer[annotator] - self._wanted[annotator])
        return np.maximum(left, 0)

    @property
    def checks(self) -> int:
        return int(self._wanted[self.job.expert].sum())

    @property
    def cost(self) -> int:
        return self._price_of(self._wanted)

    def _price_of(self, answers: Indices) -> int:
        counts = answers.sum(axis=1).tolist()
        return sum(each.price * n for each, n in zip(self.job.annotators, counts, strict=True))

    def affordable(self, annotator: int, limit: float = math.inf) -> float:
        """How many more answers the batch can order, if it may cost `limit` in all."""
        money = min(limit, self.money_left) - self.cost
        price = self.job.annotators[annotator].price
        return math.inf if not price or money == math.inf else max(money // price, 0)

    def ask(self, annotator: int, tasks: Indices, limit: float = math.inf) -> Indices:
        """Order answers to as many of these tasks as the money allows, and return those."""
        tasks = tasks[: int(min(len(tasks), self.affordable(annotator, limit)))]
        np.add.at(self._wanted[annotator], tasks, 1)
        return tasks

    def ask_judges(self, limit: float) -> None:
        for judge in near_free_judges(self.job):
            self.ask(judge, self.open[self.answers_left(judge)[self.open] > 0], limit)

    def ask_pilot(self, size: int, limit: float) -> None:
        """Have the expert and every priced source label the same random items."""
        tasks = self.ask(self.job.expert, self.rng.permutation(self.open)[:size], limit)[
            :PILOT_ITEMS
        ]
        priced = priced_annotators(self.job)
        for annotator in priced:
            allowed = PILOT_SHARE * self._cost_to_finish / len(priced)
            left = self.answers_left(annotator)[tasks]
            by_turns = np.concatenate([tasks[left > turn] for turn in range(PILOT_ANSWERS)])
            self.ask(annotator, by_turns, min(limit, self.cost + allowed))

    def buy_answers(self, most_per_item: int, limit: float) -> None:
        """Follow the buying plan. If it would barely pay, try it on a few items first."""
        plan = self.buying
        if not (plan and most_per_item):
            return
        prices = np.array([each.price for each in self.job.annotators])
        outlay = prices[plan.annotator] @ plan.count
        saving = (self._checks_without_buying - plan.cost) * self.job.expert_price
        if saving < SAFE_RETURN * outlay:
            limit = min(limit, self.cost + self._money_for_a_trial)
        held = self.collected.answers.each[self.open]
        begun_first = np.lexsort((self.rng.random(len(held)), held == 0))
        for annotator in priced_annotators(self.job):
            counts = plan.count.clip(max=most_per_item) * (plan.annotator == annotator)
            self.ask(annotator, np.repeat(self.open[begun_first], counts[begun_first]), limit)

    @property
    def _money_for_a_trial(self) -> float:
        """A small step, and none once the answers have cost much more than they have saved."""
        job = self.job
        expert_alone = (job.items - job.errors_allowed) * job.expert_price
        spent = self._price_of(self.progress.ordered)
        loss_so_far = spent + self._checks_without_buying * job.expert_price - expert_alone
        return min(TRIAL_SHARE * expert_alone, MOST_AT_RISK * expert_alone - loss_so_far)

    def split_at_reach(self) -> tuple[Indices, Indices]:
        """The items to walk, surest first, and the pile beyond them, most doubtful first.

        Both leave out the items that are being asked about, or will get more answers.
        """
        is_settled = self._wanted[self.job.expert, self.open] == 0
        is_within_reach = np.arange(len(self.open)) < self.reach
        if self.buying:
            is_settled &= self.buying.count == 0
            is_within_reach = self.ranking.doubts[self.open] < self.buying.edge
        return self.open[is_settled & is_within_reach], self.open[is_settled & ~is_within_reach][
            ::-1
        ]

    def cancel(self) -> None:
        self._wanted[:] = 0

    def place_orders(self) -> list[Order]:
        """Shuffle each annotator's tasks, so that their order hides the ranking and the audits."""
        self.progress.ordered += self._wanted
        items = np.arange(self.job.items)
        return [
            Order(annotator=annotator, tasks=self.rng.permutation(np.repeat(items, counts)))
            for annotator, counts in enumerate(self._wanted)
            if counts.any()
        ]
