"""The answers that a center already holds, so that it does not buy them again."""

from collections.abc import Sequence

import numpy as np

from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol import CrowdNetwork


class Receipts:
    """One number for each answer, which sorts by row and then by worker."""

    def __init__(self, net: CrowdNetwork, codes: Indices | None = None) -> None:
        self.codes = np.zeros(0, np.int64) if codes is None else codes
        self._net = net
        self._classes = net.setting.classes
        self._per_row = net.setting.workers * self._classes

    @classmethod
    def of(cls, net: CrowdNetwork, rows: Indices, workers: Indices, answers: Labels) -> "Receipts":
        """Unsorted, until they are joined."""
        return cls(net, (rows * net.setting.workers + workers) * net.setting.classes + answers)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def workers(self) -> Indices:
        return self.codes % self._per_row // self._classes

    @property
    def answers(self) -> Indices:
        return self.codes % self._classes

    def joined(self, others: Sequence["Receipts"]) -> "Receipts":
        codes = np.concatenate([each.codes for each in (self, *others)])
        return Receipts(self._net, np.unique(codes))

    def only(self, rows: Indices) -> "Receipts":
        """Those for some rows, in ascending order, which are numbered anew from 0."""
        old_rows, rest = np.divmod(self.codes, self._per_row)
        kept = np.isin(old_rows, rows)
        return Receipts(self._net, rows.searchsorted(old_rows[kept]) * self._per_row + rest[kept])

    def after(self, rows: int) -> "Receipts":
        """The same, with their rows numbered after this many others."""
        return Receipts(self._net, self.codes + rows * self._per_row)

    def buy_the_rest(self, rows: Indices, workers: Indices, points: Points) -> Labels:
        """Each worker's answer for `points[row]`, bought only if it is not held."""
        if not len(self):
            return self._net.label(workers, points[rows])
        wanted = rows * self._per_row + workers * self._classes
        nearest = self.codes.take(self.codes.searchsorted(wanted), mode="clip")
        answers = self._net.setting.labels.cast(nearest % self._classes)
        new = nearest - nearest % self._classes != wanted
        answers[new] = self._net.label(workers[new], points[rows[new]])
        return answers
