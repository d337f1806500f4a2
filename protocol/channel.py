"""What every network shares: the ledger, the transcript hash, phases and the limit on draws."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import msgpack
import numpy as np

from pacwire.protocol.ledger import Ledger
from pacwire.protocol.options import Limits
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


def past_limit(key: str) -> Halt:
    return Halt("budget-spent", f"The trial reached limits.{key}. Raise it to go further.")


class Channel:
    def __init__(self, limits: Limits, transport: Transport, rng: np.random.Generator) -> None:
        self.rng = rng
        """The center's private randomness."""
        self._limits = limits
        self._transport = transport
        self._ledger = Ledger()
        self._transcript = hashlib.sha256()
        self._phase = "main"
        self._details: dict[str, Any] = {}
        self._notes: list[str] = []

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

    def _record(self, *event: Any) -> None:
        self._transcript.update(msgpack.packb(event))


class Minutes(NamedTuple):
    """What a network recorded. The runtime reads it once the protocol has ended."""

    ledger: Ledger
    transcript: str
    details: dict[str, Any]
    notes: list[str]


def minutes_of(net: Channel) -> Minutes:
    return Minutes(net._ledger, net._transcript.hexdigest(), net._details, net._notes)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"report takes numbers, text and lists of them, not {type(value).__name__}")
