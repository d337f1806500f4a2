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
from pacwire.players.collaborator import Collaborator, FinalModel, Meter, Oracle
from pacwire.players.crowd import Crowd, RecordedCrowd
from pacwire.players.guard import ReplyGuard
from pacwire.players.privacy import PrivacyAccount
from pacwire.players.sources import Source
from pacwire.protocol import CENTER, CrowdSetting, Halt, RecordedSetting, Setting
from pacwire.protocol.collaborative.board_copies import HostBoard
from pacwire.protocol.collaborative.codec import Codecs
from pacwire.protocol.collaborative.envelope import SILENCE, Batch, BatchReplies
from pacwire.protocol.collaborative.messages import layout_of
from pacwire.protocol.crowds.envelope import CLOCK, Frame
from pacwire.protocol.frozen import ReadOnly
from pacwire.randomness import generator
from pacwire.runtime.error_context import add_context, error_context


class Host(Protocol):
    def serve(self, call: Any, /) -> Any: ...

    def final_models(self) -> dict[int, FinalModel]: ...


class CollaboratorHost:
    def __init__(self, setting: Setting, sources: Mapping[int, Source], seed: int) -> None:
        self._read_only = ReadOnly(setting)
        setting = self._read_only.setting
        self._codecs = Codecs(setting)
        self._board = HostBoard(setting, self._codecs.decode)
        self._codecs.handle = self._board.handle
        self._final_models: dict[int, FinalModel] = {}
        self._dropouts = {i: s.dropout for i, s in sources.items() if s.dropout}
        self._meter = Meter()
        self._players = {}
        self._guards: dict[int, tuple[ReplyGuard, Oracle]] = {}
        self._accounts: dict[int, PrivacyAccount] = {}
        for i, source in sources.items():
            oracle = Oracle(source, setting.noise[i], seed, i, setting.labels, self._meter)
            account = None
            if setting.privacy.epsilon is not None:
                noise = partial(generator, seed, "privacy", i)
                account = PrivacyAccount(setting.privacy, setting.name_of(i), noise)
                self._accounts[i] = account
            if setting.privacy.is_restricted:
                self._guards[i] = ReplyGuard(setting.name_of(i), source.rows, account), oracle
            self._players[i] = Collaborator(
                i, oracle, setting, self._board, self._meter, seed, self._final_models, account
            )

    def serve(self, batch: Batch) -> BatchReplies:
        self._board.receive(batch.entries, batch.freed)
        code = self._board.code[batch.code]
        if isinstance(code, type):
            shared = len(batch.payloads) == 1
            payloads = [*batch.payloads] * len(batch.players) if shared else batch.payloads
            requests = self._codecs[code].decode(payloads)
            _, reply_kind, optional = layout_of(code)
        else:
            requests = repeat(SimpleNamespace(answer=code))
            reply_kind, optional = None, False
        away = {i for i, own in self._dropouts.items() if batch.round and own.misses(batch.round)}
        self._meter.restart(batch.draws_left)
        replies, errors = self._answer(batch.players, requests, away)
        if self._guards:
            self._withhold_forbidden(batch.players, replies, errors, optional)

        settled: dict[int, bytes | None] = {}
        for position, player in enumerate(batch.players) if optional or away else ():
            if player in away or position in errors:
                settled[position] = None
            elif optional and replies[position] is None:
                settled[position] = SILENCE
        encode = self._codecs[reply_kind].encode if reply_kind else _no_replies
        encoded = _encode(encode, replies, errors, settled)
        failures = {
            batch.players[s]: self._describe_failure(errors[s], batch.players[s])
            for s in sorted(errors)[:1]
        }
        if change := self._board.changed(recently=True):
            # Listed before any player, so that the error cannot depend on who shares a host.
            failures[CENTER] = add_context(change.error(), "the board")
        drawn = _in_order(self._meter.drawn, batch.players)
        tested = _in_order(self._meter.tested, batch.players)
        return BatchReplies(
            encoded, drawn, tested, failures, dict(self._meter.reads), dict(self._meter.releases)
        )

    def _answer(
        self, players: Sequence[int], requests: Iterator[Any], away: set[int]
    ) -> tuple[list[Any], dict[int, Exception]]:
        """Each player's reply, and its error if it raised one."""
        replies: list[Any] = []
        errors = {}
        present = self._players | dict.fromkeys(away) if away else self._players
        turns = zip(map(present.get, players), requests, strict=False)
        while len(replies) < len(players):
            try:
                for me, request in turns:
                    replies.append(None if me is None else request.answer(me))
                break
            except Exception as error:
                # The others go on, or the ledger would depend on who shares a host.
                errors[len(replies)] = error
                replies.append(None)
        return replies, errors

    def _describe_failure(self, error: Exception, player: int) -> Exception:
        return error if isinstance(error, Halt) else add_context(error, f"player {player}")

    def _withhold_forbidden(
        self,
        players: Sequence[int],
        replies: list[Any],
        errors: dict[int, Exception],
        is_optional: bool,
    ) -> None:
        """A reply that may not leave its site becomes that site's error, and is never encoded."""
        for position, player in enumerate(players):
            guard, oracle = self._guards[player]
            if position in errors:
                errors[position] = guard.redact(errors[position], has_read_rows=oracle.was_used)
            if guard.hides_row_counts:
                self._meter.drawn[player] = self._meter.tested[player] = 0
            try:
                guard.check(
                    replies[position], is_optional=is_optional, has_read_rows=oracle.was_used
                )
            except Halt as refusal:
                errors.setdefault(position, refusal)
                replies[position] = None

    def final_models(self) -> dict[int, FinalModel]:
        with error_context("the players"):
            self._read_only.require_unchanged()
        if change := self._board.changed():
            raise add_context(change.error(), "the board")
        return self._final_models


def _in_order(counts: Mapping[int, int], players: Sequence[int]) -> list[int]:
    return [counts.get(player, 0) for player in players] if counts else [0] * len(players)


def _encode(
    encode: Callable[[list[Any]], Sequence[bytes | None]],
    replies: list[Any],
    errors: dict[int, Exception],
    settled: Mapping[int, bytes | None],
) -> list[bytes | None]:
    """All at once if all is well. Otherwise one by one, to add each culprit to `errors`."""
    if not (errors or settled):
        with suppress(Exception):
            return list(encode(replies))
    encoded = [settled.get(position) for position in range(len(replies))]
    for position, reply in enumerate(replies):
        if position not in errors and position not in settled:
            try:
                [encoded[position]] = encode([reply])
            except Exception as error:
                errors[position] = error
    return encoded


def _no_replies(replies: list[Any]) -> list[None]:
    if any(reply is not None for reply in replies):
        raise ProtocolError("a local step, or an answer annotated None, must not return a value")
    return replies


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

    def final_models(self) -> dict[int, FinalModel]:
        return {}


def hosts_of_workers(
    setting: CrowdSetting | RecordedSetting, crowd: Crowd | RecordedCrowd, seed: int, count: int
) -> list[Callable[[], Host]]:
    return [partial(CrowdHost, setting, crowd)] * count
