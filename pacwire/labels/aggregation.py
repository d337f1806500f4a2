"""From many workers' labels to one for each task, with a verdict on each worker."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.export import as_csv, records
from pacwire.files.label_layouts import Columns, Layout
from pacwire.files.table import TableSource
from pacwire.files.writing import require_new_folder, write_new
from pacwire.labels.label_set import Recording, read_recording
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.dawid_skene import FLOOR, Fit, dawid_skene, information, shares
from pacwire.learning.worker_accuracy import worker_accuracy
from pacwire.results.result import FORMAT

METHODS = ("pooled", "majority", "dawid-skene")
_ALSO_KNOWN_AS = {"majority-vote": "majority", "mv": "majority", "ds": "dawid-skene"}
FILES = {"tasks": "tasks.csv", "workers": "workers.csv", "next_tasks": "next.csv"}
SURE = 0.99


@dataclass(frozen=True, kw_only=True, eq=False)
class Aggregation:
    """What `aggregate` found. docs/crowd-labels.md describes each table's columns.

    `next_tasks` are the unsure tasks, the one most worth another label first. `accuracy` is the
    share of the truth matched, and `skipped` counts the answers left out, by reason.
    """

    method: str
    classes: list[str]
    tasks: pd.DataFrame
    workers: pd.DataFrame
    next_tasks: pd.DataFrame
    accuracy: float | None
    scored: int
    skipped: dict[str, int]
    notes: list[str]

    def write(self, folder: str | os.PathLike[str]) -> None:
        """Write tasks.csv, workers.csv and next.csv in a folder that has none of them."""
        require_new_folder(folder, FILES.values())
        write_new({Path(folder, name): as_csv(getattr(self, key)) for key, name in FILES.items()})

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        tables = {name: records(getattr(self, name)) for name in FILES}
        return {"format": FORMAT, **vars(self), **tables}


def aggregate(
    labels: TableSource,
    *,
    truth: "TableSource | None" = None,
    gold: "TableSource | None" = None,
    method: str = "pooled",
    task: str | None = None,
    worker: str | None = None,
    label: str | None = None,
    layout: Layout | None = None,
) -> Aggregation:
    """Decide each task's label from a file or DataFrame of workers' labels.

    `method` is `pooled`, `majority` or `dawid-skene`. `gold` labels inform it, and `truth` only
    scores it. `task`, `worker` and `label` name columns. Whatever the method, workers and next
    tasks are judged by the pooled model.

    >>> found = pacwire.aggregate("tour/labels.csv", truth="tour/truth.csv")
    >>> len(found.tasks), found.accuracy > 0.9
    (300, True)
    """
    if (method := _ALSO_KNOWN_AS.get(method.lower(), method.lower())) not in METHODS:
        raise InputError(f"Unknown method {method!r}. {suggest(method, METHODS)}")
    recording = read_recording(labels, Columns(task, worker, label, layout), truth, gold)
    answers = recording.file.answers
    known = recording.gold
    fit = dawid_skene(answers, pooled=True, gold=known)
    beliefs = shares(answers.votes + FLOOR) if method == "majority" else fit.beliefs
    if method == "dawid-skene":
        beliefs = dawid_skene(answers, pooled=False, gold=known).beliefs

    decided = answers.decide(beliefs, known)
    confidence = np.where(known == NO_LABEL, beliefs.max(axis=1), 1).round(6)
    tasks = recording.named(decided).reset_index()
    tasks["confidence"] = np.where(decided == NO_LABEL, np.nan, confidence)
    tasks["answers"] = answers.votes.sum(axis=1)
    worth = information(fit.beliefs, fit.recall.mean(axis=0, keepdims=True)) / np.log(2)
    unsure = tasks.assign(bits=worth.round(6))[(fit.beliefs.max(axis=1) < SURE)]
    return Aggregation(
        method=method,
        classes=recording.file.classes,
        tasks=tasks,
        workers=_workers(recording, fit),
        next_tasks=unsure.sort_values("bits", ascending=False, kind="stable", ignore_index=True),
        accuracy=recording.accuracy(decided),
        scored=int((recording.truth != NO_LABEL).sum()),
        skipped=recording.file.skipped,
        notes=recording.notes,
    )


def _workers(recording: Recording, fit: Fit) -> pd.DataFrame:
    answers = recording.file.answers
    counts = np.bincount(answers.worker, minlength=answers.workers)
    estimates = worker_accuracy(answers, fit.right_by_others(answers)).round(3)
    accuracy, low, high = np.where(counts, estimates, np.nan)
    typical = np.nanmedian(accuracy) if counts.any() else np.nan
    standing = np.select([low > typical, high < typical], ["above", "below"], "")
    columns = {"accuracy": accuracy, "low": low, "high": high, "standing": standing}
    workers = pd.DataFrame({"worker": recording.file.workers, "answers": counts, **columns})
    return workers.sort_values("accuracy", ascending=False, kind="stable", ignore_index=True)
