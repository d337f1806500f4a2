"""The center's only way to reach a crowd. Questions travel as arrays, and every row is charged."""

import operator

import numpy as np
from numpy.typing import ArrayLike

from pacwire.errors import ProtocolError
from pacwire.learning.sample import Indices, Labels, Points
from pacwire.learning.spaces import Grid
from pacwire.protocol.channel import Channel, past_limit
from pacwire.protocol.ledger import CENTER, Amount
from pacwire.protocol.setting import CrowdSetting
from pacwire.protocol.transport import Frame, Transport

# Peak memory for one (worker, point) row of a round, from measurements.
BYTES_PER_LABEL = 60


class CrowdNetwork(Channel):
    """A center's connection to its workers. A crowd protocol is a function of one of these."""

    def __init__(
        self, setting: CrowdSetting, transport: Transport, rng: np.random.Generator
    ) -> None:
        super().__init__(setting.limits, transport, rng)
        self.setting = setting
        """What the center knows."""
        self._addresses = Grid(setting.workers)

    def draw(self, count: int) -> Points:
        """Fresh unlabelled points, uniform on the grid. They count as examples drawn."""
        count = operator.index(count)
        self._afford(count, "examples_drawn", self.setting.bytes_per_example)
        points = self.rng.integers(self.setting.space.size, size=count)
        center = np.array([CENTER])
        self._ledger._charge(self._phase, "local", "Points", center, {"examples_drawn": count})
        return points

    def label(self, workers: ArrayLike, points: ArrayLike) -> Labels:
        """One round: buy `workers[i]`'s answer for `points[i]`. The arrays broadcast together.

        A worker always gives the same answer for a point, and asking again is charged again.
        """
        who, what = np.broadcast_arrays(np.asarray(workers), np.asarray(points))
        if not who.size:
            return np.zeros(who.shape, np.bool_)
        self._afford(who.size, "labels", BYTES_PER_LABEL)
        shape, who, what = who.shape, who.ravel(), what.ravel()
        whole = self._frame(who, what)
        if (hosts := self._transport.hosts) == 1:
            answers = np.frombuffer(self._transport.exchange({0: whole})[0], np.bool_).copy()
        else:
            answers, homes = np.empty(len(who), np.bool_), who % hosts
            rows = {host: homes == host for host in np.flatnonzero(np.bincount(homes)).tolist()}
            frames = {host: self._frame(who[own], what[own]) for host, own in rows.items()}
            for host, payload in self._transport.exchange(frames).items():
                answers[rows[host]] = np.frombuffer(payload, np.bool_)
        self._record("labels", *whole, answers.tobytes())
        self._charge(who)
        return answers.reshape(shape)

    def _frame(self, workers: Indices, points: Points) -> Frame:
        try:
            addresses = self._addresses.pack(workers)
        except ValueError:
            raise ProtocolError(f"workers are numbered 0 to {self.setting.workers - 1}") from None
        return Frame(addresses, self.setting.space.pack(points))

    def _afford(self, count: int, unit: str, bytes_each: int) -> None:
        if self._ledger._spent[unit] + count > self._limits.draws:
            raise past_limit("draws")
        if count * bytes_each > self._limits.memory:
            raise past_limit("memory_gb")

    def _charge(self, workers: Indices) -> None:
        """A row is two messages: a point goes down, and one bit comes up."""
        rows: int | Indices
        if len(workers) > self.setting.workers:
            load = np.bincount(workers)
            workers, rows = np.flatnonzero(load), load[load > 0]
        else:
            workers, rows = workers.astype(np.int32), 1
        space = self.setting.space
        question: dict[str, Amount] = {
            "messages": rows,
            "total_bits": rows * space.bits,
            "wire_bytes": rows * (self._addresses.bytes_each + space.bytes_each),
        }
        answer = dict.fromkeys(("messages", "labels", "total_bits", "wire_bytes"), rows)
        self._ledger._begin_round()
        self._ledger._charge(self._phase, "down", "Question", workers, question)
        self._ledger._charge(self._phase, "up", "Answer", workers, answer)
