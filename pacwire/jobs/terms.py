"""The terms of a job: what its first call fixes, and what a later call may change."""

import math
import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

import pandas as pd

from pacwire.errors import InputError, some_of
from pacwire.files.crowd.classes import merge_classes
from pacwire.files.sources_file import (
    DEFAULT_SOURCES,
    MILLIONTHS,
    AnswerSource,
    AnswerSources,
    SourcesLike,
    read_sources,
)
from pacwire.files.table import TableSource, name_of
from pacwire.jobs.answer_files import AnswerFiles
from pacwire.jobs.folder import JobFolder, JobSettings
from pacwire.jobs.items import read_items
from pacwire.jobs.journal import BudgetEntry, ItemsEntry, JournalEntry, SourcesEntry
from pacwire.jobs.judges import require_usable
from pacwire.jobs.replies import check_prompt
from pacwire.jobs.state import JobState
from pacwire.protocol.crowds.prices import format_money

DEFAULT_EPSILON = 0.05
DEFAULT_DELTA = 0.05


@dataclass(frozen=True)
class JobTerms:
    """The terms that one call gives. None stands for a term that it leaves out."""

    items: "TableSource | None"
    drop: Sequence[str]
    sources: SourcesLike | None
    epsilon: float | None
    delta: float | None
    seed: int | None
    classes: tuple[str, ...] | None
    budget: float | None

    def __post_init__(self) -> None:
        for name, share in ("epsilon", self.epsilon), ("delta", self.delta):
            if share is not None and not 0 < share < 1:
                raise InputError(f"--{name} must be above 0 and below 1, such as 0.05 for 5%.")
        if self.budget is not None and not self.budget >= 0:
            raise InputError("--budget must be 0 or more.")
        if self.drop and self.items is None:
            raise InputError("--drop names a column of --items, which was not given.")
        if self.classes is not None:
            distinct = merge_classes(dict.fromkeys(filter(None, self.classes), 1)).names
            if len(distinct) < max(2, len(self.classes)):
                raise InputError("--classes needs two or more different classes, as in yes,no.")

    @property
    def limit(self) -> int | None:
        """The budget in whole millionths, rounded down."""
        if self.budget is None or math.isinf(self.budget):
            return None
        return int(Decimal(str(self.budget)) * MILLIONTHS)


def draft_job(
    terms: JobTerms, answers: AnswerFiles, notes: list[str]
) -> tuple[JobSettings, list[JournalEntry]]:
    """A new job's settings and its journal's first entries. Nothing is written."""
    settings = JobSettings(
        epsilon=terms.epsilon or DEFAULT_EPSILON,
        delta=terms.delta or DEFAULT_DELTA,
        seed=secrets.randbits(63) if terms.seed is None else terms.seed,
        classes=terms.classes or (),
    )
    sources = DEFAULT_SOURCES if terms.sources is None else read_sources(terms.sources)
    if sources.trusted is None:
        raise InputError("One source needs trusted = true: the certificate is about its labels.")
    if sources.trusted.is_judge and not settings.classes:
        raise InputError("When the trusted source is a judge, list the labels with --classes.")

    if terms.items is not None:
        items = read_items(terms.items, answers.options, terms.drop, notes)
    else:
        items = _items_of_answers(answers, sources)
    for judge in (source for source in sources if source.is_judge):
        check_prompt(judge, list(items))
        require_usable(judge)

    entries: list[JournalEntry] = [
        ItemsEntry(columns=items.to_dict("list")),
        SourcesEntry(tables=sources.to_tables()),
        BudgetEntry(limit=terms.limit),
    ]
    state = JobState(settings.classes, entries)
    return settings, entries + answers.take_all(state, bool(settings.classes), state.apply, notes)


def require_same_terms(folder: JobFolder, terms: JobTerms, answers: AnswerFiles) -> None:
    """A later call may repeat the fixed terms, but may not change them."""
    advice = "Leave it out, or start a new job in another folder."
    for name in "epsilon", "delta", "seed", "classes":
        given, fixed = getattr(terms, name), getattr(folder.settings, name)
        if given is not None and given != fixed:
            value = f" at {fixed}" if name in ("epsilon", "delta") else ""
            raise InputError(f"The first call fixed --{name}{value} for {folder.path}. {advice}")
    if terms.items is not None:
        items = read_items(terms.items, answers.options, terms.drop, [])
        if items.to_dict("list") != folder.state.items.to_dict("list"):
            raise InputError(
                f"The first call fixed the items of {folder.path}, and {name_of(terms.items)} has "
                "others. Leave out --items, or start a new job in another folder."
            )


def update_sources(folder: JobFolder, given: SourcesLike) -> None:
    """How a judge is reached may change. Its model and prompt may, until it has replied."""
    state = folder.state
    sources = read_sources(given)

    def fixed_part(source: AnswerSource) -> tuple[object, ...]:
        question = (source.model, source.prompt) if state.bought[source.name] else ()
        return source.name, source.millionths, source.trusted, source.is_judge, question

    if list(map(fixed_part, sources)) != list(map(fixed_part, state.sources)):
        raise InputError(
            f"The first call fixed the sources of {folder.path} "
            f"({some_of(each.name for each in state.sources)}), with their prices, models and "
            "prompts. Only the way in which a judge is reached can change."
        )
    for judge in (source for source in sources if source.is_judge):
        check_prompt(judge, list(state.items))
    if sources != state.sources:
        folder.record(SourcesEntry(tables=sources.to_tables()))


def update_budget(folder: JobFolder, limit: int | None) -> None:
    state = folder.state
    if limit == state.budget:
        return
    committed = state.spent + state.awaited_cost + state.overdue_cost
    if limit is not None and limit < committed and state.is_waiting:
        raise InputError(
            f"The orders already placed come to {format_money(committed / MILLIONTHS)}, which is "
            f"over --budget. To stop now, also give --close-batch {len(state.batches)}."
        )
    folder.record(BudgetEntry(limit=limit))


def _items_of_answers(answers: AnswerFiles, sources: AnswerSources) -> pd.DataFrame:
    """Every task that the files name, whether or not it has a usable answer."""
    if not answers.files:
        raise InputError("A new job needs --items, or --answers whose tasks are its items.")
    tasks = pd.concat([answers.read(file, (), sources).table["task"] for file in answers.files])
    if not (ids := sorted(set(tasks) - {""}, key=lambda task: (len(task), task))):
        raise InputError(f"{name_of(answers.files[0])} names no task.")
    return pd.DataFrame({"task": ids})
