"""A host holds some of the players and answers for them. It is the same on every transport."""

from collections.abc import Callable, Mapping
from itertools import repeat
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
        act = self._action(self._board.notices[batch.code])
        payloads = batch.payloads if len(batch.payloads) > 1 else repeat(b"".join(batch.payloads))
        answers = Answers([], [], [], {})
        for player, payload in zip(batch.players, payloads, strict=False):
            me, reply = self._players[player], None
            me._oracle.reset_counts(batch.draws_left)
            # The others go on after a failure, or the ledger would depend on who shares a host.
            try:
                reply = act(me, payload)
            except Exception as error:
                if not answers.failures:
                    halted = isinstance(error, Halt)
                    answers.failures[player] = error if halted else blame(error, f"player {player}")
            answers.payloads.append(reply)
            answers.drawn.append(me._oracle.drawn)
            answers.tested.append(me._oracle.tested)
        return answers

    def _action(self, code: Any) -> Callable[[Collaborator, bytes], bytes | None]:
        if not isinstance(code, type):
            return lambda me, _: _no_reply(code(me))
        decode, reply_kind = self._codecs[code].decode, layout_of(code).reply
        encode = self._codecs[reply_kind].encode if reply_kind else _no_reply
        return lambda me, payload: encode(decode(payload).answer(me))

    def kept(self) -> dict[int, Kept]:
        return {player: me._kept for player, me in self._players.items() if me._kept}


def _no_reply(reply: object) -> bytes | None:
    if reply is not None:
        raise ProtocolError("a local step, or an answer annotated None, must not return a value")
    return None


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
