"""What `aggregate` returns, and the files that it is kept in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pacwire.files.export import as_csv, records
from pacwire.files.writing import require_new_folder, write_new
from pacwire.labels.page import label_page
from pacwire.results.result import FORMAT

FILES = {"tasks": "tasks.csv", "workers": "workers.csv", "next_tasks": "next.csv"}
MOST_WRITTEN = 5_000_000  # probabilities, or rows of confusions
_ROLE_OF = {"task": "task", "worker": "worker"} | dict.fromkeys(
    ("label", "class", "answer", "pooled", "ebcc"), "label"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Aggregation:
    """What `aggregate` found. docs/crowd-labels.md describes each table's columns.

    `next_tasks` ranks the tasks, the one most worth another label first. `accuracy` is the share
    of the truth matched, and `skipped` counts the answers left out, by reason. `probabilities` has
    a row for each task and a column for each class. `expected` is the accuracy to expect, with its
    interval, and `expected_after` that once `batch` is bought. `read` says how the file was read.
    """

    method: str
    classes: list[Any]
    tasks: pd.DataFrame
    workers: pd.DataFrame
    next_tasks: pd.DataFrame
    accuracy: float | None
    scored: int
    skipped: dict[str, int]
    notes: list[str]
    read: str = ""
    caveat: str = ""
    agreement: dict[str, float | None] = field(default_factory=dict)
    expected: dict[str, float] = field(default_factory=dict)
    expected_after: dict[str, float] | None = None
    probabilities: pd.DataFrame | None = None
    confusions: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    batch: pd.DataFrame | None = None
    check: pd.DataFrame | None = None

    def write(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write the tables as CSV, and report.html. Returns the files' names.

        The folder may not hold tasks.csv, workers.csv, next.csv, or a batch that would be written.
        Any other file that is there already is left as it is.
        """
        tables = {name: getattr(self, key) for key, name in FILES.items()}
        if self.batch is not None:
            tables["batch.csv"] = self.batch
            tables["exclude.csv"] = self.workers[self.workers["exclude"]].drop(columns="exclude")
        require_new_folder(folder, tables)
        contents = {name: as_csv(table) for name, table in tables.items()}
        others = {name: as_csv(table) for name, table in self._further_tables().items()}
        others["report.html"] = label_page(self)
        contents |= {n: each for n, each in others.items() if not os.path.lexists(Path(folder, n))}
        write_new({Path(folder, name): content for name, content in contents.items()})
        return list(contents)

    def to_dict(self) -> dict[str, Any]:
        """The document that `--json` prints."""
        document: dict[str, Any] = {"format": FORMAT} | {
            name: records(value) if isinstance(value, pd.DataFrame) else value
            for name, value in vars(self).items()
            if name not in ("probabilities", "confusions")
        }
        further = self._further_tables()
        if self.probabilities is not None and "probabilities.csv" in further:
            for task, chances in zip(
                document["tasks"], self.probabilities.to_numpy().tolist(), strict=True
            ):
                task["probabilities"] = dict(zip(self.classes, chances, strict=True))
        confusions = further.get("confusions.csv")
        return document | {"confusions": None if confusions is None else records(confusions)}

    def _further_tables(self) -> dict[str, pd.DataFrame]:
        tables = {"confusions.csv": self.confusions, "check.csv": self.check}
        if self.probabilities is not None:
            tables["probabilities.csv"] = self.probabilities.reset_index(allow_duplicates=True)
        return {n: t for n, t in tables.items() if t is not None and t.size <= MOST_WRITTEN}


def renamed(found: Aggregation, values: Mapping[str, Mapping[str, Any]]) -> Aggregation:
    """`values` gives, for tasks, workers and labels, what each name is to become."""

    def own(names: Any, role: str) -> pd.Series:
        return pd.Series([values[role].get(name, name or None) for name in names])

    changed: dict[str, Any] = {
        key: table.assign(**{c: own(table[c], _ROLE_OF[c]) for c in table if c in _ROLE_OF})
        for key, table in vars(found).items()
        if isinstance(table, pd.DataFrame) and key != "probabilities"
    }
    classes = own(found.classes, "label").tolist()
    if found.probabilities is not None:
        tasks = pd.Index(changed["tasks"]["task"])
        changed["probabilities"] = found.probabilities.set_axis(tasks).set_axis(classes, axis=1)
    return replace(found, classes=classes, **changed)
