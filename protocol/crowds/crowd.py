"""The center's only way to reach a simulated crowd."""

import operator
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from pacwire.errors import ProtocolError
from pacwire.learning.answers import places_in_groups
from pacwire.learning.sample import Indices, Labels, Points
from pacwire.protocol.channel import Halt
from pacwire.protocol.crowds.envelope import CLOCK
from pacwire.protocol.crowds.label_channel import LabelChannel
from pacwire.protocol.crowds.setting import CrowdSetting
from pacwire.protocol.transport import Transport

MAX_REJECTED = 2**62  # the ledger counts in 64-bit integers


class CrowdNetwork(LabelChannel):
    """A center's connection to its workers. A crowd protocol is a function of one of these."""

    def __init__(
        self, setting: CrowdSetting, transport: Transport, rng: np.random.Generator
    ) -> None:
        super().__init__(setting, transport, rng)
        self.setting = setting
        """What the center knows."""
        self._rejected = 0
        # The round for which `first_to_appear` waited, and the workers who are there in it.
        self._present: tuple[int, Indices] = (-1, np.zeros(0, np.int64))
        # A stream of its own, so that the charge changes nothing that the protocol sees.
        self._rejections = np.random.Generator(cast(np.random.PCG64, rng.bit_generator).jumped())

    def draw(self, count: int, window: range | None = None) -> Points:
        """Draw fresh unlabelled points, uniformly. They are charged as `examples_drawn`.

        Args:
            count: How many points to draw.
            window: A range of the grid to draw from. The points that rejection sampling would have
                drawn outside it are charged too.

        Returns:
            The points, as integers. In a pool they are row numbers.

        Example:
            >>> def draw_five(net):
            ...     net.draw(5)
            >>> found = pacwire.run("experts", protocols=draw_five, backend="inprocess")
            >>> found.results[0].cost.examples_drawn
            5
        """
        count = operator.index(count)
        window = range(self._space.size) if window is None else window
        if not (window.step == 1 and 0 <= window.start < window.stop <= self._space.size):
            raise ProtocolError(f"a window is a run of one or more grid points, not {window}")
        self._require_limits(count, "examples_drawn", self.setting.bytes_per_example)
        points = self.rng.integers(window.start, window.stop, count)
        self._charge_center("Points", "examples_drawn", count)
        if count and len(window) < self._space.size:
            self._charge_rejected(count, len(window) / self._space.size)
        return points

    def _charge_rejected(self, kept: int, probability: float) -> None:
        """Charge the draws outside a window. They take no time, so `limits.draws` skips them."""
        if self._rejected + kept / probability > MAX_REJECTED:
            raise Halt("budget-spent", "The window rejects more draws than can be counted.")
        rejected = int(self._rejections.negative_binomial(kept, probability))
        self._rejected += rejected
        self._charge_center("Rejected", "examples_drawn", rejected)

    def _require_limits(self, count: int, unit: str, bytes_each: int, exempt: int = 0) -> None:
        super()._require_limits(
            count, unit, bytes_each, self._rejected if unit == "examples_drawn" else 0
        )

    def label(self, workers: ArrayLike, points: ArrayLike) -> Labels:
        """Buy `workers[i]`'s answer for `points[i]`. Each answer is charged as one label.

        A worker always gives the same answer for a point, and asking again is charged again. The
        call takes one round, unless workers are only sometimes available. Then a worker gives one
        answer each time it appears, and the call waits for the last answer.

        Args:
            workers: Workers' numbers, from 0.
            points: The points to label. The two arrays broadcast together.

        Returns:
            The answers, in the broadcast shape.

        Example:
            >>> def ask_three(net):
            ...     net.label([[0], [1], [2]], net.draw(10))
            >>> found = pacwire.run("experts", protocols=ask_three, backend="inprocess")
            >>> found.results[0].cost.labels, found.results[0].cost.rounds
            (30, 1)
        """
        who, what = self._check_questions(workers, points)
        if not who.size:
            return self.setting.labels.cast(np.zeros(who.shape))
        flat = who.ravel()
        if self.setting.intermittent:
            self._wait(int(np.bincount(flat, self._waits(flat)).max()) - 1)
        return self.setting.labels.cast(self._buy(flat, what.ravel())).reshape(who.shape)

    def first_to_appear(self, workers: ArrayLike) -> Indices:
        """Wait until at least one of these workers is available. The wait is charged as rounds.

        Args:
            workers: Workers' numbers.

        Returns:
            Those of them who are there for the next round: all, unless `world.availability` is set.

        Example:
            >>> def ask_whoever_comes(net):
            ...     net.label(net.first_to_appear([0, 1, 2]), net.draw(1))
            >>> found = pacwire.run("experts", protocols=ask_whoever_comes, backend="inprocess")
            >>> found.results[0].cost.labels
            3
        """
        who = np.unique(self._check_questions(workers, 0)[0])
        if not (self.setting.intermittent and len(who)):
            return who
        waits = self._waits(who)
        self._wait(int(waits.min()) - 1)
        self._present = (self._ledger._spent["rounds"], who[waits == waits.min()])
        return self._present[1].copy()

    def golden(self, points: ArrayLike) -> Labels:
        """Buy true labels from an expert. Each is charged as a golden query, and costs no bits.

        Args:
            points: The points to label.

        Returns:
            Their true labels.

        Example:
            >>> def ask_the_expert(net):
            ...     net.golden(net.draw(4))
            >>> found = pacwire.run("experts", protocols=ask_the_expert, backend="inprocess")
            >>> found.results[0].cost.golden_queries
            4
        """
        labels = self._ask_expert(np.atleast_1d(points), self.setting.bytes_per_example)
        return self.setting.labels.cast(labels)

    def _waits(self, workers: Indices) -> Indices:
        """Return, for each question, the rounds between its worker's last answer and this one."""
        now = self._ledger._spent["rounds"]
        earlier = places_in_groups(workers)
        waits = self._scatter("waits", workers, now + earlier, CLOCK, CLOCK)
        if self._present[0] == now:
            waits[(earlier == 0) & np.isin(workers, self._present[1])] = 1
        return waits

    def _wait(self, rounds: int) -> None:
        self._transcript.add("wait", rounds)
        self._charge_center("Wait", "rounds", rounds)
