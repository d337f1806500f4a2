"""Runs the `certified` protocol on a job's answers, and stores each step before it is acted on."""

from collections.abc import Iterator
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from pacwire.center.labelling.certification import (
    CertifiedLabels,
    Collected,
    LabellingJob,
    Progress,
)
from pacwire.center.labelling.certified import conclude, next_batch
from pacwire.files.features import Feature
from pacwire.files.sources_file import CROWD
from pacwire.jobs.features import encode_items, find_features
from pacwire.jobs.folder import JobFolder
from pacwire.jobs.journal import JobAnswer, PlanEntry
from pacwire.jobs.replies import parse_reply
from pacwire.jobs.state import JobState
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.protocol.crowds.prices import CROWD_ANSWERS_PER_ITEM, Annotator


class JobPlanner:
    """Converts a job's answers to the protocol's inputs, and records the orders that it plans."""

    def __init__(self, folder: JobFolder, notes: list[str]) -> None:
        self._folder = folder
        self._state = folder.state
        self._notes = notes

    @property
    def progress(self) -> Progress | None:
        checkpoint = self._state.checkpoint
        return Progress.model_validate_json(checkpoint) if checkpoint else None

    @property
    def is_done(self) -> bool:
        progress = self.progress
        return progress is not None and progress.status == "done"

    @cached_property
    def features(self) -> list[Feature]:
        return find_features(self._state.items, self._notes)

    def plan(self) -> bool:
        """Close the current batch and plan the next. Returns whether the job can go on."""
        state = self._state
        before = self.progress
        after = next_batch(self._job, self._collect(), before, money_left=state.money_left)

        orders: dict[str, list[int]] = {}
        for order in after.orders:
            source = state.sources[order.annotator]
            # The protocol would ask again for an item that the expert has skipped.
            if new := [t for t in order.tasks.tolist() if not state.has_responded(source, t)]:
                orders.setdefault(source.name, []).extend(new)
        checkpoint = after.model_dump_json()
        if orders or checkpoint != state.checkpoint:
            self._folder.record(PlanEntry(orders=orders, checkpoint=checkpoint))

        is_stuck = not orders and before is not None and after.batch == before.batch
        return after.status == "waiting" and not is_stuck

    def conclude(self) -> CertifiedLabels:
        progress = self.progress
        assert progress is not None
        return conclude(self._job, self._collect(), progress)

    @cached_property
    def _job(self) -> LabellingJob:
        state, settings = self._state, self._folder.settings
        annotators = [
            Annotator(s.name, s.millionths, s.trusted, CROWD_ANSWERS_PER_ITEM if s.is_crowd else 1)
            for s in state.sources
        ]
        if state.sources.crowd is None:
            annotators.append(Annotator(CROWD, price=0, answers_per_item=0))
        return LabellingJob(
            items=len(state.items),
            epsilon=settings.epsilon,
            delta=settings.delta,
            annotators=tuple(annotators),
            seed=settings.seed,
            features=encode_items(state.items, self.features),
        )

    def _collect(self) -> Collected:
        """The answers as numbers, in an order that does not depend on when each one came."""
        state = self._state
        table = tabulate_answers(state).sort_values(["item", "worker"])
        table["label"] = pd.Index(list(state.classes), dtype="str").get_indexer(table["label"])
        by_expert = table["source"] == state.expert.name
        expert = np.full(len(state.items), NO_LABEL)
        expert[table["item"][by_expert]] = table["label"][by_expert]

        cheap = table[~by_expert]
        worker, workers = pd.factorize(cheap["worker"], sort=True)
        number_of = {source.name: number for number, source in enumerate(state.sources)}
        annotator_of_worker = np.zeros(len(workers), np.int64)
        annotator_of_worker[worker] = cheap["source"].map(number_of).fillna(len(state.sources))
        item, label = cheap["item"].to_numpy(np.int64), cheap["label"].to_numpy(np.int64)
        answers = Answers(item, worker, label, len(expert), len(workers), len(state.classes))
        confidence = cheap["confidence"].to_numpy(float)
        is_stated = not np.isnan(confidence).all()
        return Collected(answers, annotator_of_worker, expert, confidence if is_stated else None)


def tabulate_answers(state: JobState) -> pd.DataFrame:
    """Every answer that names a class, from people and from judges."""
    answers = [each for each in state.answers.values() if each.label is not None]
    table = pd.DataFrame([*answers, *usable_replies(state)], columns=JobAnswer._fields)
    return table.astype({"item": np.int64, "confidence": float})


def usable_replies(state: JobState) -> Iterator[JobAnswer]:
    """The judges' replies that name a class. Each call parses them again, as classes get added."""
    parse = cache(partial(parse_reply, classes=list(state.classes)))
    for (item, judge), text in state.replies.items():
        label, confidence = parse(text or "")
        if label is not None:
            yield JobAnswer(item, judge, judge, label, confidence)
