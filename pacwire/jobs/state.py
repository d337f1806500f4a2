"""What a job knows: its journal, read from the first entry to the last."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import pandas as pd

from pacwire.files.sources_file import DEFAULT_SOURCES, AnswerSource, check_sources
from pacwire.jobs.journal import (
    BudgetEntry,
    CloseEntry,
    FileEntry,
    ItemsEntry,
    JobAnswer,
    JournalEntry,
    PlanEntry,
    ReplyEntry,
    SourcesEntry,
)


class JobState:
    """The items, orders, answers and money of a job. Only `apply` changes them.

    Attributes:
        items: The items as text, with their ids in the column `task`.
        classes: The classes, in the order in which they became known.
        budget: The most that the job may cost, in millionths.
        checkpoint: The protocol's progress, as JSON.
        batches: For each batch, the items ordered from each source.
        answers: Each worker's answer to each item, by (item, worker).
        replies: What each judge said of each item, by (item, judge). None if the request failed.
        corrections: Labels that the expert changed after the protocol had used the first.
        awaited: For each source, the answers that the current batch still waits for, by item.
        overdue: For each source, the answers that earlier batches were closed without.
        bought: For each source, the number of ordered answers that have come.
        free_expert_labels: The items that the expert labelled without an order.
        counts: The number of answers that were late, repeated, and so on.
        digests: The files of answers that have been read.
    """

    def __init__(self, classes: Iterable[str], entries: Iterable[JournalEntry]) -> None:
        self.items = pd.DataFrame()
        self.sources = DEFAULT_SOURCES
        self.classes = dict.fromkeys(classes)
        self.budget: int | None = None
        self.checkpoint: str | None = None
        self.batches: list[dict[str, list[int]]] = []
        self.answers: dict[tuple[int, str], JobAnswer] = {}
        self.replies: dict[tuple[int, str], str | None] = {}
        self.corrections: dict[int, str] = {}
        self.awaited: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.overdue: defaultdict[str, Counter[int]] = defaultdict(Counter)
        self.bought: Counter[str] = Counter()
        self.free_expert_labels: set[int] = set()
        self.counts: Counter[str] = Counter()
        self.digests: set[str] = set()
        self._labelled_since_plan: set[int] = set()
        for entry in entries:
            self.apply(entry)

    @property
    def expert(self) -> AnswerSource:
        return next(source for source in self.sources if source.trusted)

    @property
    def is_waiting(self) -> bool:
        return any(self.awaited.values())

    @property
    def spent(self) -> int:
        return sum(each.millionths * self.bought[each.name] for each in self.sources)

    @property
    def awaited_cost(self) -> int:
        return sum(each.millionths * self.awaited[each.name].total() for each in self.sources)

    @property
    def overdue_cost(self) -> int:
        return sum(each.millionths * self.overdue[each.name].total() for each in self.sources)

    @property
    def money_left(self) -> int | None:
        """What may still be ordered. Money is set aside for every answer that could yet come."""
        if self.budget is None:
            return None
        return max(0, self.budget - self.spent - self.awaited_cost - self.overdue_cost)

    def has_responded(self, source: AnswerSource, item: int) -> bool:
        """Whether a named source has answered this item, skipped it or failed on it."""
        pair = item, source.name
        return not source.is_crowd and (pair in self.answers or pair in self.replies)

    def apply(self, entry: JournalEntry) -> None:
        match entry:
            case ItemsEntry():
                self.items = pd.DataFrame(entry.columns, dtype="str")
            case SourcesEntry():
                self.sources = check_sources(entry.tables, "The journal")
            case BudgetEntry():
                self.budget = entry.limit
            case PlanEntry():
                self._start_batch(entry)
            case CloseEntry():
                for source in self.sources:
                    self._stop_waiting(source)
            case FileEntry():
                self.digests.add(entry.digest)
                self.counts.update(entry.left_out)
                for answer in entry.answers:
                    self._take_answer(answer)
                if entry.closes_crowd_order and self.sources.crowd:
                    self._stop_waiting(self.sources.crowd)
            case ReplyEntry():
                self._take_reply(entry)

    def _start_batch(self, entry: PlanEntry) -> None:
        self.checkpoint = entry.checkpoint
        self._labelled_since_plan.clear()
        if entry.orders:
            self.batches.append(entry.orders)
        for source in self.sources:
            ordered = self.awaited[source.name] = Counter(entry.orders.get(source.name, ()))
            if not source.is_crowd:  # one worker is paid once for an item, however often asked
                self.overdue[source.name] -= ordered

    def _stop_waiting(self, source: AnswerSource) -> None:
        missing = self.awaited.pop(source.name, Counter())
        if not source.is_judge:  # a judge answers only when it is asked
            self.overdue[source.name] += missing

    def _take_answer(self, answer: JobAnswer) -> None:
        pair = answer.item, answer.worker
        earlier = self.answers.get(pair)
        if answer.label is not None:
            self.classes.setdefault(answer.label)

        if earlier is None:
            is_charged = self._charge(answer.source, answer.item)
            if answer.source == self.expert.name and answer.label and not is_charged:
                self.free_expert_labels.add(answer.item)
            self.counts["received"] += 1
            self.counts["skipped"] += answer.label is None
        else:
            self.counts["corrected"] += 1

        # An audit is judged by the label that it was closed with, so the protocol keeps that one.
        has_label = earlier is not None and earlier.label is not None
        if answer.label and has_label and answer.item not in self._labelled_since_plan:
            self.corrections[answer.item] = answer.label
            return
        self.answers[pair] = answer
        if answer.source == self.expert.name:
            self._labelled_since_plan.add(answer.item)

    def _take_reply(self, entry: ReplyEntry) -> None:
        self.replies[entry.item, entry.source] = entry.text
        if entry.text is None:
            _take_one(self.awaited[entry.source], entry.item)
            self.counts["failed"] += 1
        else:
            self._charge(entry.source, entry.item)
            self.counts["received"] += 1

    def _charge(self, source: str | None, item: int) -> bool:
        """An answer costs money only if the job ordered it. Returns whether it did."""
        if source and _take_one(self.awaited[source], item):
            self.bought[source] += 1
        elif source and _take_one(self.overdue[source], item):
            self.bought[source] += 1
            self.counts["late"] += 1
        else:
            self.counts["not ordered"] += 1
            return False
        return True


def _take_one(wanted: Counter[int], item: int) -> bool:
    """Cross off one answer to the item. Returns whether there was one to cross off."""
    if item not in wanted:
        return False
    wanted[item] -= 1
    if not wanted[item]:
        del wanted[item]
    return True
