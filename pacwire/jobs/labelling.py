"""`pacwire.label`: one call of a labelling job."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from pacwire.errors import InputError, count_of
from pacwire.files.crowd.label_file import LabelSources, list_sources
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.sources_file import SourcesLike
from pacwire.files.table import TableSource
from pacwire.files.uris import is_uri
from pacwire.jobs.answer_files import AnswerFiles
from pacwire.jobs.folder import JobFolder, create_job, is_job, lock, require_unused
from pacwire.jobs.journal import CloseEntry
from pacwire.jobs.judges import ask_judge
from pacwire.jobs.orders import write_orders
from pacwire.jobs.outcome import describe_job, finish_job
from pacwire.jobs.planning import JobPlanner
from pacwire.jobs.status import JobStatus
from pacwire.jobs.terms import (
    JobTerms,
    draft_job,
    require_same_terms,
    update_budget,
    update_sources,
)

JudgeProgress = Callable[[str, int, int], None]
_NOTED_COUNTS = {
    "late": "came after their batch was closed. They are used and charged",
    "not ordered": "had not been ordered. They are used, and not charged to the job",
    "corrected": "replaced an earlier answer",
}


def label(
    job: str | os.PathLike[str],
    *,
    items: "TableSource | None" = None,
    answers: LabelSources = (),
    sources: SourcesLike | None = None,
    epsilon: float | None = None,
    delta: float | None = None,
    budget: float | None = None,
    seed: int | None = None,
    classes: Sequence[str] | None = None,
    drop: Sequence[str] = (),
    source: str | None = None,
    close_batch: int | None = None,
    progress: JudgeProgress | None = None,
    **reading: Any,
) -> JobStatus:
    """Start or continue a labelling job: take the new answers, and place the next orders.

    The job ends with a label for every item and a certificate: with probability 1 − δ, at most a
    share ε of the labels differ from the expert's. The first call fixes the items, sources,
    classes, ε, δ and seed. It is always safe to repeat a call.

    Args:
        job: The job's folder. The first call creates it.
        items: A file or DataFrame with a `task` column. Its other columns are shown to annotators,
            and a model learns from them. By default, the items are the tasks of the first answers.
        answers: Filled-in orders, or any other files or DataFrames that `aggregate` reads.
        sources: A TOML file of sources, or a list of dictionaries with the same keys. By default
            there is one, `expert`, at a price of 1.
        epsilon: The share of the labels that may differ from the expert's. The default is 0.05.
        delta: The probability that more of them do. The default is 0.05.
        budget: The most that the whole job may cost. It holds until a call gives another.
        seed: Decides which items are audited. By default it is drawn at random.
        classes: The possible labels. Any other label is then left out and counted. By default,
            the classes are the labels that people give.
        drop: Columns of `items` that neither annotators nor the model should see.
        source: The source that gave all of `answers`, if the files name their workers otherwise.
        close_batch: The number of a batch to stop waiting for.
        progress: Called with a judge's name, the replies so far and the number wanted.
        **reading: How to read `answers`: `task`, `worker`, `label`, `layout`, `skip`, `latest`,
            `choices`, `encoding` and `separator`, as for `aggregate`.

    Returns:
        The job's status, with its open orders or its labels and certificate.

    Raises:
        InputError: A file or a setting is wrong.
        PacwireError: A judge is not answering, or another call is using the folder.

    Example:
        >>> job = pacwire.label("reviews", items="tour/reviews.csv", epsilon=0.05)
        >>> job.status, job.orders[0].file.as_posix()
        ('waiting', 'reviews/orders/1-expert.csv')
    """
    if is_uri(os.fspath(job)):
        raise InputError("A job's folder must be on a disk, where it can be locked.")
    path = Path(job)
    if isinstance(reading.get("skip"), str):
        reading["skip"] = [reading["skip"]]
    files = AnswerFiles(list_sources(answers), LabelOptions(**reading), source)
    dropped = [drop] if isinstance(drop, str) else drop
    terms = JobTerms(items, dropped, sources, epsilon, delta, seed, _as_classes(classes), budget)
    notes: list[str] = []

    draft = None
    if not is_job(path):
        require_unused(path)
        draft = draft_job(terms, files, notes)
    with lock(path):
        if draft and not is_job(path):
            create_job(path, *draft)
            folder = JobFolder(path)
        else:
            notes.clear()
            folder = JobFolder(path)
            _update(folder, terms, files, close_batch, notes)
        return _advance(folder, progress, notes)


def _as_classes(classes: Sequence[str] | None) -> tuple[str, ...] | None:
    if classes is None:
        return None
    listed = classes.split(",") if isinstance(classes, str) else classes
    return tuple(str(each).strip() for each in listed)


def _update(
    folder: JobFolder,
    terms: JobTerms,
    files: AnswerFiles,
    close_batch: int | None,
    notes: list[str],
) -> None:
    """Record what a later call brings."""
    state = folder.state
    require_same_terms(folder, terms, files)
    if close_batch is not None and not 1 <= close_batch <= len(state.batches):
        raise InputError(f"There is no batch {close_batch}. The latest is {len(state.batches)}.")
    if terms.sources is not None:
        update_sources(folder, terms.sources)

    before = state.counts.copy()
    files.take_all(state, bool(folder.settings.classes), folder.record, notes)
    for reason, words in _NOTED_COUNTS.items():
        if count := state.counts[reason] - before[reason]:
            notes.append(f"{count:,} of the answers {words}.")

    # The batch is named, so that repeating a call cannot also close the next one.
    if close_batch == len(state.batches) and state.is_waiting:
        missing = sum(each.total() for each in state.awaited.values())
        folder.record(CloseEntry())
        notes.append(f"Closed batch {close_batch} without {count_of(missing, 'answer')}.")
    if terms.budget is not None:
        update_budget(folder, terms.limit)


def _advance(folder: JobFolder, progress: JudgeProgress | None, notes: list[str]) -> JobStatus:
    """Go through the batches until one has to wait for people, or the job ends."""
    state = folder.state
    planner = JobPlanner(folder, notes)
    while True:
        orders = write_orders(folder.path, state, notes)
        for judge in (each for each in state.sources if each.is_judge and state.awaited[each.name]):
            ask_judge(folder, judge, progress and partial(progress, judge.name), notes)
        if state.is_waiting:
            return describe_job(folder, planner, orders, notes)
        if planner.is_done or not planner.plan():
            return finish_job(folder, planner, notes)
