"""A host holds some of the players and answers for them. It is the same on every transport."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat
from types import SimpleNamespace
from typing import Any

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.learning.spaces import Grid
from pacwire.players.collaborator import Collaborator, Kept
from pacwire.players.crowd import Crowd, RecordedCrowd
from pacwire.players.sources import Source
from pacwire.protocol import CrowdSetting, Halt, RecordedSetting, Setting
from pacwire.protocol.board import Board
from pacwire.protocol.codec import Codecs
from pacwire.protocol.messages import layout_of
from pacwire.protocol.transport import CLOCK, Answers, Batch, Frame
from pacwire.runtime.blame import blame


class CollaboratorHost:
    def __init__(self, setting: Setting, sources: Mapping[int, Source], seed: int) -> None:
        self._codecs = Codecs(setting)
        self._board = Board(setting, self._codecs.decode)
        self._players = {
            player: Collaborator(player, source, setting, self._board, seed)
            for player, source in sources.items()
        }

    def serve(self, batch: Batch) -> Answers:
        self._board.notices += batch.notices
        code, count = self._board.notices[batch.code], len(batch.players)
        if isinstance(code, type):
            payloads = batch.payloads if len(batch.payloads) > 1 else [*batch.payloads] * count
            requests, reply_kind = self._codecs[code].decode(payloads), layout_of(code).reply
        else:
            assert callable(code)
            requests, reply_kind = repeat(SimpleNamespace(answer=code)), None
        players, replies, errors = [self._players[i] for i in batch.players], [], {}
        drawn, tested, draws_left = [], [], batch.draws_left
        for me in players:
            oracle = me._oracle
            oracle.drawn, oracle.tested, oracle.draws_left = 0, 0, draws_left
            # The others go on after a failure, or the ledger would depend on who shares a host.
            try:
                replies.append(next(requests).answer(me))
            except Exception as error:
                errors[len(replies)] = error
                replies.append(None)
            drawn.append(oracle.drawn)
            tested.append(oracle.tested)
        encode = self._codecs[reply_kind].encode if reply_kind else _no_replies
        encoded = _encode(encode, replies, errors)
        failures = {
            batch.players[s]: _blamed(errors[s], batch.players[s]) for s in sorted(errors)[:1]
        }
        return Answers(encoded, drawn, tested, failures)

    def kept(self) -> dict[int, Kept]:
        return {player: me._kept for player, me in self._players.items() if me._kept}


def _encode(
    encode: Callable[[list[Any]], Sequence[bytes | None]],
    replies: list[Any],
    errors: dict[int, Exception],
) -> list[bytes | None]:
    """All at once if all is well. Otherwise one by one, to add the culprits' seats to `errors`."""
    if not errors:
        with suppress(Exception):
            return list(encode(replies))
    encoded: list[bytes | None] = [None] * len(replies)
    for seat, reply in enumerate(replies):
        if seat not in errors:
            try:
                [encoded[seat]] = encode([reply])
            except Exception as error:
                errors[seat] = error
    return encoded


def _no_replies(replies: list[Any]) -> list[None]:
    if any(reply is not None for reply in replies):
        raise ProtocolError("a local step, or an answer annotated None, must not return a value")
    return replies


def _blamed(error: Exception, player: int) -> Exception:
    return error if isinstance(error, Halt) else blame(error, f"player {player}")


class CrowdHost:
    def __init__(
        self, setting: CrowdSetting | RecordedSetting, crowd: Crowd | RecordedCrowd
    ) -> None:
        self._addresses, self._space = Grid(setting.workers), setting.space
        self._replies, self._crowd = Grid(setting.classes), crowd

    def serve(self, frame: Frame) -> bytes:
        workers, crowd = self._addresses.unpack(frame.workers), self._crowd
        if frame.wanted == "answers":
            answers = crowd.answer(workers, self._space.unpack(frame.points))
            return self._replies.pack(answers.view(np.uint8) if answers.dtype == bool else answers)
        assert isinstance(crowd, Crowd)
        if frame.wanted == "waits":
            return CLOCK.pack(crowd.waits(workers, CLOCK.unpack(frame.points)))
        return crowd.task.target.predict(self._space.unpack(frame.points)).tobytes()

    def kept(self) -> dict[int, Kept]:
        return {}


Host = CollaboratorHost | CrowdHost
