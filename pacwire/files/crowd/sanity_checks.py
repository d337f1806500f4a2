"""Checks that a reading of a label file makes sense, whatever its format. Each gives notes."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from pacwire.errors import some_of
from pacwire.files.text import fold
from pacwire.files.values import BLANKS
from pacwire.learning.answers import Answers

FEW_CLASSES = 5  # never too many, however small the file
_ABSTENTION = re.compile(
    r"skip(ped)?|none|pass|abstain|unsure|notsure|idk|(i)?(dont|donot)know|can(no)?ttell"
    r"|noanswer|noresponse|refus(al|ed)"
)
_FAILURE = re.compile(r"error|invalid|failed|timeout")  # also ordinary classes, as one of two
_MISSING_CODE = re.compile(r"-(1|9+)")
_ROUNDED_ID = r"\d[.,]\d+[eE]\+\d\d"


def check_structure(
    answers: Answers, skipped: Mapping[str, int], origins: Mapping[str, str]
) -> Iterator[str]:
    """Several workers should answer each task, and each of them once."""
    repeats = skipped.get("repeated", 0) + skipped.get("self-contradicting", 0)
    advice = f"If {origins['task']!r} does not name the task, give --task."
    if answers.each.max(initial=0) <= 1:
        yield (
            "No task has a second answer, so the workers cannot be compared, and any confidence "
            f"is an assumption. {advice}"
        )
    elif answers.tasks == 1 or repeats > len(answers) / 2:
        cause = "There is only one task" if answers.tasks == 1 else "Workers keep repeating tasks"
        yield f"{cause}. {advice} If several columns name it together, put a + between them."


def check_classes(
    answers: Answers, classes: Sequence[str], origins: Mapping[str, str]
) -> Iterator[str]:
    """Classes should recur between tasks, and none should mean "no answer"."""
    advice = f"If {origins['label']!r} is not the label, give --label."
    if len(classes) > max(len(answers) / 2, FEW_CLASSES):
        yield (
            f"There are {len(classes):,} classes for {len(answers):,} answers, so almost no two "
            f"answers match. Scores and free text cannot be voted on. {advice}"
        )
    elif len(classes) > max(answers.tasks / 2, FEW_CLASSES) and _are_unanimous(answers):
        yield (
            f"There are {len(classes):,} classes for {answers.tasks:,} tasks, and no two workers "
            f"ever disagree, so this may be what they were shown. {advice}"
        )
    if abstentions := _find_abstentions(classes):
        flags = " ".join(f"--skip={shlex.quote(each)}" for each in abstentions[:3])
        yield f"Read {some_of(abstentions)} as a class. If it means no answer, give {flags}."


def check_ids(ids: pd.Index, plural: str) -> Iterator[str]:
    """Ids are compared as typed, since some platforms tell them apart by letter case."""
    plain = ids if ids.str.isascii().all() else ids.str.normalize("NFKC")
    plain = plain.str.lower().str.removesuffix(".0").str.removesuffix(".")
    if (plain != ids).any() and len(alike := ids[plain.duplicated(keep=False)]):
        shown = some_of(sorted(alike, key=str.lower))
        yield f"{shown} differ only in letter case or punctuation, and are separate {plural}."
    if len(rounded := ids[ids.str.fullmatch(_ROUNDED_ID)]):
        yield (
            f"Ids such as {rounded[0]!r} are long numbers that were rounded, so different {plural} "
            "may have become one. Export the ids again, as text."
        )


def _are_unanimous(answers: Answers) -> bool:
    task_labels = np.unique(answers.task * answers.classes + answers.label)
    return len(task_labels) == int(np.count_nonzero(answers.each)) < len(answers)


def _find_abstentions(classes: Sequence[str]) -> list[str]:
    letters = {name: re.sub(r"[\W_]", "", fold(name)) for name in classes}
    is_pass_or_fail = "fail" in letters.values()
    words = [name for name in classes if not name.isdecimal()]

    def means_no_answer(name: str) -> bool:
        if name.lower() in BLANKS:
            return True
        if _ABSTENTION.fullmatch(letters[name]):
            return not (is_pass_or_fail and letters[name] == "pass")
        is_code = words == [name] and _MISSING_CODE.fullmatch(name)
        return len(classes) > 2 and bool(is_code or _FAILURE.fullmatch(letters[name]))

    return list(filter(means_no_answer, classes))
