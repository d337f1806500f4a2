"""Whether a reading of a label file is plausible, whatever its format."""

import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import pandas as pd

from pacwire.errors import some_of
from pacwire.files.text import fold
from pacwire.files.values import BLANKS
from pacwire.learning.answers import Answers

_ABSTENTION = r"skip(ped)?|none|pass|abstain|unsure|notsure|idk|(i)?(dont|donot)know|can(no)?ttell"


def doubts(
    answers: Answers, classes: Sequence[str], skipped: Mapping[str, int], origins: Mapping[str, str]
) -> Iterator[str]:
    again = skipped.get("repeated", 0) + skipped.get("self-contradicting", 0)
    task = f"If {origins['task']!r} does not name the task, give --task."
    if answers.each.max(initial=0) <= 1:
        yield (
            "No task has a second answer, so nothing can show who is right or save a label, and "
            f"any confidence is an assumption. {task}"
        )
    elif answers.tasks == 1 or again > len(answers) / 2:
        cause = "There is only one task" if answers.tasks == 1 else "Workers keep repeating tasks"
        yield f"{cause}. {task} A + joins columns that name it together."
    if len(classes) > max(len(answers) / 2, 5):
        yield (
            f"There are {len(classes):,} classes for {len(answers):,} answers, so almost no two "
            f"answers match. Scores and free text cannot be voted on. If {origins['label']!r} is "
            "not the label, give --label."
        )
    if abstentions := _abstentions(classes):
        yield (
            f"Read {some_of(abstentions)} as a class. If it means no answer, give "
            f"--skip={shlex.quote(abstentions[0])}."
        )
    for alike in _look_alikes(classes)[:3]:
        yield f"{some_of(alike)} differ only in punctuation or width, but are separate classes."


def alike_workers(workers: pd.Index) -> Iterator[str]:
    """Some platforms' ids do tell workers apart by case, so they are not merged."""
    if len(alike := workers[workers.str.casefold().duplicated(keep=False)]):
        names = some_of(sorted(alike, key=str.casefold))
        yield f"{names} differ only in letter case, and are separate workers."


def _abstentions(classes: Sequence[str]) -> list[str]:
    found = [c for c in classes if c.lower() in BLANKS or re.fullmatch(_ABSTENTION, _bare(c))]
    negative = [name for name in classes if not name.isdecimal()]
    is_code = len(classes) > 2 and len(negative) == 1 and re.fullmatch(r"-(1|9+)", negative[0])
    return found + negative if is_code else found


def _look_alikes(classes: Sequence[str]) -> list[list[str]]:
    by_letters = defaultdict(list)
    for name in classes:
        by_letters[fold(unicodedata.normalize("NFKC", name)).rstrip(".。! ") or name].append(name)
    return [alike for alike in by_letters.values() if len(alike) > 1]


def _bare(name: str) -> str:
    return re.sub(r"[\W_]", "", fold(name))
