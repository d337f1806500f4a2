"""What `aggregate` returns, and the files that it is kept in."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from pacwire.files.export import as_csv, records
from pacwire.files.writing import require_new_folder, write_new
from pacwire.labels.findings import Findings
from pacwire.labels.page import render_report
from pacwire.results.result import FORMAT

FILES = {"tasks": "tasks.csv", "workers": "workers.csv", "next_tasks": "next.csv"}
MOST_CELLS_WRITTEN = 5_000_000  # in an optional table
_ROLE_OF = {"task": "task", "worker": "worker"} | dict.fromkeys(
    ("label", "class", "answer", "pooled", "ebcc"), "label"
)


@dataclass(frozen=True, kw_only=True, eq=False)
class Aggregation(Findings):
    """The result of `aggregate`. docs/crowd-labels.md describes each table's columns.

    Attributes:
        method: The method that decided the labels.
        classes: The classes, in the order of the columns of `probabilities`.
        tasks: Each task's label, its confidence and its number of answers.
        workers: Each worker's estimated accuracy, with an interval and any warning flag.
        next_tasks: The tasks, with the one most worth another answer first.
        accuracy: The share of the true labels that were matched, or None without `truth`.
        scored: The number of tasks that have a true label.
        skipped: The number of answers that were left out, by reason.
        notes: Warnings about the input and the fit.
        source: The name of the label file.
        read: A sentence on how the file was read.
        caveat: What the confidences rest on, and what they cannot see.
        agreement: Krippendorff's α and Fleiss's κ.
        expected: The `accuracy` to expect, with its interval from `low` to `high`. All three are
            None where the answers cannot support an estimate.
        expected_after: The same once `batch` is bought, and the `gain` on the same tasks.
        probabilities: A row for each task and a column for each class.
        confusions: How each worker answers the tasks of each class.
        calibration: With `truth`, the accuracy at each level of confidence.
        batch: With `buy`, how many more answers to order for each task and, with `sources`, from
            which source.
        spending: With `sources`, what each source's answers cost, and what it sells to the batch.
        last_batch: With `buy` and several files, how many more right labels the last file's
            answers `promised`, and how many they `gained`.
        check: With gold or `ebcc`, the tasks on which `pooled` and `ebcc` differ.

    Example:
        >>> result = pacwire.aggregate("tour/labels.csv")
        >>> list(result.tasks.columns)
        ['task', 'label', 'confidence', 'answers']
    """

    def write(self, folder: str | os.PathLike[str]) -> list[str]:
        """Write the tables as CSV files, and report.html.

        Args:
            folder: Where to write. It must not already hold tasks.csv, workers.csv, next.csv, or a
                batch that would be written. Any other file in it is left as it is.

        Returns:
            The names of the files that were written.

        Example:
            >>> pacwire.aggregate("tour/labels.csv").write("aggregated")[:2]
            ['tasks.csv', 'workers.csv']
        """
        tables = {name: getattr(self, key) for key, name in FILES.items()}
        if self.batch is not None:
            tables["batch.csv"] = self.batch
            tables["exclude.csv"] = self.workers[self.workers["exclude"]].drop(columns="exclude")
        require_new_folder(folder, tables)
        contents = {name: as_csv(table) for name, table in tables.items()}
        others = {name: as_csv(table) for name, table in self._optional_tables().items()}
        others["report.html"] = render_report(self)
        contents |= {n: each for n, each in others.items() if not os.path.lexists(Path(folder, n))}
        write_new({Path(folder, name): content for name, content in contents.items()})
        return list(contents)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to plain data.

        Returns:
            The document that `--json` prints, with each table as a list of rows.

        Example:
            >>> pacwire.aggregate("tour/labels.csv").to_dict()["method"]
            'pooled'
        """
        document: dict[str, Any] = {"format": FORMAT} | {
            name: records(value) if isinstance(value, pd.DataFrame) else value
            for name, value in vars(self).items()
            if name not in ("probabilities", "confusions")
        }
        optional = self._optional_tables()
        if self.probabilities is not None and "probabilities.csv" in optional:
            for task, row in zip(
                document["tasks"], self.probabilities.to_numpy().tolist(), strict=True
            ):
                task["probabilities"] = dict(zip(self.classes, row, strict=True))
        confusions = optional.get("confusions.csv")
        return document | {"confusions": None if confusions is None else records(confusions)}

    def _optional_tables(self) -> dict[str, pd.DataFrame]:
        tables = {"confusions.csv": self.confusions, "check.csv": self.check}
        tables["spending.csv"] = self.spending
        if self.probabilities is not None:
            tables["probabilities.csv"] = self.probabilities.reset_index(allow_duplicates=True)
        return {n: t for n, t in tables.items() if t is not None and t.size <= MOST_CELLS_WRITTEN}


def restore_types(result: Aggregation, values: Mapping[str, Mapping[str, Any]]) -> Aggregation:
    """Replace ids and classes by `values`, which has a mapping for "task", "worker" and "label"."""

    def own(names: Any, role: str) -> pd.Series:
        return pd.Series([values[role].get(name, name or None) for name in names])

    changed: dict[str, Any] = {
        key: table.assign(**{c: own(table[c], _ROLE_OF[c]) for c in table if c in _ROLE_OF})
        for key, table in vars(result).items()
        if isinstance(table, pd.DataFrame) and key != "probabilities"
    }
    classes = own(result.classes, "label").tolist()
    if result.probabilities is not None:
        tasks = pd.Index(changed["tasks"]["task"])
        changed["probabilities"] = result.probabilities.set_axis(tasks).set_axis(classes, axis=1)
    return replace(result, classes=classes, **changed)
