"""What passes between the center and a host of collaborators. None of it is charged or hashed."""

import operator
from collections.abc import Mapping, Sequence
from pickle import PickleBuffer
from typing import Any, NamedTuple, SupportsIndex

from pacwire.protocol.collaborative.board import BoardEntry

SILENCE = b""
LARGE_BYTES = 2**18


class Batch(NamedTuple):
    """One host's share of a round.

    `entries` are new on the board, by index, and the center has no more use for the `freed` ones.
    `code` is the board index of a request class, or of a function for the players to run alone.
    `payloads` has one entry for each player, or one for all. `round` is 0 for a local step.
    """

    entries: Mapping[int, BoardEntry]
    freed: Sequence[int]
    code: int
    players: Sequence[int]
    payloads: Sequence[bytes]
    draws_left: int
    round: int


class BatchReplies(NamedTuple):
    """What a batch's players replied and drew, in order, and what stopped any of them.

    A payload is None where there was no reply, and `SILENCE` where the player chose to give none.
    `reads` gives, for each handle that was read, the players who read it.
    `releases` gives, for each player, the noise multiplier of each private release that it made.
    """

    payloads: list[bytes | None]
    drawn: list[int]
    tested: list[int]
    failures: dict[int, Exception]
    reads: dict[int, list[int]]
    releases: dict[int, list[float]]

    @property
    def is_large(self) -> bool:
        """Judged by the first reply. It decides only how the bytes are handled."""
        return len(self.payloads[0] or b"") > LARGE_BYTES

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """Ray copies a PickleBuffer straight into shared memory, and bytes by way of the pickle."""
        if not self.is_large or operator.index(protocol) < 5:
            return BatchReplies, tuple(self)
        return _from_buffers, ([each and PickleBuffer(each) for each in self.payloads], *self[1:])


def _from_buffers(buffers: list[Any], *rest: Any) -> BatchReplies:
    return BatchReplies([each and bytes(each) for each in buffers], *rest)
