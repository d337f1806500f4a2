"""What passes between the center and the hosts that hold its players.

This is the envelope. It depends on placement, so none of it is charged or hashed.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from pacwire.learning.spaces import Grid
from pacwire.protocol.board import Notice

Wanted = Literal["answers", "waits", "truth"]
CLOCK = Grid(2**62)  # the space of round numbers


class Batch(NamedTuple):
    """One host's share of a round.

    `code` is the board index of a request class, or of a function for the players to run alone.
    `payloads` has one entry for each player, or one for all.
    """

    notices: Sequence[Notice]
    code: int
    players: Sequence[int]
    payloads: Sequence[bytes]
    draws_left: int


class Answers(NamedTuple):
    """What a batch's players replied and drew, in order, and what stopped any of them."""

    payloads: list[bytes | None]
    drawn: list[int]
    tested: list[int]
    failures: dict[int, Exception]


class Frame(NamedTuple):
    """(worker, point) rows for one host of a crowd. For `waits`, the points are rounds."""

    wanted: Wanted
    workers: bytes
    points: bytes


class HostLost(BaseException):
    """A host died. Not an Exception, so that no protocol can carry on without its players."""


class Transport(Protocol):
    """Player i lives on host i mod `hosts`."""

    @property
    def hosts(self) -> int: ...

    def exchange(self, calls: Mapping[int, Batch | Frame]) -> Mapping[int, Any]:
        """Make one call to each of these hosts, and wait for all of them."""
