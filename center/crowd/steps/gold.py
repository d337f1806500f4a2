"""Step 1 of the three-step algorithm: test questions whose answers come from large votes."""

from array import array

import numpy as np

from pacwire.center.crowd.steps.answer_cache import AnswerCache
from pacwire.center.crowd.steps.votes import vote
from pacwire.center.crowd.steps.worker_pool import WorkerPool
from pacwire.center.printed import is_printed
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork


class Gold:
    """Up to `max_size` points, all labelled rightly with probability 1 − δ.

    A point is bought only when a test first needs it. As printed, they are all bought at once.
    """

    def __init__(self, net: CrowdNetwork, max_size: int, delta: float) -> None:
        self._net = net
        self._pool = WorkerPool(net)
        self._max_size = max_size
        self._delta = delta
        # Arrays of the standard library, which grow in place.
        self._points = array("q")
        self._labels = array("q")
        self._answer_codes = array("q")
        if is_printed(net.setting):
            self.extend(max_size)

    def __len__(self) -> int:
        return len(self._points)

    @property
    def labels(self) -> Labels:
        return self._net.setting.labels.cast(np.array(self._labels))

    def extend(self, size: int) -> None:
        """Vote on more points, until there are this many."""
        if size <= (done := len(self)):
            return
        net = self._net
        with net.phase("gold"):
            ballot = self._pool.open_vote(size - done)
            labels = vote(ballot, self._delta, net.setting.accuracy, self._max_size, done)
        self._points.frombytes(ballot.points.tobytes())
        self._labels.frombytes(labels.astype(np.int64).tobytes())
        if not is_printed(net.setting):  # the thesis pays for votes and tests separately
            self._answer_codes.frombytes(ballot.collect_answers().shift_rows(done).codes.tobytes())

    def test_all(self, workers: Indices, questions: range) -> Labels:
        """Give all these workers all these questions. Return mistakes, a row for each question."""
        self.extend(questions.stop)
        return self.test(workers, np.arange(questions.start, questions.stop)[:, None])

    def test(self, workers: Indices, questions: Indices | int) -> Labels:
        """Return whether each worker gets its question wrong. The arrays broadcast together.

        If a worker voted on the point, that vote is its answer. This gives it no advantage,
        because the voted label is the true one.
        """
        self.extend(int(np.max(questions)) + 1)
        workers, questions = np.broadcast_arrays(workers, questions)
        self._net.require_room(max(questions.size - len(self._answer_codes), 0))
        held, points, labels = map(np.asarray, (self._answer_codes, self._points, self._labels))
        with self._net.phase("select"):
            answers = AnswerCache(self._net, held).get_or_buy(
                questions.ravel(), workers.ravel(), points
            )
        wrong: Labels = answers.reshape(questions.shape) != labels[questions]
        return wrong
