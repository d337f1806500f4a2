"""The answers that a center has bought, and how a protocol ends when it can buy no more."""

from typing import Any

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import CrowdNetwork, Halt, RecordedNetwork


class AnswerStore:
    """Every answer bought from a simulated or a recorded crowd, in the order of purchase.

    A task is a row of the pool, or a task of the label file.
    """

    def __init__(self, net: CrowdNetwork | RecordedNetwork) -> None:
        self._net = net
        setting = net.setting
        self._shape = setting.space.size, setting.workers, setting.classes
        tasks, workers, labels = np.zeros((3, 0), np.int64)
        self.answers = Answers(tasks, workers, labels, *self._shape)

    def __len__(self) -> int:
        return len(self.answers)

    def has_answered(self, workers: Indices, tasks: Indices) -> Mask:
        """Return whether each worker's answer to its task is held. The arrays broadcast."""
        held = self._encode_pairs(self.answers.worker, self.answers.task)
        return np.isin(self._encode_pairs(workers, tasks), held)

    def find_new(self, workers: Indices, tasks: Indices) -> Mask:
        """Mark the questions that are not answered yet and do not repeat an earlier one."""
        _, first_asked = np.unique(self._encode_pairs(workers, tasks), return_index=True)
        is_first = np.isin(np.arange(len(tasks)), first_asked)
        return is_first & ~self.has_answered(workers, tasks)

    def buy(self, workers: Indices, tasks: Indices) -> Answers:
        """Buy `workers[i]`'s answer to `tasks[i]` in one round, and return the new answers.

        If the budget does not cover them all, buy as many as it does, from the start.
        """
        affordable = int(min(len(tasks), self._net.labels_left))
        workers, tasks = workers[:affordable], tasks[:affordable]
        labels = self._net.label(workers, tasks)
        held = self.answers
        self.answers = Answers(
            np.append(held.task, tasks),
            np.append(held.worker, workers),
            np.append(held.label, labels),
            *self._shape,
        )
        return self.answers[np.arange(len(held), len(self))]

    def _encode_pairs(self, workers: Indices, tasks: Indices) -> Indices:
        return tasks * self._net.setting.workers + workers


def budget_spent(net: CrowdNetwork | RecordedNetwork, outcome: Any) -> Halt:
    """Return the `Halt` that ends a trial at its budget, with the model or labels that it has."""
    return Halt("budget-spent", f"It stopped at {net.tightest_limit}.", outcome)


def task_limit_reached(outcome: Any) -> Halt:
    """Return the `Halt` that ends a trial when no useful worker may give another label."""
    return Halt("budget-spent", "Every worker who could help reached options.task_limit.", outcome)
