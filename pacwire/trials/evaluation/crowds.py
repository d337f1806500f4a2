"""Scoring what a crowd's protocol ended with: a classifier, a set of workers, or labels."""

from dataclasses import replace

import numpy as np

from pacwire.protocol import CENTER
from pacwire.results.result import Result
from pacwire.trials.evaluation.finished import FinishedTrial
from pacwire.trials.evaluation.pac import evaluate_classifiers
from pacwire.trials.evaluation.tables import evaluate_against_reference
from pacwire.worlds.pool import LabellingCrowd
from pacwire.worlds.world import Accuracies


def evaluate_crowd(finished: FinishedTrial) -> Result:
    result, _ = evaluate_classifiers(finished, {CENTER: finished.trial.population.task}, {})
    return _with_workers(result, finished)


def evaluate_pool(finished: FinishedTrial) -> Result:
    crowd: LabellingCrowd = finished.trial.population
    holdout = crowd.holdout
    models = [model.classifier for model in finished.record.models.values()]
    predictions = [(holdout.metric.predictions(h, holdout.test.points), 1) for h in models]
    result = evaluate_against_reference(finished, holdout, predictions)
    errors = crowd.true_errors()
    facts = {
        "best_worker_error": errors.min().item(),
        "mean_worker_error": errors.mean().item(),
        "workers_err_together": crowd.errs_together,
    }
    return _with_workers(replace(result, details=result.details | facts), finished)


def evaluate_labels(finished: FinishedTrial) -> Result:
    accuracy, classifier_accuracy, agreement = Accuracies()
    if CENTER in finished.record.models and finished.world.accuracies:
        labels = finished.record.models[CENTER].classifier
        accuracies = finished.world.accuracies(labels, finished.trial.seed)
        accuracy, classifier_accuracy, agreement = accuracies
    error = None if accuracy is None else 1 - accuracy
    return replace(
        finished.result(),
        success=finished.record.status == "ok",
        worst_error=error,
        mean_error=error,
        aim="labels",
        scoring=None if accuracy is None else "truth",
        details=finished.record.details | ({} if agreement is None else {"agreement": agreement}),
        load=finished.worker_loads(),
        accuracy=accuracy,
        classifier_accuracy=classifier_accuracy,
    )


def _with_workers(result: Result, finished: FinishedTrial) -> Result:
    """Adds how good the workers were whom the protocol chose or banned, and their loads."""
    errors = finished.trial.population.true_errors()
    details = dict(result.details)
    if "banned" in details:
        perfect = np.flatnonzero(errors == 0)
        details["perfect_banned"] = int(np.isin(perfect, details["banned"]).sum())
    selected = np.isin(np.arange(len(errors)), details.get("selected", []))
    if selected.any():
        details["selected_error"] = float(errors[selected].mean())
    if finished.aim == "workers" and selected.any():
        status = finished.record.status
        found_exactly = np.array_equal(selected, errors <= finished.setting.epsilon)
        result = replace(
            result,
            status=status,
            success=status == "ok" and found_exactly,
            worst_error=float(errors[selected].max()),
        )
    return replace(result, details=details, load=finished.worker_loads())
