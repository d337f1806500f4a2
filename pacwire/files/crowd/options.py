"""The user's options for reading labels, and the rows that every layout is turned into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.text import TextFormat

Layout = Literal["long", "headerless", "wide", "by-worker", "matrix", "one-hot", "per-worker"]
ROLES = ("task", "worker", "label")
UNASKED = "unasked"  # the status of a row that only names a task or a worker
GOLD = "gold"  # the status of a row whose label is known to be true, and is no vote
CHOICES_IN_ROWS = "rows"  # --choices rows: each ticked choice has a row of its own


@dataclass(frozen=True)
class LabelOptions:
    """The options for reading a label file. Each is the command-line flag of the same name."""

    task: str | None = None
    worker: str | None = None
    label: str | None = None
    layout: Layout | None = None
    drop: Sequence[str] = ()
    skip: Sequence[str] = ()
    latest: str | None = None
    choices: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if self.layout not in (None, *(layouts := get_args(Layout))):
            raise InputError(
                f"Unknown layout {self.layout!r}. {suggest(str(self.layout), layouts)}"
            )
        if self.choices == "":
            raise InputError("--choices is the text between an answer's choices, such as ';'.")
        if self.choices == CHOICES_IN_ROWS:
            self.refuse("a row for each choice", "latest")

    @property
    def named_columns(self) -> list[str]:
        return [name for name in (self.task, self.worker, self.label) if name]

    @property
    def text_format(self) -> TextFormat:
        return TextFormat(self.encoding, self.separator)

    def refuse(self, shape: str, *options: str) -> None:
        """Raise if any of these options was given, since a file of this shape cannot use it."""
        for option in options:
            if getattr(self, option):
                raise InputError(f"--{option} cannot apply to a file with {shape}.")


@dataclass(frozen=True, eq=False)
class AnswerRows:
    """One file's answers, with a row for each, before any is skipped.

    Attributes:
        table: The columns `task`, `worker`, `label` and `status`, and perhaps `gold`, `time` and
            `confidence`. A row is a vote if its status is blank. Otherwise that says why it is not.
        format: The file's layout, or the tool that exported it, in words.
        origins: Where in the file the task, the worker and the label were found.
        source: The file's own columns.
        roles: What each of those columns was used for, if it was used.
        notes: What the user should know about this reading.
        joined_by: The text that this format puts between several choices.
    """

    table: pd.DataFrame
    format: str
    origins: Mapping[str, str]
    source: pd.DataFrame
    roles: Mapping[str, str]
    notes: Sequence[str] = ()
    joined_by: str | None = None
