"""The referee: the only code that sees true errors, and only once a trial is over."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any, cast

import numpy as np

from pacwire.center.registry import Aim
from pacwire.learning import Hypothesis, Listed
from pacwire.players.sources import Rows, Score, Scored
from pacwire.protocol import CENTER, Cost, Setting
from pacwire.protocol.ledger import column_of
from pacwire.protocol.setting import LearningSetting
from pacwire.randomness import generator
from pacwire.results.curves import within
from pacwire.results.result import PlayerResult
from pacwire.runtime.trial import Record, Trial
from pacwire.worlds.holdout import Holdout
from pacwire.worlds.pool import LabellingCrowd
from pacwire.worlds.sites import Sites
from pacwire.worlds.world import Accuracies, World

BUSIEST_KEPT = 1000


@dataclass(frozen=True, kw_only=True)
class Evaluation:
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
    mean_error: float | None = None
    test_error: float | None = None
    reference_error: float | None = None
    commonest_error: float | None = None
    accuracy: float | None = None
    classifier_accuracy: float | None = None


def judge_collaborators(world: World, trial: Trial, record: Record, aim: Aim) -> Evaluation:
    setting = cast(Setting, trial.setting)
    # Nothing is promised to an adversary.
    honest = {i: source for i, source in enumerate(trial.population) if source.honest}
    # A minimax protocol's loss is against the noisy labels.
    noise = dict(enumerate(setting.noise)) if aim == "minimax" else {}
    evaluation, scores = _judge_classifiers(world, trial, record, aim, honest, noise)
    commonest = _commonest_error(trial.population) if setting.rows else None
    return replace(evaluation, players=_players(world, record, scores), commonest_error=commonest)


def _commonest_error(players: Sequence[Rows]) -> float:
    """The worst player's error, if everybody always gave the table's commonest label."""
    commonest = np.bincount(np.concatenate([rows.learning.labels for rows in players])).argmax()
    return max(float((rows.referee.labels != commonest).mean()) for rows in players)


def judge_crowd(world: World, trial: Trial, record: Record, aim: Aim) -> Evaluation:
    evaluation, _ = _judge_classifiers(
        world, trial, record, aim, {CENTER: trial.population.task}, {}
    )
    return _with_workers(evaluation, world, trial, record, aim)


def judge_pool(world: World, trial: Trial, record: Record, aim: Aim) -> Evaluation:
    crowd: LabellingCrowd = trial.population
    error = crowd.holdout.error_of(record.kept[CENTER].classifier) if record.kept else None
    evaluation = _judge_excess(crowd.holdout, trial, record, error)
    errors = crowd.true_errors()
    evaluation.details.update(
        best_worker_error=errors.min().item(), mean_worker_error=errors.mean().item()
    )
    return _with_workers(evaluation, world, trial, record, aim)


def _with_workers(
    evaluation: Evaluation, world: World, trial: Trial, record: Record, aim: Aim
) -> Evaluation:
    """Adds how good the workers were whom the protocol chose or banned, and their loads."""
    errors = trial.population.true_errors()
    details = dict(evaluation.details)
    if "banned" in details:
        perfect = np.flatnonzero(errors == 0)
        details["perfect_banned"] = int(np.isin(perfect, details["banned"]).sum())
    selected = np.isin(np.arange(len(errors)), details.get("selected", []))
    if selected.any():
        details["selected_error"] = float(errors[selected].mean())
    if aim == "workers" and selected.any():
        good = errors <= cast(LearningSetting, trial.setting).epsilon
        exact = record.status == "ok" and np.array_equal(selected, good)
        worst = float(errors[selected].max())
        evaluation = replace(evaluation, status=record.status, success=exact, worst_error=worst)
    return replace(evaluation, details=details, load=_load(world, record))


def judge_labels(world: World, trial: Trial, record: Record, aim: Aim) -> Evaluation:
    accuracy, learned, agreement = Accuracies()
    if CENTER in record.kept and world.accuracies:
        accuracy, learned, agreement = world.accuracies(record.kept[CENTER].classifier, trial.seed)
    return Evaluation(
        status=record.status,
        success=record.status == "ok",
        worst_error=None if accuracy is None else 1 - accuracy,
        mean_error=None if accuracy is None else 1 - accuracy,
        target=None,
        aim="labels",
        scoring=None if accuracy is None else "truth",
        details=record.details | ({} if agreement is None else {"agreement": agreement}),
        load=_load(world, record),
        accuracy=accuracy,
        classifier_accuracy=learned,
    )


def _load(world: World, record: Record) -> dict[str, int]:
    labels = column_of(record.ledger, "labels", len(world.parties))[:-1]
    names = world.parties
    busiest = np.argsort(-labels, kind="stable")[:BUSIEST_KEPT].tolist()
    return {str(names[i]): int(labels[i]) for i in busiest if labels[i]}


def _judge_classifiers(
    world: World,
    trial: Trial,
    record: Record,
    aim: Aim,
    honest: Mapping[int, Scored],
    noise: Mapping[int, float],
) -> tuple[Evaluation, dict[int, Score]]:
    setting = cast(LearningSetting, trial.setting)
    score = _scorer(setting, trial.seed, honest, noise)
    scores = {i: score(i, record.kept[i].classifier) for i in honest if i in record.kept}
    errors = [each.error for each in scores.values()]
    error = None if not errors else fmean(errors) if aim == "mixture" else max(errors)

    target = setting.epsilon
    hypotheses = setting.hypotheses
    if (aim == "minimax" or world.facts.conflicting) and isinstance(hypotheses, Listed):
        target += min(max(score(i, h).error for i in honest) for h in hypotheses.members)
    assigned = all(i in record.kept and record.kept[i].accepted for i in honest)
    status = "unassigned" if record.status == "ok" and not assigned else record.status
    evaluation = Evaluation(
        status=status,
        success=status == "ok" and error is not None and error <= target,
        worst_error=error,
        mean_error=fmean(errors) if errors else None,
        target=target,
        scoring=max((each.method for each in scores.values()), default=None),
        aim=aim,
        details=record.details,
    )
    return evaluation, scores


def _scorer(
    setting: LearningSetting, seed: int, sources: Mapping[int, Scored], noise: Mapping[int, float]
) -> Callable[[int, Hypothesis], Score]:
    known = dict[Any, Score]()

    def score(player: int, h: Hypothesis) -> Score:
        source = sources[player]
        # One generator for all, so that it cannot matter which players share a classifier object.
        if (pair := (id(source), id(h))) not in known:
            known[pair] = source.score(h, setting.epsilon, generator(seed, "referee"))
        error, method = known[pair]
        return Score(setting.labels.mistake_rate(error, noise.get(player, 0)), method)

    return score


def _players(world: World, record: Record, scores: dict[int, Score]) -> list[PlayerResult]:
    costs = record.ledger.by_player()
    nothing = Cost()
    return [
        PlayerResult(
            name=str(world.parties[player]),
            assigned=player in record.kept and record.kept[player].accepted,
            error=scores[player].error if player in scores else None,
            examples_drawn=costs.get(player, nothing).examples_drawn,
            examples_sent=costs.get(player, nothing).examples_sent,
        )
        for player in range(world.setting.parties)
    ]


def judge_sites(world: World, trial: Trial, record: Record, aim: Aim) -> Evaluation:
    sites: Sites = trial.population
    known = {id(kept.classifier): kept.classifier for kept in record.kept.values()}
    errors = {place: sites.holdout.error_of(h) for place, h in known.items()}
    scores = {i: Score(errors[id(kept.classifier)], "held-out") for i, kept in record.kept.items()}
    # Where each site ends with a model of its own, each row has an equal say.
    sizes = [sites[i].held for i in scores]
    error = None
    if sum(sizes):
        error = round(fmean([score.error for score in scores.values()], sizes), 12)
    evaluation = _judge_excess(sites.holdout, trial, record, error)
    return replace(evaluation, players=_players(world, record, scores))


def _judge_excess(
    holdout: Holdout, trial: Trial, record: Record, error: float | None
) -> Evaluation:
    """No class holds a real table's labels, so the aim is to come within ε of a reference."""
    target = holdout.reference_error + cast(LearningSetting, trial.setting).epsilon
    return Evaluation(
        status=record.status,
        success=record.status in ("ok", "budget-spent") and within(error, target),
        worst_error=error,
        mean_error=error,
        test_error=error,
        reference_error=holdout.reference_error,
        commonest_error=holdout.commonest_error,
        target=target,
        aim="excess",
        scoring="held-out",
        details=record.details | holdout.details,
    )
