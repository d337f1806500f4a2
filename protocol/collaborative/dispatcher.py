"""Deals a round out to the hosts, with what is new on the board, and merges their answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pacwire.learning.sample import Indices
from pacwire.protocol.collaborative.board import Board
from pacwire.protocol.collaborative.envelope import Answers, Batch
from pacwire.protocol.transport import Transport


class Dispatcher:
    def __init__(self, board: Board, transport: Transport) -> None:
        self._board = board
        self._transport = transport
        self._code_index: dict[Callable[..., Any], int] = {}
        self._delivered = [0] * transport.hosts

    def deliver(
        self,
        code: Callable[..., Any],
        players: Indices,
        payloads: Sequence[bytes],
        draws_left: int,
        number: int,
    ) -> Answers:
        """One call to each host involved; the answers come back in player order."""
        if code not in self._code_index:
            self._code_index[code] = self._board.add(code)
        seats = _seats_by_host(players, self._transport.hosts)
        dealt = len(payloads) > 1 and len(seats) > 1
        batches = {}
        for host, own in seats.items():
            batches[host] = Batch(
                self._board.notices[self._delivered[host] :],
                self._code_index[code],
                players[own].tolist(),
                [payloads[seat] for seat in own.tolist()] if dealt else payloads,
                draws_left,
                number,
            )
            self._delivered[host] = len(self._board.notices)
        return _merged(self._transport.exchange(batches), seats, len(players))


def _seats_by_host(players: Indices, hosts: int) -> dict[int, Indices]:
    if hosts == 1:
        return {0: np.arange(len(players))}
    homes = players % hosts
    return {int(host): np.flatnonzero(homes == host) for host in np.flatnonzero(np.bincount(homes))}


def _merged(by_host: Mapping[int, Answers], seats: Mapping[int, Indices], count: int) -> Answers:
    if len(by_host) == 1:
        return by_host[min(by_host)]
    merged = Answers([None] * count, [0] * count, [0] * count, {})
    for host, answers in by_host.items():
        for seat, payload, drawn, tested in zip(seats[host].tolist(), *answers[:3], strict=True):
            merged.payloads[seat] = payload
            merged.drawn[seat] = drawn
            merged.tested[seat] = tested
        merged.failures.update(answers.failures)
    return merged
