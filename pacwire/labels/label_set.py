"""A label file with its gold and true labels: what `aggregate` and `replay` both start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pacwire.files.by_task import read_truth, strays
from pacwire.files.label_layouts import Columns
from pacwire.files.labels import LabelFile, read_labels
from pacwire.files.table import TableSource
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.dawid_skene import dawid_skene
from pacwire.learning.sample import Indices, Weights


@dataclass(frozen=True, eq=False)
class Recording:
    """`gold` may inform a method, and `truth` only scores it."""

    file: LabelFile
    gold: Indices
    truth: Indices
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
        fit = dawid_skene(self.file.answers, pooled=True, gold=self.gold)
        return self.file.answers.decide(fit.beliefs, self.gold)

    def chances(self) -> Weights:
        return dawid_skene(self.file.answers, pooled=True, gold=self.gold).beliefs

    def named(self, labels: Indices) -> pd.Series:
        """Class names by task, and an empty one where there is no label."""
        names = np.array([*self.file.classes, ""], object)
        return pd.Series(names[labels], self.file.tasks.rename("task"), "str", "label")


def read_recording(
    labels: TableSource, columns: Columns, truth: "TableSource | None", gold: "TableSource | None"
) -> Recording:
    file = read_labels(labels, columns)
    notes = list(file.notes)
    known = file.by_task(file.gold)
    if gold is not None:
        given = read_truth(gold, columns.task, file.tasks)
        notes += strays("gold file", given, file)
        numbers = file.by_task(given)
        known = np.where((numbers == NO_LABEL) | (numbers == len(file.classes)), known, numbers)
    if count := (known != NO_LABEL).sum():
        notes.append(f"The labels of {count:,} gold task(s) were used to judge the workers.")
    true_labels = None
    scored = np.full(len(file.tasks), NO_LABEL)
    if truth is not None:
        true_labels = read_truth(truth, columns.task, file.tasks)
        notes += strays("truth", true_labels, file)
        scored = file.by_task(true_labels)
    if both := ((known != NO_LABEL) & (scored != NO_LABEL)).sum():
        notes.append(f"{both:,} scored task(s) are also gold, which flatters the accuracy.")
    return Recording(file, known, scored, true_labels, notes)
