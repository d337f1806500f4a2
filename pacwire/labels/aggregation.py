"""From many workers' labels to one for each task, with a verdict on each worker."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, suggest
from pacwire.files.crowd.label_file import LabelSources, list_sources
from pacwire.files.crowd.options import LabelOptions, Layout
from pacwire.files.sources_file import SourcesLike, read_sources
from pacwire.files.table import TableSource
from pacwire.labels.inference import LabelPosterior, infer_labels
from pacwire.labels.label_set import LabelSet, read_label_set
from pacwire.labels.last_batch import LastBatch, check_last_batch
from pacwire.labels.next_batch import plan_batch
from pacwire.labels.own_types import find_own_values
from pacwire.labels.prices import price_workers, tabulate_orders, tabulate_spending
from pacwire.labels.questions import Questions, split_into_questions
from pacwire.labels.result import Aggregation, restore_types
from pacwire.labels.sellers import rate_sellers
from pacwire.labels.task_features import TaskFeatures, read_task_features
from pacwire.labels.trusted import mark_trusted
from pacwire.labels.wording import explain_confidence, explain_missing_estimate
from pacwire.labels.workers import judge_workers, tabulate_confusions
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol.crowds.prices import PriceList

METHODS = ("pooled", "majority", "dawid-skene", "ebcc")
_OTHER_NAMES = {"majority-vote": "majority", "mv": "majority", "ds": "dawid-skene"}
MOST_BOUGHT = 10**9
CALIBRATION_BINS = 10


class _Buying(NamedTuple):
    """How many answers to `buy`, at what `prices`, and how the `last_batch` did."""

    buy: int | None
    prices: PriceList | None
    last_batch: LastBatch | None


def aggregate(
    labels: LabelSources,
    *,
    truth: "TableSource | None" = None,
    gold: "TableSource | None" = None,
    trusted: str | Sequence[str] = (),
    sources: SourcesLike | None = None,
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
    """Decide each task's label from several workers' answers, and rate the workers.

    Whatever the method, the workers are rated by the pooled model.

    Args:
        labels: A file or DataFrame of workers' answers, or a list of them.
        truth: True labels by task. They only score the result.
        gold: Known labels by task, best drawn at random. The method uses them.
        trusted: The name of a worker whose answers are never overruled, or a list of names.
        sources: A sources file, or its tables as dictionaries, with prices and a trusted worker.
        method: `pooled`, `majority`, `dawid-skene` or `ebcc`.
        features: A row of features for each task. A classifier trained on them adds its opinion.
        texts: A text for each task, used in the same way. Give this or `features`.
        buy: Plan a batch of this many more answers. Items of `features` or `texts` that have no
            answer yet come first. With `sources`, the batch says whom to ask. With several
            files of `labels`, the last is taken as the last batch, and its gain is checked.
        own_types: Give ids and classes in the input's own types, and not as text.
        task: The column of tasks, if it is not detected.
        worker: The column of workers, if it is not detected.
        label: The column of answers, if it is not detected.
        layout: How the file is arranged, if that is not detected.
        drop: Columns to ignore.
        skip: Answers that mean no answer, such as "unsure".
        latest: Where a worker answered a task twice, keep the later answer by this column. Give
            "row" to go by the order of the rows.
        choices: The text between several choices in one answer, such as ";".
        encoding: The encoding of a text file, if it is not detected.
        separator: The separator of a text file, if it is not detected.

    Returns:
        An `Aggregation`, with a table of tasks, a table of workers and the expected accuracy.

    Example:
        >>> result = pacwire.aggregate("tour/labels.csv", truth="tour/truth.csv", buy=100)
        >>> len(result.tasks), result.accuracy > 0.9, int(result.batch["buy"].sum())
        (300, True, 100)
    """
    if (method := _OTHER_NAMES.get(method.lower(), method.lower())) not in METHODS:
        raise InputError(f"Unknown method {method!r}. {suggest(method, METHODS)}")
    if buy is not None and not (isinstance(buy, int | np.integer) and 1 <= buy <= MOST_BOUGHT):
        raise InputError(f"--buy must be a whole number of answers, from 1 to {MOST_BOUGHT:,}.")
    request = LabelOptions(
        task=task,
        worker=worker,
        label=label,
        layout=layout,
        drop=_as_list(drop),
        skip=_as_list(skip),
        latest=latest,
        choices=choices,
        encoding=encoding,
        separator=separator,
    )
    listed_sources = None if sources is None else read_sources(sources)
    label_set = read_label_set(labels, request, truth, gold)
    file = label_set.file
    is_trusted = mark_trusted(file, _as_list(trusted))
    prices = None
    if listed_sources:
        prices, price_notes = price_workers(file, listed_sources)
        label_set.notes.extend(price_notes)
        is_trusted = is_trusted | prices.is_trusted_worker
    questions = split_into_questions(file)
    item_sources = [source for source in (features, texts) if source is not None]
    items = _read_items(questions, request, method, item_sources, are_texts=texts is not None)
    known, is_random_gold = _combine_gold(questions, label_set)
    stated = file.stated if questions.per_task == 1 else None

    def infer_from(rows: Mask | slice) -> LabelPosterior:
        return infer_labels(
            questions.answers[rows],
            known,
            is_random_gold=is_random_gold,
            trusted=is_trusted,
            method=method,
            prior_from=partial(items.predict_prior, classes=len(file.classes)) if items else None,
            stated=None if stated is None else stated[rows],
        )

    inferred = infer_from(slice(None))
    last_batch = None
    if buy and questions.per_task == 1 and not file.in_last_file.all():
        before, last = infer_from(~file.in_last_file), file.answers[file.in_last_file]
        last_batch = check_last_batch(before, inferred, last, label_set.truth)
    result = _build_result(label_set, questions, inferred, items, _Buying(buy, prices, last_batch))
    if not own_types:
        return result

    tables = list_sources(labels)
    names = {"task": file.tasks, "worker": file.workers, "label": questions.names}
    values = {role: find_own_values(tables, file.origins[role], names[role]) for role in names}
    if items and len(items.unanswered):
        new_ids = find_own_values(item_sources, items.id_column, [*file.tasks, *items.unanswered])
        values["task"] = new_ids | values["task"]
    return restore_types(result, values)


def _as_list(given: Any) -> list[str]:
    if given is None:
        return []
    return [str(given)] if np.isscalar(given) else list(map(str, given))


def _read_items(
    questions: Questions,
    request: LabelOptions,
    method: str,
    sources: list[TableSource],
    *,
    are_texts: bool,
) -> TaskFeatures | None:
    if not sources:
        return None
    if len(sources) > 1:
        raise InputError("Give --features or --texts, not both.")
    if method != "pooled" or questions.per_task > 1:
        raise InputError(
            "--features and --texts work only with the pooled method, and with answers that hold "
            "one choice."
        )
    return read_task_features(questions.file, sources, request, are_texts=are_texts)


def _combine_gold(questions: Questions, label_set: LabelSet) -> tuple[Indices, Mask]:
    """The known labels, and which are the user's own.

    A platform's test questions are picked to be easy, so only the user's can be a fair sample.
    """
    from_platform = questions.encode(label_set.file.gold)
    if label_set.gold_labels is None:
        return from_platform, np.zeros(len(from_platform), bool)
    from_user = questions.encode(label_set.gold_labels)
    is_users = (from_user != NO_LABEL) & (from_user < questions.answers.classes)
    return np.where(is_users, from_user, from_platform), is_users


def _build_result(
    label_set: LabelSet,
    questions: Questions,
    inferred: LabelPosterior,
    items: TaskFeatures | None,
    buying: _Buying,
) -> Aggregation:
    file = label_set.file
    buy, prices, last_batch = buying
    probabilities = inferred.probabilities()
    confidence = inferred.confidence().reshape(-1, questions.per_task).prod(axis=1)
    tasks = pd.DataFrame({"task": file.tasks, "label": questions.decode(inferred.labels)})
    tasks["confidence"] = np.where(tasks["label"] == "", np.nan, confidence.round(6))
    tasks["answers"] = file.answers.each
    is_right = _score_tasks(questions, inferred, label_set)
    is_gold = inferred.gold[:: questions.per_task] != NO_LABEL
    workers, worker_notes = judge_workers(questions, inferred, probabilities)

    ranked = tasks
    notes = [*label_set.notes, *(items.notes if items else ())]
    if items and len(items.unanswered):
        new_items = pd.DataFrame({"task": items.unanswered, "label": "", "answers": 0})
        ranked = pd.concat([tasks, new_items], ignore_index=True)
        notes.append(_describe_unanswered(items, buy))
    sellers = None
    if prices and buy:
        answers = questions.answers
        sellers = rate_sellers(
            prices,
            answers,
            right=probabilities[answers.task, answers.label],
            is_poor=file.workers.isin(workers["worker"][workers["exclude"]]),
            questions_per_task=questions.per_task,
            tasks=len(ranked),
        )
    new_count, share_kept = len(ranked) - len(tasks), last_batch.share_kept if last_batch else 1
    plan = plan_batch(inferred, questions.per_task, new_count, buy or 0, sellers, share_kept)
    by_priority = np.argsort(plan.priority, kind="stable")
    batch = ranked[["task"]].assign(buy=plan.more).iloc[by_priority]
    if sellers:
        batch = tabulate_orders(batch["task"], plan.by_source)
    batch = batch[batch["buy"] > 0].reset_index(drop=True)
    ranked = ranked.assign(bits=plan.bits.round(6)).iloc[by_priority].reset_index(drop=True)
    notes += [*worker_notes, *inferred.notes]
    if plan.now["accuracy"] is None:
        notes += explain_missing_estimate(inferred.agreement)

    return Aggregation(
        source=file.name,
        method=inferred.method,
        classes=questions.names,
        tasks=tasks,
        workers=workers,
        next_tasks=ranked,
        accuracy=float(is_right.mean()) if is_right.count() else None,
        scored=int(is_right.count()),
        skipped=file.skipped,
        notes=notes,
        read=file.read,
        probabilities=pd.DataFrame(
            questions.by_task(probabilities).round(6), file.tasks.rename("task"), questions.names
        ),
        confusions=tabulate_confusions(questions, probabilities),
        agreement=inferred.agreement.to_dict(),
        expected=plan.now,
        caveat=explain_confidence(inferred),
        batch=batch if buy else None,
        expected_after=plan.after if buy else None,
        spending=tabulate_spending(file, prices, plan.by_source if buy else None)
        if prices
        else None,
        last_batch=asdict(last_batch) if last_batch else None,
        check=_list_disputed_tasks(questions, inferred, tasks),
        calibration=_tabulate_calibration(tasks["confidence"][~is_gold], is_right[~is_gold]),
    )


def _describe_unanswered(items: TaskFeatures, buy: int | None) -> str:
    action = "The batch buys their first answers" if buy else "--buy N plans their first answers"
    return (
        f"There is no answer yet for {count_of(len(items.unanswered), 'item')} of "
        f"{items.tables[0].name}. {action} before any others."
    )


def _score_tasks(questions: Questions, inferred: LabelPosterior, label_set: LabelSet) -> pd.Series:
    """For each task, 1 if its label is the true one, 0 if not, and NaN if the truth is unknown."""
    given = pd.Series(dtype="str") if label_set.true_labels is None else label_set.true_labels
    truth = questions.encode(given).reshape(-1, questions.per_task)
    matches = (inferred.labels.reshape(truth.shape) == truth).all(axis=1)
    return pd.Series(matches, dtype=float).where(truth[:, 0] != NO_LABEL)


def _tabulate_calibration(confidence: pd.Series, is_right: pd.Series) -> pd.DataFrame | None:
    scored = pd.DataFrame({"confidence": confidence, "accuracy": is_right}).dropna()
    if scored.empty:
        return None
    bins = scored.groupby((scored["confidence"] * CALIBRATION_BINS).astype(int))
    return bins.mean().round(4).assign(tasks=bins.size()).reset_index(drop=True)


def _list_disputed_tasks(
    questions: Questions, inferred: LabelPosterior, tasks: pd.DataFrame
) -> pd.DataFrame | None:
    """The tasks on which the pooled model and EBCC differ, in random order."""
    if inferred.other_labels is None:
        return None
    other = "pooled" if inferred.method == "ebcc" else "ebcc"
    opinions = {inferred.method: tasks["label"], other: questions.decode(inferred.other_labels)}
    both = tasks[["task"]].assign(pooled=opinions["pooled"], ebcc=opinions["ebcc"])
    return both[both["pooled"] != both["ebcc"]].sample(frac=1, random_state=0, ignore_index=True)
