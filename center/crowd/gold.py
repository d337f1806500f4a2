"""Test questions whose answers come from votes. They are bought only when first needed."""

from array import array

import numpy as np

from pacwire.center.crowd.poll import Poll, Pool, buy_unless_held
from pacwire.center.crowd.votes import vote
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork


class Gold:
    """At most `most` points, all labelled rightly with probability 1 − δ."""

    def __init__(self, net: CrowdNetwork, most: int, delta: float) -> None:
        self._net, self._pool, self._most, self._delta = net, Pool(net), most, delta
        # Arrays of the standard library, which grow in place.
        self._points, self._labels, self._held = array("q"), array("b"), array("q")

    def __len__(self) -> int:
        return len(self._points)

    @property
    def labels(self) -> Labels:
        return np.array(self._labels, np.bool_)

    def extend(self, size: int) -> None:
        if size <= (done := len(self)):
            return
        net = self._net
        with net.phase("gold"):
            poll = Poll(self._pool, net.draw(size - done))
            labels = vote(poll, self._delta, net.setting.accuracy, self._most, done)
        self._points.frombytes(poll.points.tobytes())
        self._labels.frombytes(labels.tobytes())
        self._held.frombytes((poll.held() + done * 2 * net.setting.workers).tobytes())

    def mistakes(self, workers: Indices, turns: Indices | int) -> Labels:
        """Whether each worker gets its gold point wrong. The arrays broadcast together.

        A worker's vote serves as its answer. That does not flatter it, since the gold is right.
        """
        workers, turns = np.broadcast_arrays(workers, turns)
        self.extend(int(turns.max()) + 1)
        self._net.require_room(max(turns.size - len(self._held), 0))
        held, points, labels = map(np.asarray, (self._held, self._points, self._labels))
        with self._net.phase("select"):
            answers = buy_unless_held(self._net, held, turns.ravel(), workers.ravel(), points)
        wrong: Labels = answers.reshape(turns.shape) != labels[turns]
        return wrong
