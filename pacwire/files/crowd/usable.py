"""Decides which rows are votes. Every answer that is skipped is counted, by its reason."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of, suggest
from pacwire.files.cells import as_cell
from pacwire.files.crowd.agreement import agreement_within
from pacwire.files.crowd.options import CHOICES_IN_ROWS, GOLD, UNASKED, LabelOptions
from pacwire.files.spellings import match_spellings, merge_spellings
from pacwire.files.table import Table
from pacwire.files.values import ValueParser
from pacwire.learning.answers import Answers
from pacwire.learning.sample import Indices

# What a script records where a judge gave no usable reply.
_FAILURE = re.compile(
    r"((api|json|judge|parse|parsing)[ _-]?)?(error|exception)(\s*:.*)?|time(d[ _-]?)?out"
    r"|unparse?able|pars(e|ing)[ _-]?fail(ed|ure)",
    re.IGNORECASE | re.DOTALL,
)
MIN_AGREEMENT_ON_A_CLASS = 0.4
MIN_SHARE_USING_A_CLASS = 0.7
# Workers seem to tick several choices if this many of their visits to a task have several labels.
MIN_SHARE_WITH_SEVERAL = 0.1
FEWEST_WITH_SEVERAL = 5


def select_votes(
    rows: pd.DataFrame, request: LabelOptions, notes: list[str]
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The votes, and a count of the other answers by reason."""
    status = rows["status"].copy()
    has_blank = (rows["task"] == "") | (rows["worker"] == "") | (rows["label"] == "")
    status[(status == "") & has_blank] = "blank"
    # Before --latest, so that a failed retry does not replace a good answer.
    if "" not in request.skip and (failures := _find_failures(rows, status == "", request)):
        status[(status == "") & rows["label"].isin(failures)] = "failed"
        notes.append(
            f"Read {some_of(failures, 3)} as a failure to answer, and not as a class. To keep it "
            "as a class, give --skip=''."
        )
    if request.latest:
        status[_find_revised(rows[status == ""], request.latest)] = "revised"
    if skip := list(filter(None, request.skip)):
        status[(status == "") & rows["label"].isin(_spellings_of(skip, rows))] = "abstaining"
    counts = status.value_counts().drop(["", UNASKED, GOLD], errors="ignore").sort_index()
    return rows[status == ""], {reason: int(count) for reason, count in counts.items()}


def _find_failures(rows: pd.DataFrame, is_vote: pd.Series, request: LabelOptions) -> list[str]:
    """Labels such as "error", unless workers use them as they would a real class."""
    labels = list(filter(None, rows["label"].unique()))
    skipped = set(map(str.casefold, request.skip))
    failures = [each for each in labels if _FAILURE.fullmatch(each)]
    failures = [each for each in failures if each.casefold() not in skipped]
    if not failures or len(labels) - len(failures) < 2:
        return []
    return [] if _is_used_as_a_class(rows[is_vote], failures) else sorted(failures)


def _is_used_as_a_class(votes: pd.DataFrame, labels: list[str]) -> bool:
    """Workers agree on a class, and all use it. Failures are scattered, or hit only some judges."""
    chosen = votes["label"].isin(labels)
    if not votes["task"].duplicated().any():  # nothing can tell
        return True
    if agreement_within(votes["task"], chosen) < MIN_AGREEMENT_ON_A_CLASS:
        return False
    on_agreed_task = chosen.groupby(votes["task"]).transform("sum") > 1
    worker_ever_chose = chosen.groupby(votes["worker"]).transform("any")
    return bool(worker_ever_chose[on_agreed_task].mean() >= MIN_SHARE_USING_A_CLASS)


def _spellings_of(words: list[str], rows: pd.DataFrame) -> list[str]:
    """Every way in which the answers spell these words."""
    spellings = merge_spellings(rows["label"].value_counts())
    matches = match_spellings(words, spellings.names)
    for word in words:
        if word not in matches:
            advice = suggest(word, filter(None, spellings.names))
            raise InputError(f"No answer is {word!r}, so --skip cannot apply. {advice}")
    return [label for label, name in spellings.name_of.items() if name in matches.values()]


