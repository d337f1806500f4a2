"""The referee: the only code that sees true errors, and only once a trial is over."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from pacwire.experiments.catalog import Aim
from pacwire.experiments.results import PlayerResult
from pacwire.experiments.worlds.world import Accuracies, World
from pacwire.learning import Hypothesis, Listed
from pacwire.players.crowd import Crowd
from pacwire.players.sources import Score, Source
from pacwire.protocol import CENTER, Cost, RecordedSetting, Setting
from pacwire.protocol.setting import Common
from pacwire.randomness import generator
from pacwire.runtime.trial import Record, Trial

BUSIEST_KEPT = 1000


@dataclass(frozen=True, kw_only=True)
class Ruling:
    """The fields of a result that only the referee can fill in."""

    status: str
    success: bool
    worst_error: float | None
    target: float | None
    aim: Aim
    scoring: str | None
    details: dict[str, Any]
    players: list[PlayerResult] = field(default_factory=list)
    load: dict[str, int] = field(default_factory=dict)
    accuracy: float | None = None
    classifier_accuracy: float | None = None


def judge(world: World, trial: Trial, record: Record, aim: Aim) -> Ruling:
    population, setting = trial.population, trial.setting
    if isinstance(setting, RecordedSetting):
        return _judge_labels(world, trial, record)
    if not isinstance(population, Crowd):
        assert isinstance(population, Sequence)
        return _judge_classifiers(world, trial, setting, record, aim, dict(enumerate(population)))
    ruling = _judge_classifiers(world, trial, setting, record, aim, {CENTER: population.task})
    errors, details = population.true_errors(), dict(record.details)
    if "banned" in details:
        details["perfect_banned"] = int(
            np.isin(np.flatnonzero(errors == 0), details["banned"]).sum()
        )
    selected = np.isin(np.arange(len(errors)), details.get("selected", []))
    if selected.any():
        details["selected_error"] = float(errors[selected].mean())
    if aim == "workers" and selected.any():
        exact = record.status == "ok" and np.array_equal(selected, errors <= setting.epsilon)
        worst = float(errors[selected].max())
        ruling = replace(ruling, status=record.status, success=exact, worst_error=worst)
    return replace(ruling, details=details, load=_load(world, record))


def _judge_labels(world: World, trial: Trial, record: Record) -> Ruling:
    accuracy, learned, agreement = Accuracies()
    if CENTER in record.kept and world.accuracies:
        accuracy, learned, agreement = world.accuracies(record.kept[CENTER].classifier, trial.seed)
    return Ruling(
        status=record.status,
        success=record.status == "ok",
        worst_error=None if accuracy is None else 1 - accuracy,
        target=None,
        aim="labels",
        scoring=None if accuracy is None else "truth",
        details=record.details | ({} if agreement is None else {"agreement": agreement}),
        load=_load(world, record),
        accuracy=accuracy,
        classifier_accuracy=learned,
    )


def _load(world: World, record: Record) -> dict[str, int]:
    labels, names = record.ledger._column("labels", len(world.parties))[:-1], world.parties
    busiest = np.argsort(-labels, kind="stable")[:BUSIEST_KEPT].tolist()
    return {str(names[i]): int(labels[i]) for i in busiest if labels[i]}


def _judge_classifiers(
    world: World,
    trial: Trial,
    setting: Common,
    record: Record,
    aim: Aim,
    sources: dict[int, Source],
) -> Ruling:
    # Nothing is promised to an adversary.
    honest: dict[int, Source] = {i: source for i, source in sources.items() if source.honest}
    score = _scorer(setting, trial.seed, honest, with_noise=aim == "minimax")
    scores = {i: score(i, record.kept[i].classifier) for i in honest if i in record.kept}
    errors = [each.error for each in scores.values()]
    error = None if not errors else fmean(errors) if aim == "mixture" else max(errors)

    target, hypotheses = setting.epsilon, setting.hypotheses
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
        aim=aim,
        details=record.details,
        players=_players(world, record, scores) if isinstance(setting, Setting) else [],
    )


def _scorer(
    setting: Common, seed: int, sources: Mapping[int, Source], with_noise: bool
) -> Callable[[int, Hypothesis], Score]:
    known = dict[Any, Score]()

    def score(player: int, h: Hypothesis) -> Score:
        source = sources[player]
        # One generator for all, so that it cannot matter which players share a classifier object.
        if (pair := (id(source), id(h))) not in known:
            known[pair] = source.score(h, setting.epsilon, generator(seed, "referee"))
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
