"""A host holds some of the players and answers for them. It is the same on every transport."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import repeat
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.learning.spaces import Grid
from pacwire.players.collaborator import Collaborator, Kept, Oracle
from pacwire.players.crowd import Crowd, RecordedCrowd
from pacwire.players.sources import Source
from pacwire.protocol import CENTER, CrowdSetting, Halt, RecordedSetting, Setting
from pacwire.protocol.collaborative.board import Board
from pacwire.protocol.collaborative.codec import Codecs
from pacwire.protocol.collaborative.envelope import SILENCE, Answers, Batch
from pacwire.protocol.collaborative.messages import layout_of
from pacwire.protocol.crowds.envelope import CLOCK, Frame
from pacwire.protocol.frozen import Sealed
from pacwire.runtime.blame import blame, blamed


class Host(Protocol):
    def serve(self, call: Any, /) -> Any: ...

    def kept(self) -> dict[int, Kept]: ...


class CollaboratorHost:
    def __init__(self, setting: Setting, sources: Mapping[int, Source], seed: int) -> None:
        self._sealed = Sealed(setting)
        setting = self._sealed.setting
        self._codecs = Codecs(setting)
        self._board = Board(setting, self._codecs.decode)
        self._kept: dict[int, Kept] = {}
        self._attendance = {i: s.attendance for i, s in sources.items() if s.attendance}
        self._oracles = {
            player: Oracle(source, setting.noise[player], seed, player, setting.labels)
            for player, source in sources.items()
        }
        self._players = {
            player: Collaborator(player, oracle, setting, self._board, seed, self._kept)
            for player, oracle in self._oracles.items()
        }

    def serve(self, batch: Batch) -> Answers:
        self._board.notices += batch.notices
        code = self._board.notices[batch.code]
        if isinstance(code, type):
            shared = len(batch.payloads) == 1
            payloads = [*batch.payloads] * len(batch.players) if shared else batch.payloads
            requests = self._codecs[code].decode(payloads)
            _, reply_kind, optional = layout_of(code)
        else:
            requests = repeat(SimpleNamespace(answer=code))
            reply_kind, optional = None, False
        away = {i for i, own in self._attendance.items() if batch.round and own.misses(batch.round)}
        replies, errors, drawn, tested = self._answer(batch, requests, away)

        settled: dict[int, bytes | None] = {}
        for seat, player in enumerate(batch.players) if optional or away else ():
            if player in away or seat in errors:
                settled[seat] = None
            elif optional and replies[seat] is None:
                settled[seat] = SILENCE
        encode = self._codecs[reply_kind].encode if reply_kind else _no_replies
        encoded = _encode(encode, replies, errors, settled)
        failures = {
            batch.players[s]: _blamed(errors[s], batch.players[s]) for s in sorted(errors)[:1]
        }
        if change := self._board.changed(lately=True):
            # Listed before any player, so that the error cannot depend on who shares a host.
            failures[CENTER] = blame(change.error(), "the board")
        return Answers(encoded, drawn, tested, failures)

    def _answer(
        self, batch: Batch, requests: Iterator[Any], away: set[int]
    ) -> tuple[list[Any], dict[int, Exception], list[int], list[int]]:
        """Each seat's reply, error, draws and test draws."""
        replies, errors, drawn, tested = [], {}, [], []
        for player in batch.players:
            oracle = self._oracles[player]
            oracle.drawn = oracle.tested = 0
            oracle.draws_left = batch.draws_left
            # The others go on after a failure, or the ledger would depend on who shares a host.
            try:
                request = next(requests)
                replies.append(None if player in away else request.answer(self._players[player]))
            except Exception as error:
                errors[len(replies)] = error
                replies.append(None)
            drawn.append(oracle.drawn)
            tested.append(oracle.tested)
        return replies, errors, drawn, tested

    def kept(self) -> dict[int, Kept]:
        with blamed("the players"):
            self._sealed.require_unchanged()
        if change := self._board.changed():
            raise blame(change.error(), "the board")
        return self._kept


def _encode(
    encode: Callable[[list[Any]], Sequence[bytes | None]],
    replies: list[Any],
    errors: dict[int, Exception],
    settled: Mapping[int, bytes | None],
) -> list[bytes | None]:
    """All at once if all is well. Otherwise one by one, to add the culprits' seats to `errors`."""
    if not (errors or settled):
        with suppress(Exception):
            return list(encode(replies))
    encoded = [settled.get(seat) for seat in range(len(replies))]
    for seat, reply in enumerate(replies):
        if seat not in errors and seat not in settled:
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


def hosts_of_collaborators(
    setting: Setting, sources: Sequence[Source], seed: int, count: int
) -> list[Callable[[], Host]]:
    """A maker for each host, holding only that host's collaborators."""
    shares = [{i: sources[i] for i in range(host, setting.k, count)} for host in range(count)]
    return [partial(CollaboratorHost, setting, share, seed) for share in shares]


class CrowdHost:
    def __init__(self, setting: CrowdSetting | RecordedSetting, crowd: Any) -> None:
        self._addresses = Grid(setting.workers)
        self._space = setting.space
        self._replies = Grid(setting.classes)
        self._crowd = crowd

    def serve(self, frame: Frame) -> bytes:
        workers = self._addresses.unpack(frame.workers)
        if frame.wanted == "waits":
            return CLOCK.pack(self._crowd.waits(workers, CLOCK.unpack(frame.points)))
        points = self._space.unpack(frame.points)
        if frame.wanted == "truth":
            labels = self._crowd.truth(points)
        else:
            labels = self._crowd.answer(workers, points)
        return self._replies.pack(labels.view(np.uint8) if labels.dtype == bool else labels)

    def kept(self) -> dict[int, Kept]:
        return {}


def hosts_of_workers(
    setting: CrowdSetting | RecordedSetting, crowd: Crowd | RecordedCrowd, seed: int, count: int
) -> list[Callable[[], Host]]:
    return [partial(CrowdHost, setting, crowd)] * count
