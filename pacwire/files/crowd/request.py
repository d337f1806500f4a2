"""What the user says about a label file, and the rows that every layout is turned into."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.text import Saved

Layout = Literal["long", "headerless", "wide", "by-worker", "matrix", "one-hot", "per-worker"]
ROLES = ("task", "worker", "label")
UNASKED = "unasked"  # a row that only names a task or a worker
GOLD = "gold"  # a row whose label is a known one, and no vote


@dataclass(frozen=True)
class Request:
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

    @property
    def named(self) -> list[str]:
        return [name for name in (self.task, self.worker, self.label) if name]

    @property
    def saved(self) -> Saved:
        return Saved(self.encoding, self.separator)

    def refuse(self, shape: str, *options: str) -> None:
        for option in (option for option in options if getattr(self, option)):
            raise InputError(f"--{option} cannot apply to a file with {shape}.")


@dataclass(frozen=True, eq=False)
class Rows:
    """`table` has `task`, `worker` and `label`, and perhaps `status`, `gold` and `time`.

    A `status` is why the row is no vote. `origins` says where each of the first three came from.
    """

    table: pd.DataFrame
    format: str
    origins: Mapping[str, str]
    notes: Sequence[str] = field(default=())
    joined_by: str | None = None
