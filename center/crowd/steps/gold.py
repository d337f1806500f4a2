"""Test questions whose answers come from votes. They are bought only when first needed."""

from array import array

import numpy as np

from pacwire.center.crowd.steps.poll import Pool
from pacwire.center.crowd.steps.receipts import Receipts
from pacwire.center.crowd.steps.votes import vote
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork


class Gold:
    """At most `most` points, all labelled rightly with probability 1 − δ."""

    def __init__(self, net: CrowdNetwork, most: int, delta: float) -> None:
        self._net = net
        self._pool = Pool(net)
        self._most = most
        self._delta = delta
        # Arrays of the standard library, which grow in place.
        self._points = array("q")
        self._labels = array("q")
        self._held = array("q")

    def __len__(self) -> int:
        return len(self._points)

    @property
    def labels(self) -> Labels:
        return self._net.setting.labels.cast(np.array(self._labels))

    def extend(self, size: int) -> None:
        if size <= (done := len(self)):
            return
        net = self._net
        with net.phase("gold"):
            poll = self._pool.poll(size - done)
            labels = vote(poll, self._delta, net.setting.accuracy, self._most, done)
        self._points.frombytes(poll.points.tobytes())
        self._labels.frombytes(labels.astype(np.int64).tobytes())
        self._held.frombytes(poll.held().after(done).codes.tobytes())

    def exam(self, workers: Indices, turns: range) -> Labels:
        """The mistakes of all these workers, with a row for each turn."""
        self.extend(turns.stop)
        return self.mistakes(workers, np.arange(turns.start, turns.stop)[:, None])

    def mistakes(self, workers: Indices, turns: Indices | int) -> Labels:
        """Whether each worker gets its gold point wrong. The arrays broadcast together.

        A worker's vote serves as its answer. That does not flatter it, since the gold is right.
        """
        self.extend(int(np.max(turns)) + 1)
        workers, turns = np.broadcast_arrays(workers, turns)
        self._net.require_room(max(turns.size - len(self._held), 0))
        held, points, labels = map(np.asarray, (self._held, self._points, self._labels))
        with self._net.phase("select"):
            answers = Receipts(self._net, held).buy_the_rest(turns.ravel(), workers.ravel(), points)
        wrong: Labels = answers.reshape(turns.shape) != labels[turns]
        return wrong
