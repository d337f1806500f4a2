"""The usual names of a label file's columns, and the way that a user's names are found."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from pacwire.files.text import fold

# In order of preference, and compared without case, spaces, underscores or a final "id".
TASK = ("assignment:task", "hit", "task", "question", "item", "example", "instance", "image")
TASK_OR_ID = (*TASK, "unit", "record", "")
WORKER = (
    *("assignment:worker", "worker", "annotator", "performer", "rater"),
    *("labeler", "labeller", "coder", "judge", "user"),
)
LABEL = ("label", "answer", "response", "annotation", "rating", "class", "choice", "vote")


def all_usual(header: Collection[str], names: Sequence[str]) -> list[str]:
    """The columns that have these usual names, the best first."""
    keys = {column: re.sub(r"[ _-]|id$", "", fold(column)) for column in header if column}
    return [column for name in names for column, key in keys.items() if key == name]


def usual(header: Collection[str], names: Sequence[str]) -> str | None:
    return next(iter(all_usual(header, names)), None)


def matching(header: Collection[str], patterns: Sequence[str]) -> list[str]:
    """The columns that match, in the patterns' order. A `*` stands for any text."""
    found = (c for pattern in patterns for c in header if fnmatchcase(fold(c), fold(pattern)))
    return list(dict.fromkeys(found))
