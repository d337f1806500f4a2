"""Which posts the center of a star must pass on to which players.

A player that reads a handle needs every post from which the handle is computed. Each post is
relayed to it once, the first time that it is needed. A player has its own replies already.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from pacwire.learning.sample import Indices
from pacwire.protocol.collaborative.board import Deferred, Post
from pacwire.protocol.collaborative.board_copies import CenterBoard

Reads = Mapping[int, Sequence[int]]
"""For each handle's place on the board, the players who read it."""


class Relay(NamedTuple):
    """The post at `place` on the board goes to `readers`, and each is sent its number of `bits`."""

    place: int
    post: Post
    readers: Indices
    bits: Indices


class RelayTracker:
    """Remembers who has what. A set of players is an integer, in which bit i is player i."""

    def __init__(self, board: CenterBoard, players: int) -> None:
        self._board = board
        self._players = players
        self._holders: defaultdict[int, int] = defaultdict(int)
        self._shortcuts: dict[int, tuple[int, int]] = {}

    def needs_more_than(self, bits: int, index: int, player: int) -> bool:
        """Whether the posts that the player lacks for this handle come to more than `bits`."""
        pending, seen = [index], set()
        while pending and bits >= 0:
            if (index := pending.pop()) not in seen and not self._holders[index] >> player & 1:
                seen.add(index)
                entry = self._board.entries[index]
                if isinstance(entry, Deferred):
                    pending += entry.inputs
                elif isinstance(entry, Post):
                    bits -= int(np.broadcast_to(entry.bits, len(entry.players)).sum())
        return bits < 0

    def add_shortcut(self, index: int, post: int, players: Sequence[int]) -> None:
        """These players get the handle's value from `post`, and not by computing it."""
        self._shortcuts[index] = post, self._as_set(players)

    def relays_for(self, reads: Reads) -> list[Relay]:
        """The relays that these reads need, in board order. They are then taken as made."""
        new_readers: defaultdict[int, int] = defaultdict(int)
        pending = [(index, self._as_set(readers)) for index, readers in reads.items()]
        while pending:
            index, readers = pending.pop()
            if lacking := readers & ~self._holders[index]:
                self._holders[index] |= lacking
                entry = self._board.entries[index]
                if isinstance(entry, Deferred):
                    post, direct = self._shortcuts.get(index, (index, 0))
                    pending += [(source, lacking & ~direct) for source in entry.inputs]
                    pending += [(post, lacking & direct)]
                else:
                    new_readers[index] |= lacking
        return [self._relay(index, new_readers[index]) for index in sorted(new_readers)]

    def _relay(self, index: int, reader_set: int) -> Relay:
        post = self._board.entries[index]
        assert isinstance(post, Post)
        readers = self._as_array(reader_set)
        written = np.zeros(self._players + 1, np.int64)  # CENTER indexes the extra last place
        written[np.asarray(post.players, np.int64)] = post.bits
        return Relay(index, post, readers, written.sum() - written[readers])

    def _as_set(self, players: Sequence[int]) -> int:
        members = np.zeros(self._players, np.bool_)
        members[players] = True
        return int.from_bytes(np.packbits(members, bitorder="little").tobytes(), "little")

    def _as_array(self, players: int) -> Indices:
        packed = np.frombuffer(players.to_bytes(self._players // 8 + 1, "little"), np.uint8)
        return np.flatnonzero(np.unpackbits(packed, bitorder="little")).astype(np.int32)
