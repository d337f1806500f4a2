"""The ledger as JSON Lines: one for each message, or for a worker's messages in a round."""

import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from pacwire.experiments.results import Result
from pacwire.files.export import writing
from pacwire.protocol.ledger import CENTER, UNITS

LOG_FORMAT = 1
_SUMMED = [unit for unit in UNITS if unit != "rounds"]


def lines_of(result: Result) -> Iterator[dict[str, Any]]:
    ledger, _, parties = result._from_run()
    for entry in ledger._entries:
        shared = {"format": LOG_FORMAT, "protocol": result.protocol, "seed": result.seed}
        shared |= {"round": entry.round, "phase": entry.phase, "direction": entry.direction}
        shared["kind"] = entry.kind
        shared["posted"] = entry.direction == "up" and entry.round in ledger._posted
        amounts = [np.broadcast_to(entry.amounts.get(u, 0), entry.players.shape) for u in _SUMMED]
        for player, *row in zip(entry.players.tolist(), *amounts, strict=True):
            line = shared | {"player": None if player == CENTER else parties[player]}
            if entry.audience is not None:
                line["audience"] = [parties[i] for i in entry.audience.tolist()]
            yield line | dict(zip(_SUMMED, map(int, row), strict=True))


def write_log(results: Iterable[Result], path: str | os.PathLike[str]) -> None:
    with writing(path), Path(path).open("x", encoding="utf-8") as file:
        for result in results:
            file.writelines(json.dumps(line) + "\n" for line in lines_of(result))
