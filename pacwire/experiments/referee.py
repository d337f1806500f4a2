"""The referee: the only code that sees true errors, and only once a trial is over."""

from collections.abc import Callable, Mapping
from statistics import fmean
from typing import Any, NamedTuple

from pacwire.experiments.catalog import Aim
from pacwire.experiments.results import PlayerResult
from pacwire.experiments.worlds.world import World
from pacwire.learning import Hypothesis, Listed
from pacwire.players.crowd import Crowd
from pacwire.players.sources import Score, Source
from pacwire.protocol import CENTER, Cost, Setting
from pacwire.randomness import generator
from pacwire.runtime.trial import Record, Trial


class Ruling(NamedTuple):
    """The fields of a result that only the referee can fill in."""

    status: str
    success: bool
    worst_error: float | None
    target: float
    scoring: str | None
    players: list[PlayerResult]


def judge(world: World, trial: Trial, record: Record, aim: Aim) -> Ruling:
    population = trial.population
    sources = {CENTER: population.task} if isinstance(population, Crowd) else enumerate(population)
    # Nothing is promised to an adversary.
    honest: dict[int, Source] = {i: source for i, source in dict(sources).items() if source.honest}
    score = _scorer(trial, honest, with_noise=aim == "minimax")
    scores = {i: score(i, record.kept[i].classifier) for i in honest if i in record.kept}
    errors = [each.error for each in scores.values()]
    error = None if not errors else fmean(errors) if aim == "mixture" else max(errors)

    target, hypotheses = trial.setting.epsilon, trial.setting.hypotheses
    if (aim == "minimax" or world.conflicting) and isinstance(hypotheses, Listed):
        target += min(max(score(i, h).error for i in honest) for h in hypotheses.members)
    assigned = all(i in record.kept and record.kept[i].accepted for i in honest)
    status = "unassigned" if record.status == "ok" and not assigned else record.status
    return Ruling(
        status=status,
        success=status == "ok" and error is not None and error <= target,
        worst_error=error,
        target=target,
        scoring=max((each.method for each in scores.values()), default=None),
        players=[] if isinstance(population, Crowd) else _players(world, record, scores),
    )


def _scorer(
    trial: Trial, sources: Mapping[int, Source], with_noise: bool
) -> Callable[[int, Hypothesis], Score]:
    setting, known = trial.setting, dict[Any, Score]()

    def score(player: int, h: Hypothesis) -> Score:
        source = sources[player]
        # One generator for all, so that it cannot matter which players share a classifier object.
        if (pair := (id(source), id(h))) not in known:
            known[pair] = source.score(h, setting.epsilon, generator(trial.seed, "referee"))
        eta = setting.noise[player] if with_noise and isinstance(setting, Setting) else 0
        return known[pair]._replace(error=eta + (1 - 2 * eta) * known[pair].error)

    return score


def _players(world: World, record: Record, scores: dict[int, Score]) -> list[PlayerResult]:
    assert isinstance(world.setting, Setting)
    costs, nothing = record.ledger.by_player(), Cost()
    return [
        PlayerResult(
            name=str(world.parties[player]),
            assigned=player in record.kept and record.kept[player].accepted,
            error=scores[player].error if player in scores else None,
            examples_drawn=costs.get(player, nothing).examples_drawn,
            examples_sent=costs.get(player, nothing).examples_sent,
        )
        for player in range(world.setting.k)
    ]
