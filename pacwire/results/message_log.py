"""The ledger as JSON Lines: one for each message, or for a worker's messages in a round."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from pacwire.files.writing import Location, write_new
from pacwire.protocol import Ledger
from pacwire.protocol.ledger import CENTER, UNITS, entries_of

LOG_FORMAT = 1
_SUMMED = [unit for unit in UNITS if unit != "rounds"]


def lines_of(
    ledger: Ledger, parties: Sequence[Any], protocol: str, seed: int
) -> Iterator[dict[str, Any]]:
    for entry, posted in entries_of(ledger):
        shared = {"format": LOG_FORMAT, "protocol": protocol, "seed": seed}
        shared |= {"round": entry.round, "phase": entry.phase, "direction": entry.direction}
        shared |= {"kind": entry.kind, "posted": posted, "relayed": entry.relayed is not None}
        amounts = [np.broadcast_to(entry.amounts.get(u, 0), entry.players.shape) for u in _SUMMED]
        for player, *row in zip(entry.players.tolist(), *amounts, strict=True):
            line = shared | {"player": None if player == CENTER else parties[player]}
            if entry.audience is not None:
                line["audience"] = [parties[i] for i in entry.audience.tolist()]
            yield line | dict(zip(_SUMMED, map(int, row), strict=True))


def write_log(lines: Iterable[dict[str, Any]], path: Location) -> None:
    write_new({path: (f"{json.dumps(line)}\n".encode() for line in lines)})
