"""A label file with its gold and true labels: what `aggregate` and `replay` both start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pacwire.errors import count_of
from pacwire.files.crowd.by_task import check_unmatched, read_truth
from pacwire.files.crowd.label_file import LabelFile, LabelSources, read_labels
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.table import TableSource
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.pooled import decide
from pacwire.learning.sample import Indices


@dataclass(frozen=True, eq=False)
class LabelSet:
    """`gold` may inform a method, and `truth` only scores it.

    Both have a class number for each task. `gold_labels` and `true_labels` are the same as read.
    """

    file: LabelFile
    gold: Indices
    truth: Indices
    gold_labels: pd.Series | None
    true_labels: pd.Series | None
    notes: list[str]

    def accuracy(self, labels: Indices) -> float | None:
        """The share of the true labels matched, among the file's tasks."""
        scored = self.truth != NO_LABEL
        return float((labels == self.truth)[scored].mean()) if scored.any() else None

    def agreement(self, labels: Indices) -> float:
        """The share of tasks given the label that all the answers together give."""
        return float((labels == self._consensus)[self._consensus != NO_LABEL].mean())

    @cached_property
    def _consensus(self) -> Indices:
        return decide(self.file.answers, self.gold)

    def decode(self, labels: Indices) -> pd.Series:
        """Class names by task, and an empty one where there is no label."""
        names = np.array([*self.file.classes, ""], object)
        return pd.Series(names[labels], self.file.tasks.rename("task"), "str", "label")


def read_label_set(
    labels: LabelSources,
    request: LabelOptions,
    truth: "TableSource | None",
    gold: "TableSource | None",
) -> LabelSet:
    file = read_labels(labels, request)
    notes = list(file.notes)
    known = file.by_task(file.gold)
    given = None
    if gold is not None:
        given = read_truth(gold, request, file.tasks, notes)
        notes += check_unmatched("gold file", given, file)
        numbers = file.by_task(given)
        known = np.where((numbers == NO_LABEL) | (numbers == len(file.classes)), known, numbers)
    if count := (known != NO_LABEL).sum():
        notes.append(f"The workers were also rated on {count_of(count, 'gold task')}.")
    true_labels = None
    scored = np.full(len(file.tasks), NO_LABEL)
    if truth is not None:
        true_labels = read_truth(truth, request, file.tasks, notes)
        notes += check_unmatched("truth", true_labels, file)
        scored = file.by_task(true_labels)
    if both := ((known != NO_LABEL) & (scored != NO_LABEL)).sum():
        notes.append(
            f"The gold and the truth share {count_of(both, 'task')}, which flatters the accuracy."
        )
    return LabelSet(file, known, scored, given, true_labels, notes)
