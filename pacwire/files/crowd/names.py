"""The usual names of a label file's columns, and how to find columns by name."""

import re
from collections.abc import Collection, Sequence
from fnmatch import fnmatchcase

from pacwire.files.text import fold

# In order of preference, and compared without case, spaces, underscores or a final "id".
TASK = ("assignment:task", "hit", "task", "question", "item", "example", "instance", "image")
TASK_OR_ID = (*TASK, "unit", "record", "")  # "" is what is left of a column named "id"
WORKER = (
    *("assignment:worker", "worker", "annotator", "performer", "rater"),
    *("labeler", "labeller", "coder", "judge", "user"),
)
LABEL = ("label", "answer", "response", "annotation", "rating", "class", "choice", "vote")


def find_usual_columns(header: Collection[str], names: Sequence[str]) -> list[str]:
    """The columns that have one of these usual names, in the names' order."""
    keys = {column: re.sub(r"[ _-]|id$", "", fold(column)) for column in header if column}
    return [column for name in names for column, key in keys.items() if key == name]


def find_usual_column(header: Collection[str], names: Sequence[str]) -> str | None:
    return next(iter(find_usual_columns(header, names)), None)


def match_columns(header: Collection[str], patterns: Sequence[str]) -> list[str]:
    """The columns that match, in the patterns' order. A `*` stands for any text."""
    found = (c for pattern in patterns for c in header if fnmatchcase(fold(c), fold(pattern)))
    return list(dict.fromkeys(found))


def names_one_worker(column: str) -> bool:
    """Whether this is a name such as "annotator1" or "Rater B"."""
    return re.fullmatch(rf"({'|'.join(WORKER)})[ _-]?(\d+|[a-z])", fold(column)) is not None