def _find_revised(rows: pd.DataFrame, latest: str) -> pd.Index:
    """The rows that a later answer, by the same worker to the same task, replaces."""
    again = rows[rows.duplicated(["task", "worker"], keep=False)]
    if "time" in again and len(again):
        again = again.iloc[np.argsort(_parse_times(again["time"], latest), kind="stable")]
    return again.index[again.duplicated(["task", "worker"], keep="last")]


def _parse_times(times: pd.Series, column: str) -> pd.Series:
    """Dates or numbers, as numbers that sort in time order."""
    # Mechanical Turk writes "Sun Mar 14 10:00:00 PDT 2021".
    times = times.str.replace(r"^\w{3} (\w{3} \d+) ([\d:]+) \w+ (\d{4})$", r"\1 \3 \2", regex=True)
    reading = ValueParser(Table("", times.to_frame("time")))
    advice = "Write the times year first, or give --latest row to go by the order of the rows."
    try:
        moments = times.map(reading.dates("time").fillna(reading.numbers("time")))
    except InputError:
        raise InputError(f"The dates in {column!r} could be read two ways. {advice}") from None
    if moments.hasnans:
        raise InputError(f"{times[moments.isna()].iloc[0]!r} in {column!r} is no time. {advice}")
    return moments


def join_choice_rows(votes: pd.DataFrame, choices_of: Mapping[str, list[str]]) -> pd.DataFrame:
    """One row for each task and worker, whose label lists the labels of all their rows."""
    first_rows = votes.drop_duplicates(["task", "worker"])
    visits = votes.groupby(["task", "worker"], sort=False).ngroup()
    choices: list[list[str]] = [[] for _ in range(len(first_rows))]
    for visit, label in zip(visits, votes["label"], strict=True):
        choices[visit] += choices_of.get(label, [label])
    return first_rows.assign(label=pd.array(list(map(as_cell, choices)), "str"))


def drop_repeats(name: str, answers: Answers) -> tuple[Indices, dict[str, int]]:
    """The rows to keep: a worker's commonest answer to a task, once. With no commonest, none."""
    pairs = answers.task * answers.workers + answers.worker
    codes, rows, counts = np.unique(
        pairs * answers.classes + answers.label, return_index=True, return_counts=True
    )
    starts_pair = np.diff(codes // answers.classes, prepend=-1) > 0
    pair = starts_pair.cumsum() - 1
    _refuse_choice_rows(name, np.bincount(pair), exact_repeats=len(answers) - len(codes))

    is_commonest = counts == np.maximum.reduceat(counts, np.flatnonzero(starts_pair))[pair]
    has_one_commonest = np.bincount(pair, is_commonest)[pair] == 1
    kept = rows[is_commonest & has_one_commonest]
    conflicting = int(counts[~has_one_commonest].sum())
    repeated = len(answers) - len(kept) - conflicting
    return kept, {"repeated": repeated, "self-contradicting": conflicting}


def _refuse_choice_rows(name: str, labels_per_pair: Indices, exact_repeats: int) -> None:
    """Workers who meet a task again mostly repeat their answer. Ticked choices never repeat."""
    several = int((labels_per_pair > 1).sum())
    is_common = several >= max(FEWEST_WITH_SEVERAL, MIN_SHARE_WITH_SEVERAL * len(labels_per_pair))
    if is_common and exact_repeats < several / 2:
        raise InputError(
            f"{name}: {count_of(several, 'time')}, a worker gives one task several different "
            f"labels. If workers can tick several choices, give --choices {CHOICES_IN_ROWS}. If "
            "they revised their answers, give --latest with a column of times, or --latest row. "
            "If other columns name the task or the worker, give --task or --worker. A + joins "
            "columns that name a task together."
        )


def describe_skipped(skipped: dict[str, int]) -> str:
    """A sentence that counts the skipped answers, or "" if there are none."""
    counts = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)
    advice = (
        " To keep a worker's last answer, give --latest. If each row is one of several ticked "
        f"choices, give --choices {CHOICES_IN_ROWS}."
    )
    return (
        counts and f"Skipped answers: {counts}.{advice if 'self-contradicting' in skipped else ''}"
    )
