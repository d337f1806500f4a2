"""What every network shares: the ledger, the transcript hash, phases and the limit on draws."""

import copy
import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from pacwire.protocol.ledger import Cost, Ledger
from pacwire.protocol.options import Limits
from pacwire.protocol.transcript import Transcript
from pacwire.protocol.transport import Transport


class Halt(Exception):
    """Raise it to end a trial with a status, such as `crowd-too-small`, and the reason.

    `outcome` is what the protocol would have returned, if it has anything worth scoring.
    """

    def __init__(self, status: str, reason: str, outcome: Any = None) -> None:
        super().__init__(status, reason)
        self.outcome = outcome
        self.status = status
        self.reason = reason


class LimitReached(Halt):
    """The channel's own reason to end a trial."""


def past_limit(key: str) -> Halt:
    return LimitReached("budget-spent", f"The trial reached limits.{key}. Raise it to go further.")


class Checkpoint(NamedTuple):
    cost: Cost
    uplink_bits: int
    outcome: Any


class Channel:
    def __init__(self, limits: Limits, transport: Transport, rng: np.random.Generator) -> None:
        self.rng = rng
        """The center's private randomness."""
        self._limits = limits
        self._transport = transport
        self._ledger = Ledger()
        self._transcript = Transcript()
        self._phase = "main"
        self._details: dict[str, Any] = {}
        self._notes: list[str] = []
        self._checkpoints: list[Checkpoint] = []
        self._shrink_checkpoint: Callable[[Any], Any] | None = None
        # Set once players have read more than `limits.link_bits` could pay for.
        self._has_unpaid_reads = False

    @contextmanager
    def phase(self, name: str) -> Iterator[None]:
        """Charge what happens inside the `with` block to this phase."""
        outer = self._phase
        self._phase = str(name)
        try:
            yield
        finally:
            self._phase = outer

    def report(self, **details: Any) -> None:
        """Add plain facts, such as a number of passes, to the result's `details`. Not costs."""
        self._details |= json.loads(json.dumps(details, default=_plain, allow_nan=False))

    def note(self, sentence: str) -> None:
        """Add a sentence for the user to the result's `notes`."""
        self._notes.append(str(sentence))

    def checkpoint(self, h: Any) -> None:
        """Keep a classifier, or a handle to one, with the cost so far, for the result's `curve`.

        It is free, and no party learns anything: the evaluator scores it afterwards. A trial that
        reaches a limit or its budget ends with its last checkpoint.
        """
        if self._shrink_checkpoint and self._checkpoints:  # only the last can become the result
            last = self._checkpoints.pop()
            self._checkpoints.append(last._replace(outcome=self._shrink_checkpoint(last.outcome)))
        self._checkpoints.append(
            Checkpoint(self._ledger.total, self._ledger._uplink_bits, copy.deepcopy(h))
        )

    @property
    def bits_left(self) -> float:
        """What remains of `limits.bits`, or infinity."""
        return (self._limits.bits or math.inf) - self._ledger._spent["total_bits"]

    @property
    def link_bits_left(self) -> float:
        """What remains of `limits.link_bits`, or infinity."""
        if self._has_unpaid_reads:
            return 0
        return (self._limits.link_bits or math.inf) - self._ledger._spent["link_bits"]

    def _require_bits(self, bits: int, links: int = 1) -> None:
        """End the trial if `bits`, sent over this many links, would pass a limit."""
        if bits > self.bits_left:
            raise past_limit("bits")
        if bits * links > self.link_bits_left:
            raise past_limit("link_bits")


class TrialLog(NamedTuple):
    """What a network recorded. The runtime reads it once the protocol has ended."""

    ledger: Ledger
    transcript: str
    details: dict[str, Any]
    notes: list[str]
    has_unpaid_reads: bool


def trial_log_of(net: Channel) -> TrialLog:
    transcript = net._transcript.hexdigest()
    return TrialLog(net._ledger, transcript, net._details, net._notes, net._has_unpaid_reads)


def shrink_checkpoints(net: Channel, shrink: Callable[[Any], Any] | None) -> None:
    net._shrink_checkpoint = shrink


def checkpoints_of(net: Channel) -> list[Checkpoint]:
    return net._checkpoints


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"report takes numbers, text and lists of them, not {type(value).__name__}")
