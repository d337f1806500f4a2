"""The ledger as JSON Lines: one for each message, or for a worker's messages in a round."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pacwire.files.export import writing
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
        shared |= {"kind": entry.kind, "posted": posted}
        amounts = [np.broadcast_to(entry.amounts.get(u, 0), entry.players.shape) for u in _SUMMED]
        for player, *row in zip(entry.players.tolist(), *amounts, strict=True):
            line = shared | {"player": None if player == CENTER else parties[player]}
            if entry.audience is not None:
                line["audience"] = [parties[i] for i in entry.audience.tolist()]
            yield line | dict(zip(_SUMMED, map(int, row), strict=True))


def write_log(lines: Iterable[dict[str, Any]], path: str | os.PathLike[str]) -> None:
    with writing(path), Path(path).open("x", encoding="utf-8") as file:
        file.writelines(json.dumps(line) + "\n" for line in lines)
