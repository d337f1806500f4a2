"""The center's only way to reach a simulated crowd."""

import operator
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from pacwire.errors import ProtocolError
from pacwire.learning.answers import places_in_groups
from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol.channel import Halt
from pacwire.protocol.crowds.envelope import CLOCK, Frame
from pacwire.protocol.crowds.label_channel import LabelChannel
from pacwire.protocol.crowds.setting import CrowdSetting
from pacwire.protocol.transport import Transport

MOST_REJECTED = 2**62


class CrowdNetwork(LabelChannel):
    """A center's connection to its workers. A crowd protocol is a function of one of these."""

    def __init__(
        self, setting: CrowdSetting, transport: Transport, rng: np.random.Generator
    ) -> None:
        super().__init__(setting, transport, rng)
        self.setting = setting
        """What the center knows."""
        self._rejected = 0
        # A stream of its own, so that the charge changes nothing that the protocol sees.
        self._rejections = np.random.Generator(cast(np.random.PCG64, rng.bit_generator).jumped())

    def draw(self, count: int, window: range | None = None) -> Points:
        """Fresh unlabelled points, uniform on the grid or a window of it. They count as drawn.

        So do the points that an oracle would have given outside the window, on the way to these.
        """
        count = operator.index(count)
        window = range(self._space.size) if window is None else window
        if not (window.step == 1 and 0 <= window.start < window.stop <= self._space.size):
            raise ProtocolError(f"a window is a run of one or more grid points, not {window}")
        self._afford(count, "examples_drawn", self.setting.bytes_per_example)
        points = self.rng.integers(window.start, window.stop, count)
        self._charge_center("Points", "examples_drawn", count)
        if count and len(window) < self._space.size:
            self._charge_rejected(count, len(window) / self._space.size)
        return points

    def _charge_rejected(self, kept: int, chance: float) -> None:
        """Only their number is drawn. They take no time, so `limits.draws` leaves them out."""
        if self._rejected + kept / chance > MOST_REJECTED:
            raise Halt("budget-spent", "The window rejects more draws than can be counted.")
        rejected = int(self._rejections.negative_binomial(kept, chance))
        self._rejected += rejected
        self._charge_center("Rejected", "examples_drawn", rejected)

    def _afford(self, count: int, unit: str, bytes_each: int, spared: int = 0) -> None:
        super()._afford(count, unit, bytes_each, self._rejected if unit == "examples_drawn" else 0)

    def label(self, workers: ArrayLike, points: ArrayLike) -> Labels:
        """Buy `workers[i]`'s answer for `points[i]`. The arrays broadcast together.

        A worker always gives the same answer for a point, and asking again is charged again.
        It takes one round, unless workers are intermittent: then each answers once an appearance,
        and this waits for the last.
        """
        who, what = self._rows(workers, points)
        if not who.size:
            return self.setting.labels.cast(np.zeros(who.shape))
        flat = who.ravel()
        if self.setting.intermittent:
            self._wait(int(np.bincount(flat, self._waits(flat)).max()) - 1)
        return self.setting.labels.cast(self._buy(flat, what.ravel())).reshape(who.shape)

    def first_to_appear(self, workers: ArrayLike) -> Indices:
        """Wait for any of these workers, and return all who are there for the next round."""
        who = np.unique(self._rows(workers, 0)[0])
        if not (self.setting.intermittent and len(who)):
            return who
        waits = self._waits(who)
        self._wait(int(waits.min()) - 1)
        self._present = (self._ledger._spent["rounds"], who[waits == waits.min()])
        return self._present[1].copy()

    def golden(self, points: ArrayLike) -> Labels:
        """The true labels of a list of points. Each is a golden query, and crosses no wire."""
        asked = np.atleast_1d(points)
        try:
            frame = Frame("truth", b"", self._space.pack(asked))
        except ValueError as error:
            raise ProtocolError(str(error)) from None
        self._afford(len(asked), "golden_queries", self.setting.bytes_per_example)
        payload = self._transport.exchange({0: frame})[0]
        self._transcript.add("golden", frame.points, payload)
        self._charge_center("Golden", "golden_queries", len(asked))
        return self.setting.labels.cast(self._replies.unpack(payload))

    _present: tuple[int, Indices] = (-1, np.zeros(0, np.int64))

    def _waits(self, workers: Indices) -> Indices:
        """For each row, the rounds from its worker's previous answer to this one."""
        now = self._ledger._spent["rounds"]
        earlier = places_in_groups(workers)
        waits = self._spread("waits", workers, now + earlier, CLOCK, CLOCK)
        if self._present[0] == now:
            waits[(earlier == 0) & np.isin(workers, self._present[1])] = 1
        return waits

    def _wait(self, rounds: int) -> None:
        self._transcript.add("wait", rounds)
        self._charge_center("Wait", "rounds", rounds)
