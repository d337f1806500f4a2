"""Buying answers from workers. Questions travel as arrays, and every row is charged."""

import math

import numpy as np
from numpy.typing import ArrayLike

from pacwire.errors import ProtocolError
from pacwire.learning.sample import Indices, Points
from pacwire.learning.spaces import Grid
from pacwire.protocol.channel import Channel, Halt, past_limit
from pacwire.protocol.crowds.envelope import Frame, FrameKind
from pacwire.protocol.crowds.setting import CrowdSetting, RecordedSetting
from pacwire.protocol.ledger import CENTER, Amount
from pacwire.protocol.transport import Transport

# Peak memory for one (worker, point) row of a round, from measurements.
BYTES_PER_LABEL = 80


class LabelChannel(Channel):
    """What the networks for simulated and recorded crowds share."""

    def __init__(
        self,
        setting: CrowdSetting | RecordedSetting,
        transport: Transport,
        rng: np.random.Generator,
    ) -> None:
        super().__init__(setting.limits, transport, rng)
        self._addresses = Grid(setting.workers)
        self._space = setting.space
        self._replies = Grid(setting.classes)
        self._budget = setting.options.budget
        self._prices = setting.prices
        self._bits_per_label = self._space.bits + self._replies.bits

    @property
    def labels_left(self) -> float:
        """The labels that `options.budget` and the limits on bits still allow, or infinity."""
        return min(self._labels_left_by_limit().values(), default=math.inf)

    @property
    def tightest_limit(self) -> str | None:
        """The setting that decides `labels_left`, such as "limits.bits = 9,000", or None."""
        left = self._labels_left_by_limit()
        return min(left, key=left.__getitem__, default=None)

    def _labels_left_by_limit(self) -> dict[str, float]:
        left: dict[str, float] = {}
        if budget := self._budget:
            left[f"options.budget = {budget:,}"] = budget - self._ledger._spent["labels"]
        if bits := self._limits.bits:
            left[f"limits.bits = {bits:,}"] = self.bits_left // self._bits_per_label
        if bits := self._limits.link_bits:
            left[f"limits.link_bits = {bits:,}"] = self.link_bits_left // self._bits_per_label
        return left

    def require_room(self, labels: int) -> None:
        """End the trial as `budget-spent` if a round would pass the budget or a limit.

        Call it before building large arrays of questions, so that the trial ends cleanly.

        Args:
            labels: How many labels the round would buy.

        Example:
            >>> def ask_too_much(net):
            ...     net.require_room(101)
            >>> given = {"settings": {"options.budget": 100}, "backend": "inprocess"}
            >>> pacwire.run("experts", protocols=ask_too_much, **given).results[0].status
            'budget-spent'
        """
        spent = self._ledger._spent["labels"]
        if self._budget is not None and spent + labels > self._budget:
            raise Halt(
                "budget-spent",
                f"The next step needs {labels:,} labels, and {self._budget - spent:,} of "
                f"options.budget = {self._budget:,} are left.",
            )
        self._require_bits(labels * self._bits_per_label)
        self._require_limits(labels, "labels", BYTES_PER_LABEL)

    def _require_limits(self, count: int, unit: str, bytes_each: int, exempt: int = 0) -> None:
        if self._ledger._spent[unit] - exempt + count > self._limits.draws:
            raise past_limit("draws")
        if count * bytes_each > self._limits.memory:
            raise past_limit("memory_gb")

    def _check_questions(self, workers: ArrayLike, points: ArrayLike) -> tuple[Indices, Points]:
        who, what = np.broadcast_arrays(np.asarray(workers), np.asarray(points))
        self.require_room(who.size)
        last = self._addresses.size - 1
        if who.size and not (who.dtype.kind in "iu" and who.min() >= 0 and who.max() <= last):
            raise ProtocolError(f"workers are numbered 0 to {last}")
        return who.astype(np.int64, copy=False), what

    def _buy(self, workers: Indices, points: Points) -> Indices:
        """Ask a 1-D array of questions in one round, charge for them, and return the answers."""
        whole = Frame("answers", self._addresses.pack(workers), self._space.pack(points))
        if self._transport.hosts == 1:
            payload = self._transport.exchange({0: whole})[0]
        else:
            parts = self._scatter("answers", workers, points, self._space, self._replies)
            payload = self._replies.pack(parts)
        self._transcript.add("labels", *whole[1:], payload)
        self._charge(workers)
        self._pay_workers(workers)
        return self._replies.unpack(payload)

    def _scatter(
        self, kind: FrameKind, workers: Indices, points: Points, space: Grid, replies: Grid
    ) -> Indices:
        """Send each row to its worker's host, and put the replies back in order."""
        answers = np.empty(len(workers), np.int64)
        host_of_row = workers % self._transport.hosts
        rows = {
            host: host_of_row == host for host in np.flatnonzero(np.bincount(host_of_row)).tolist()
        }
        frames = {
            host: Frame(kind, self._addresses.pack(workers[own]), space.pack(points[own]))
            for host, own in rows.items()
        }
        for host, payload in self._transport.exchange(frames).items():
            answers[rows[host]] = replies.unpack(payload)
        return answers

    def _charge(self, workers: Indices) -> None:
        """A row is two messages: a point goes down, and a class comes up."""
        rows: int | Indices
        if len(workers) > self._addresses.size:
            load = np.bincount(workers)
            workers = np.flatnonzero(load)
            rows = load[load > 0]
        else:
            workers = workers.astype(np.int32)
            rows = 1
        question: dict[str, Amount] = {
            "messages": rows,
            "total_bits": rows * self._space.bits,
            "wire_bytes": rows * (self._addresses.bytes_each + self._space.bytes_each),
        }
        answer: dict[str, Amount] = {
            "messages": rows,
            "labels": rows,
            "total_bits": rows * self._replies.bits,
            "wire_bytes": rows * self._replies.bytes_each,
        }
        self._ledger._begin_round()
        self._ledger._charge(self._phase, "down", "Question", workers, question)
        self._ledger._charge(self._phase, "up", "Answer", workers, answer)

    def _pay_workers(self, workers: Indices) -> None:
        if self._prices is None:
            return
        counts = np.bincount(self._prices.annotator_of_worker[workers])
        for number in np.flatnonzero(counts):
            annotator = self._prices.annotators[number]
            self._ledger._pay(self._phase, annotator.name, annotator.price * int(counts[number]))

    def _ask_expert(self, points: Points, bytes_each: int) -> Indices:
        """Buy true labels. They cross no link, and take no round."""
        try:
            frame = Frame("truth", b"", self._space.pack(points))
        except ValueError as error:
            raise ProtocolError(str(error)) from None
        self._require_limits(len(points), "golden_queries", bytes_each)
        payload = self._transport.exchange({0: frame})[0]
        self._transcript.add("golden", frame.points, payload)
        self._charge_center("Golden", "golden_queries", len(points))
        if self._prices and (expert := self._prices.expert):
            self._ledger._pay(self._phase, expert.name, expert.price * len(points))
        return self._replies.unpack(payload)

    def _charge_center(self, kind: str, unit: str, count: int) -> None:
        self._ledger._charge(self._phase, "local", kind, np.array([CENTER]), {unit: count})
