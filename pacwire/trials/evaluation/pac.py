"""Scoring classifiers against a PAC target: an error of at most ε."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from statistics import fmean
from typing import Any

from pacwire.learning import Hypothesis, Listed
from pacwire.players.sources import MeasuredError, Scored
from pacwire.randomness import generator
from pacwire.results.result import Result
from pacwire.trials.evaluation.finished import FinishedTrial
from pacwire.trials.evaluation.tables import with_own_rows_scores


def evaluate_collaborators(finished: FinishedTrial) -> Result:
    # Nothing is promised to an adversary.
    honest = {i: source for i, source in enumerate(finished.trial.population) if source.honest}
    # A minimax protocol's loss is against the noisy labels.
    noise = dict(enumerate(finished.setting.noise)) if finished.aim == "minimax" else {}
    result, errors = evaluate_classifiers(finished, honest, noise)
    players = [replace(each, error=errors.get(i)) for i, each in enumerate(finished.players())]
    result = replace(result, players=players)
    return with_own_rows_scores(result, finished) if finished.setting.rows else result


def evaluate_classifiers(
    finished: FinishedTrial, honest: Mapping[int, Scored], noise: Mapping[int, float]
) -> tuple[Result, dict[int, float]]:
    """The result, and the true error of each honest party that ended with a classifier."""
    models = finished.record.models
    measure = _measurer(finished, honest, noise)
    measured = {i: measure(i, models[i].classifier) for i in honest if i in models}
    errors = {i: each.error for i, each in measured.items()}
    combine = fmean if finished.aim == "mixture" else max
    error = combine(errors.values()) if errors else None

    target = finished.setting.epsilon
    hypotheses = finished.setting.hypotheses
    none_suits_all = finished.aim == "minimax" or finished.world.ground_truth.conflicting
    if none_suits_all and isinstance(hypotheses, Listed):
        target += min(max(measure(i, h).error for i in honest) for h in hypotheses.members)

    status = finished.record.status
    if status == "ok" and not all(i in models and models[i].accepted for i in honest):
        status = "unassigned"
    result = replace(
        finished.result(),
        status=status,
        success=status == "ok" and error is not None and error <= target,
        worst_error=error,
        mean_error=fmean(errors.values()) if errors else None,
        target=target,
        scoring=max((each.method for each in measured.values()), default=None),
    )
    return result, errors


def _measurer(
    finished: FinishedTrial, sources: Mapping[int, Scored], noise: Mapping[int, float]
) -> Callable[[int, Hypothesis], MeasuredError]:
    """A function that gives a classifier's error for a player, measuring each pair only once."""
    setting = finished.setting
    known = dict[Any, MeasuredError]()

    def measure(player: int, h: Hypothesis) -> MeasuredError:
        source = sources[player]
        if (pair := (id(source), id(h))) not in known:
            # One stream for all, so that it cannot matter which players share a classifier object.
            rng = generator(finished.trial.seed, "evaluator")
            known[pair] = source.score(h, setting.epsilon, rng)
        error, method = known[pair]
        return MeasuredError(setting.labels.mistake_rate(error, noise.get(player, 0)), method)

    return measure
