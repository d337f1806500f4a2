"""A finished trial, as the evaluator is given it."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.center.registry import Aim
from pacwire.protocol import Cost
from pacwire.protocol.ledger import column_of
from pacwire.results.result import PlayerResult, Result
from pacwire.runtime.trial import Trial, TrialRecord
from pacwire.worlds.world import World

BUSIEST_WORKERS_KEPT = 1000


@dataclass(frozen=True)
class FinishedTrial:
    """For a checkpoint, `record` holds that moment's models, and only their scores are wanted."""

    protocol: str
    aim: Aim
    world: World
    trial: Trial
    record: TrialRecord
    is_checkpoint: bool = False

    @property
    def setting(self) -> Any:
        return self.trial.setting

    def result(self) -> Result:
        """A result with nothing scored yet."""
        return Result(
            protocol=self.protocol,
            seed=self.trial.seed,
            status=self.record.status,
            success=False,
            aim=self.aim,
            details=self.record.details,
            notes=[],
        )

    def players(self) -> list[PlayerResult]:
        """What each collaborator drew and sent, and whether it accepted a classifier."""
        costs = self.record.ledger.by_player()
        models = self.record.models
        return [
            PlayerResult(
                name=str(name),
                assigned=player in models and models[player].accepted,
                error=None,
                examples_drawn=costs.get(player, Cost()).examples_drawn,
                examples_sent=costs.get(player, Cost()).examples_sent,
            )
            for player, name in enumerate(self.world.parties)
        ]

    def worker_loads(self) -> dict[str, int]:
        """The labels bought from each of the busiest workers."""
        names = self.world.parties
        labels = column_of(self.record.ledger, "labels", len(names))[:-1]
        busiest = np.argsort(-labels, kind="stable")[:BUSIEST_WORKERS_KEPT].tolist()
        return {str(names[i]): int(labels[i]) for i in busiest if labels[i]}
