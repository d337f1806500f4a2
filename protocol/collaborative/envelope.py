"""What passes between the center and a host of collaborators. None of it is charged or hashed."""

from collections.abc import Sequence
from typing import NamedTuple

from pacwire.protocol.collaborative.board import Notice

SILENCE = b""


class Batch(NamedTuple):
    """One host's share of a round.

    `code` is the board index of a request class, or of a function for the players to run alone.
    `payloads` has one entry for each player, or one for all. `round` is 0 for a local step.
    """

    notices: Sequence[Notice]
    code: int
    players: Sequence[int]
    payloads: Sequence[bytes]
    draws_left: int
    round: int


class Answers(NamedTuple):
    """What a batch's players replied and drew, in order, and what stopped any of them.

    A payload is None where there was no reply, and `SILENCE` where the player chose to give none.
    """

    payloads: list[bytes | None]
    drawn: list[int]
    tested: list[int]
    failures: dict[int, Exception]
