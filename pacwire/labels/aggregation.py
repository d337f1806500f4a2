"""From many workers' labels to one for each task, with a verdict on each worker."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.crowd.label_file import LabelSources, listed_sources
from pacwire.files.crowd.request import Layout, Request
from pacwire.files.table import TableSource
from pacwire.labels.agreement import agreement
from pacwire.labels.described import read_described
from pacwire.labels.found import Aggregation, renamed
from pacwire.labels.judging import Judgement, PriorFrom, judge
from pacwire.labels.label_set import Recording, read_recording
from pacwire.labels.next_batch import plan
from pacwire.labels.own_types import own_values
from pacwire.labels.questions import Questions, questions_of
from pacwire.labels.workers import confusions_table, copier_notes, workers_table
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices

METHODS = ("pooled", "majority", "dawid-skene", "ebcc")
_ALSO_KNOWN_AS = {"majority-vote": "majority", "mv": "majority", "ds": "dawid-skene"}
MOST_BOUGHT = 10**9


def aggregate(
    labels: LabelSources,
    *,
    truth: "TableSource | None" = None,
    gold: "TableSource | None" = None,
    method: str = "pooled",
    features: "TableSource | None" = None,
    texts: "TableSource | None" = None,
    buy: int | None = None,
    own_types: bool = False,
    task: str | None = None,
    worker: str | None = None,
    label: str | None = None,
    layout: Layout | None = None,
    drop: str | Sequence[str] = (),
    skip: str | Sequence[str] = (),
    latest: str | None = None,
    choices: str | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Aggregation:
    """Decide each task's label from a file or DataFrame of workers' labels, or a list of them.

    `method` is `pooled`, `majority`, `dawid-skene` or `ebcc`. `gold` labels inform it, and `truth`
    only scores it. `features` or `texts` give each task a prior. `buy` plans a batch of that many
    answers. With `own_types`, ids and classes keep the input's types, and are not text. The rest
    say how to read the labels, as the command's options do. Whatever the method, workers are
    judged by the pooled model.

    >>> found = pacwire.aggregate("tour/labels.csv", truth="tour/truth.csv", buy=100)
    >>> len(found.tasks), found.accuracy > 0.9, int(found.batch["buy"].sum())
    (300, True, 100)
    """
    if (method := _ALSO_KNOWN_AS.get(method.lower(), method.lower())) not in METHODS:
        raise InputError(f"Unknown method {method!r}. {suggest(method, METHODS)}")
    if buy is not None and not (isinstance(buy, int | np.integer) and 1 <= buy <= MOST_BOUGHT):
        raise InputError(f"--buy is a whole number of answers, from 1 to {MOST_BOUGHT:,}.")
    request = Request(
        task,
        worker,
        label,
        layout,
        _words(drop),
        _words(skip),
        latest,
        choices,
        encoding,
        separator,
    )
    recording = read_recording(labels, request, truth, gold)
    asked = questions_of(recording.file)
    prior_from, notes = _prior(asked, request, method, features, texts)
    known, sampled = _gold(asked, recording)
    judged = judge(asked.answers, known, sampled, method, prior_from)
    notes = [*recording.notes, *notes, *copier_notes(asked, judged), *judged.notes]
    found = _findings(recording, asked, judged, buy, notes)
    if not own_types:
        return found
    file = recording.file
    names = {"task": file.tasks, "worker": file.workers, "label": asked.names}
    sources = listed_sources(labels)
    return renamed(found, {r: own_values(sources, file.origins[r], names[r]) for r in names})


def _words(given: Any) -> list[str]:
    return [str(given)] if np.isscalar(given) else list(map(str, given or ()))


def _prior(
    asked: Questions,
    request: Request,
    method: str,
    features: "TableSource | None",
    texts: "TableSource | None",
) -> tuple[PriorFrom | None, list[str]]:
    if not (sources := [source for source in (features, texts) if source is not None]):
        return None, []
    if len(sources) > 1 or method != "pooled" or asked.each > 1:
        raise InputError(
            "Give --features or --texts, not both. They go with the pooled method, and with "
            "answers of one choice."
        )
    described = read_described(asked.file, sources, request, texts=texts is not None)
    return partial(described.prior, classes=asked.answers.classes), described.notes


def _gold(asked: Questions, recording: Recording) -> tuple[Indices, np.ndarray]:
    """A platform's own gold is picked to be clear, so only the user's can be a fair sample."""
    known = asked.numbered(recording.file.gold)
    if recording.gold_labels is None:
        return known, np.zeros(len(known), bool)
    given = asked.numbered(recording.gold_labels)
    sampled = (given != NO_LABEL) & (given < asked.answers.classes)
    return np.where(sampled, given, known), sampled


def _findings(
    recording: Recording, asked: Questions, judged: Judgement, buy: int | None, notes: list[str]
) -> Aggregation:
    file = recording.file
    chances = judged.chances()
    confidence = judged.confidence().reshape(-1, asked.each).prod(axis=1)
    tasks = pd.DataFrame({"task": file.tasks, "label": asked.named(judged.labels)})
    tasks["confidence"] = np.where(tasks["label"] == "", np.nan, confidence.round(6))
    tasks["answers"] = file.answers.each
    planned = plan(judged, chances, asked.each, buy or 0)
    ranked = tasks.assign(bits=planned.bits.round(6), buy=planned.more)
    ranked = ranked.iloc[np.argsort(planned.priority, kind="stable")].reset_index(drop=True)
    right = _right(asked, judged, recording)
    return Aggregation(
        method=judged.method,
        classes=asked.names,
        tasks=tasks,
        workers=workers_table(asked, judged, chances),
        next_tasks=ranked.drop(columns="buy"),
        accuracy=float(right.mean()) if right.count() else None,
        scored=int(right.count()),
        skipped=file.skipped,
        notes=notes,
        read=file.read,
        probabilities=pd.DataFrame(
            asked.by_task(chances).round(6), file.tasks.rename("task"), asked.names
        ),
        confusions=confusions_table(asked, chances),
        agreement=agreement(asked.answers),
        expected=planned.now,
        caveat=_caveat(judged),
        batch=ranked.loc[ranked["buy"] > 0, ["task", "buy"]].reset_index(drop=True)
        if buy
        else None,
        expected_after=planned.after if buy else None,
        check=_check(asked, judged, tasks),
        calibration=_calibration(tasks["confidence"], right, judged.gold[:: asked.each]),
    )


def _right(asked: Questions, judged: Judgement, recording: Recording) -> pd.Series:
    """For each task, 1 if its label is the true one, 0 if not, and NaN if there is none."""
    given = pd.Series(dtype="str") if recording.true_labels is None else recording.true_labels
    truth = asked.numbered(given).reshape(-1, asked.each)
    matches = (judged.labels.reshape(truth.shape) == truth).all(axis=1)
    return pd.Series(matches, dtype=float).where(truth[:, 0] != NO_LABEL)


def _calibration(confidence: pd.Series, right: pd.Series, gold: Indices) -> pd.DataFrame | None:
    scored = pd.DataFrame({"confidence": confidence, "accuracy": right})[gold == NO_LABEL].dropna()
    if scored.empty:
        return None
    bins = scored.groupby((scored["confidence"] * 10).astype(int))
    return bins.mean().round(4).assign(tasks=bins.size()).reset_index(drop=True)


def _check(asked: Questions, judged: Judgement, tasks: pd.DataFrame) -> pd.DataFrame | None:
    if judged.other_labels is None:
        return None
    other = "pooled" if judged.method == "ebcc" else "ebcc"
    opinions = {judged.method: tasks["label"], other: asked.named(judged.other_labels)}
    both = tasks[["task"]].assign(pooled=opinions["pooled"], ebcc=opinions["ebcc"])
    return both[both["pooled"] != both["ebcc"]].sample(frac=1, random_state=0, ignore_index=True)


def _caveat(judged: Judgement) -> str:
    if judged.sharpened_by:
        return (
            f"Confidence was tuned on {judged.sharpened_by:,} gold label(s). That holds only if "
            "their tasks were drawn at random."
        )
    if judged.tempered.answers.each.max() <= 1:
        return "With one answer a task, confidence is an assumption. Give --gold to measure it."
    return (
        "Confidence cannot see a mistake that all workers share. To measure that, label 50 random "
        "tasks yourself and give them as --gold."
    )
