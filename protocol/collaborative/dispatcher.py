"""Deals a round out to the hosts, with what is new on the board, and merges their answers."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from pacwire.learning.sample import Indices
from pacwire.protocol.collaborative.board_copies import CenterBoard
from pacwire.protocol.collaborative.envelope import Batch, BatchReplies
from pacwire.protocol.transport import Transport


class Dispatcher:
    def __init__(self, board: CenterBoard, transport: Transport) -> None:
        self._board = board
        self._transport = transport
        self._code_index: dict[Callable[..., Any], int] = {}

    def deliver(
        self,
        code: Callable[..., Any],
        players: Indices,
        payloads: Sequence[bytes],
        draws_left: int,
        number: int,
    ) -> BatchReplies:
        """One call to each host involved; the answers come back in player order."""
        if code not in self._code_index:
            self._code_index[code] = self._board.add(code)._index
        self._board.drop_unreachable()
        positions = _positions_by_host(players, self._transport.hosts)
        has_own_payloads = len(payloads) > 1 and len(positions) > 1
        batches = {}
        for host, own in positions.items():
            batches[host] = Batch(
                *self._board.news_for(host),
                self._code_index[code],
                players[own].tolist(),
                [payloads[position] for position in own.tolist()] if has_own_payloads else payloads,
                draws_left,
                number,
            )
        return _merged(self._transport.exchange(batches), positions, len(players))


def _positions_by_host(players: Indices, hosts: int) -> dict[int, Indices]:
    if hosts == 1:
        return {0: np.arange(len(players))}
    host_of_player = players % hosts
    return {
        int(host): np.flatnonzero(host_of_player == host)
        for host in np.flatnonzero(np.bincount(host_of_player))
    }


def _merged(
    by_host: Mapping[int, BatchReplies], positions: Mapping[int, Indices], count: int
) -> BatchReplies:
    if len(by_host) == 1:
        return by_host[min(by_host)]
    merged = BatchReplies([None] * count, [0] * count, [0] * count, {}, {}, {})
    for host, answers in by_host.items():
        for position, payload, drawn, tested in zip(
            positions[host].tolist(), *answers[:3], strict=True
        ):
            merged.payloads[position] = payload
            merged.drawn[position] = drawn
            merged.tested[position] = tested
        merged.failures.update(answers.failures)
        merged.releases.update(answers.releases)
        for handle, readers in answers.reads.items():
            merged.reads.setdefault(handle, []).extend(readers)
    return merged
