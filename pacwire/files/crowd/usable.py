"""Which rows are votes. Nothing is dropped without being counted."""

import numpy as np
import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.crowd.request import GOLD, UNASKED
from pacwire.files.sites import label_key
from pacwire.files.table import Table
from pacwire.files.values import Reading
from pacwire.learning.answers import Answers


def usable(
    rows: pd.DataFrame, skip: list[str], latest: str | None
) -> tuple[pd.DataFrame, dict[str, int]]:
    """The votes, and a count of the other answers by reason."""
    status = rows["status"].copy()
    status[(status == "") & (rows[["task", "worker", "label"]] == "").any(axis=1)] = "blank"
    if latest:
        status[_revised(rows[status == ""], latest)] = "revised"
    if skip:
        keys = {label: label_key(label) for label in rows["label"].unique()}
        for word in (word for word in skip if label_key(word) not in keys.values()):
            raise InputError(
                f"No answer is {word!r}, so --skip cannot apply. {suggest(word, keys)}"
            )
        skipped = rows["label"].map(keys).isin(list(map(label_key, skip)))
        status[(status == "") & skipped] = "abstaining"
    counts = status.value_counts().drop(["", UNASKED, GOLD], errors="ignore").sort_index()
    return rows[status == ""], {reason: int(count) for reason, count in counts.items()}


def _revised(rows: pd.DataFrame, latest: str) -> pd.Index:
    again = rows[rows.duplicated(["task", "worker"], keep=False)]
    if "time" in again and len(again):
        again = again.iloc[np.argsort(_moments(again["time"], latest), kind="stable")]
    return again.index[again.duplicated(["task", "worker"], keep="last")]


def _moments(times: pd.Series, column: str) -> pd.Series:
    # Mechanical Turk writes "Sun Mar 14 10:00:00 PDT 2021".
    times = times.str.replace(r"^\w{3} (\w{3} \d+) ([\d:]+) \w+ (\d{4})$", r"\1 \3 \2", regex=True)
    reading = Reading(Table("", times.to_frame("time")))
    advice = "Write the times year first, or give --latest row to go by the order of the rows."
    try:
        moments = times.map(reading.dates("time").fillna(reading.numbers("time")))
    except InputError:
        raise InputError(f"The dates in {column!r} could be read two ways. {advice}") from None
    if moments.hasnans:
        raise InputError(f"{times[moments.isna()].iloc[0]!r} in {column!r} is no time. {advice}")
    return moments


def once_each(answers: Answers) -> tuple[Answers, dict[str, int]]:
    """A worker's commonest answer to a task counts once. With no commonest, none counts."""
    pairs = answers.task * answers.workers + answers.worker
    codes, rows, counts = np.unique(
        pairs * answers.classes + answers.label, return_index=True, return_counts=True
    )
    is_first = np.diff(codes // answers.classes, prepend=-1) > 0
    pair = is_first.cumsum() - 1
    commonest = counts == np.maximum.reduceat(counts, np.flatnonzero(is_first))[pair]
    clear = np.bincount(pair, commonest)[pair] == 1
    kept = rows[commonest & clear]
    conflicting = int(counts[~clear].sum())
    repeated = len(answers) - len(kept) - conflicting
    return answers[kept], {"repeated": repeated, "self-contradicting": conflicting}


def skips(skipped: dict[str, int]) -> str:
    counts = ", ".join(f"{count:,} {reason}" for reason, count in skipped.items() if count)
    advice = " --latest keeps a worker's last answer." if "self-contradicting" in skipped else ""
    return counts and f"Skipped answers: {counts}.{advice}"
