"""The referee: the only code that sees true errors, and only once a trial is over."""

from collections.abc import Callable
from typing import Any

from pacwire.experiments.results import PlayerResult, Result
from pacwire.experiments.worlds.world import World
from pacwire.players.crowd import Crowd
from pacwire.players.sources import Score
from pacwire.protocol import CENTER, Cost
from pacwire.randomness import generator
from pacwire.runtime.blame import blame
from pacwire.runtime.trial import Record, Trial


def judge(name: str, world: World, trial: Trial, record: Record, seconds: float) -> Result:
    setting = trial.setting
    try:
        scores = _scores(trial, record)
    except Exception as error:
        raise blame(error, "the referee") from error
    players = _players(world, trial, record, scores)
    everybody_assigned = all(player.assigned for player in players)
    status = "unassigned" if record.status == "ok" and not everybody_assigned else record.status
    worst = max((score.error for score in scores.values()), default=None)
    for_user: Callable[[Any], Any] = world.for_user or (lambda h: h)
    classifiers = {
        world.names[player] if world.names else player: for_user(kept.classifier)
        for player, kept in sorted(record.kept.items())
    }
    return Result(
        protocol=name,
        seed=trial.seed,
        status=status,
        success=status == "ok" and worst is not None and worst <= setting.epsilon,
        worst_error=worst,
        transcript=record.transcript,
        seconds=round(seconds, 4),
        cost=record.ledger.total,
        phases=record.ledger.by_phase(),
        sizes=setting.options.sizes,
        erm="exact" if setting.hypotheses.exact else "heuristic",
        scoring=max((score.method for score in scores.values()), default=None),
        players=players,
        details=record.details,
        notes=record.notes,
        _live=(record.ledger, classifiers),
    )


def _scores(trial: Trial, record: Record) -> dict[int, Score]:
    population = trial.population
    sources: Any = {CENTER: population.task} if isinstance(population, Crowd) else population
    scores = {}
    for player, (h, _) in sorted(record.kept.items()):
        rng = generator(trial.seed, "referee", player)
        scores[player] = sources[player].score(h, trial.setting.epsilon, rng)
    return scores


def _players(
    world: World, trial: Trial, record: Record, scores: dict[int, Score]
) -> list[PlayerResult]:
    if isinstance(trial.population, Crowd):
        return []
    costs, nothing = record.ledger.by_player(), Cost()
    return [
        PlayerResult(
            name=world.names[player] if world.names else str(player),
            assigned=player in record.kept and record.kept[player].accepted,
            error=scores[player].error if player in scores else None,
            examples_drawn=costs.get(player, nothing).examples_drawn,
            examples_sent=costs.get(player, nothing).examples_sent,
        )
        for player in range(len(trial.population))
    ]
