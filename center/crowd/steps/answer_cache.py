"""The answers that a center already holds, so that it does not buy them again."""

from collections.abc import Sequence

import numpy as np

from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol import CrowdNetwork


class AnswerCache:
    """Answers to a list of points. A `row` is a point's position in that list.

    There can be millions, so each is packed into one integer: (row, worker, answer) as the digits
    of a mixed-radix number. Sorting those `codes` sorts by row and then by worker.
    """

    def __init__(self, net: CrowdNetwork, codes: Indices | None = None) -> None:
        self.codes = np.zeros(0, np.int64) if codes is None else codes
        self._net = net
        self._classes = net.setting.classes
        self._codes_per_row = net.setting.workers * self._classes

    @classmethod
    def from_answers(
        cls, net: CrowdNetwork, rows: Indices, workers: Indices, answers: Labels
    ) -> "AnswerCache":
        """Pack some answers. They are unsorted until `merge` is called."""
        return cls(net, (rows * net.setting.workers + workers) * net.setting.classes + answers)

    def __len__(self) -> int:
        return len(self.codes)

    @property
    def workers(self) -> Indices:
        return self.codes % self._codes_per_row // self._classes

    @property
    def answers(self) -> Indices:
        return self.codes % self._classes

    def merge(self, others: Sequence["AnswerCache"]) -> "AnswerCache":
        codes = np.concatenate([cache.codes for cache in (self, *others)])
        return AnswerCache(self._net, np.unique(codes))

    def select(self, rows: Indices) -> "AnswerCache":
        """Return the answers for these rows, which must ascend, and are renumbered from 0."""
        old_rows, worker_and_answer = np.divmod(self.codes, self._codes_per_row)
        kept = np.isin(old_rows, rows)
        new_rows = rows.searchsorted(old_rows[kept])
        return AnswerCache(self._net, new_rows * self._codes_per_row + worker_and_answer[kept])

    def shift_rows(self, offset: int) -> "AnswerCache":
        return AnswerCache(self._net, self.codes + offset * self._codes_per_row)

    def get_or_buy(self, rows: Indices, workers: Indices, points: Points) -> Labels:
        """Return each worker's answer for `points[row]`, buying only those that are not held."""
        if not len(self):
            return self._net.label(workers, points[rows])
        wanted = rows * self._codes_per_row + workers * self._classes
        nearest = self.codes.take(self.codes.searchsorted(wanted), mode="clip")
        answers = self._net.setting.labels.cast(nearest % self._classes)
        is_missing = nearest - nearest % self._classes != wanted
        answers[is_missing] = self._net.label(workers[is_missing], points[rows[is_missing]])
        return answers
