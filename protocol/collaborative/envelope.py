"""What passes between the center and a host of collaborators. None of it is charged or hashed."""

from collections.abc import Sequence
from typing import NamedTuple

from pacwire.protocol.collaborative.board import Notice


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
