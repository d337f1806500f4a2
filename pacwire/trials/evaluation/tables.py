"""Scoring models of a real table on test rows, by the user's metric."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pacwire.learning import Hypothesis, Sample
from pacwire.learning.metrics import Predictions
from pacwire.learning.sample import Indices
from pacwire.players.sources import SplitRows
from pacwire.protocol.collaborative.disclosure import disclosures
from pacwire.results.curves import meets
from pacwire.results.result import PlayerResult, PrivacySpent, Result
from pacwire.trials.evaluation.finished import FinishedTrial
from pacwire.trials.evaluation.scores import Scores, WeightedPredictions
from pacwire.trials.evaluation.site_files import evaluate_from_sums
from pacwire.worlds.holdout import NO_SITE, Holdout
from pacwire.worlds.sites import Sites


def evaluate_sites(finished: FinishedTrial) -> Result:
    """Where each site has its own model, a real site's is scored on that site's own test rows.

    Sites that were simulated share one population. So each of their models is scored on all the
    test rows, and the scores are averaged by the sites' sizes.
    """
    if finished.record.site_scores is not None:
        return _with_disclosures(evaluate_from_sums(finished), finished)
    sites: Sites = finished.trial.population
    holdout = sites.holdout
    models = {i: model.classifier for i, model in finished.record.models.items()}
    sizes = {i: sites[i].held for i in models}
    has_one_model = len(set(map(id, models.values()))) == 1 and len(models) == len(sites)
    predictions: WeightedPredictions = []
    own: WeightedPredictions = []
    if has_one_model:
        predictions = own = _on_all_rows(holdout, models, sizes)
    elif sum(sizes.values()):
        if holdout.owners is not None:
            own = [(_by_own_site(holdout, models, sizes), 1)]
        predictions = own if own and sites.are_real else _on_all_rows(holdout, models, sizes)
    result = evaluate_against_reference(finished, holdout, predictions)
    if finished.is_checkpoint:
        return result
    players = _with_site_scores(finished.players(), Scores(holdout, own))
    return _with_disclosures(replace(result, players=players), finished)


def evaluate_against_reference(
    finished: FinishedTrial, holdout: Holdout, predictions: WeightedPredictions
) -> Result:
    """No class holds a real table's labels, so the aim is to come within ε of a reference."""
    metric = holdout.metric
    scores = Scores(holdout, predictions)
    error = scores.error()
    result = replace(finished.result(), worst_error=error, mean_error=error, test_error=error)
    if finished.is_checkpoint:
        return replace(result, metric=metric.name, score=scores.score())
    result = _with_scores(result, scores)

    if holdout.has_reference:
        result = _with_reference(result, holdout)
    target = holdout.target
    if target is None and result.reference_score is not None:
        tolerance = finished.setting.epsilon
        target = result.reference_score + (-tolerance if metric.higher_is_better else tolerance)
    has_no_target = target is None and not holdout.has_reference
    is_good = result.score is not None if has_no_target else meets(result.score, target, metric)
    return replace(
        result,
        success=result.status in ("ok", "budget-spent") and is_good,
        commonest_error=Scores(holdout, [(holdout.majority_baseline(), 1)]).error(),
        target=target,
        aim="excess",
        scoring="held-out",
    )


def _with_reference(result: Result, holdout: Holdout) -> Result:
    predictions, kind = holdout.reference(holdout.training)
    reference = Scores(holdout, [(predictions, 1)])
    details = result.details | ({"reference_model": kind} if kind else {})
    if holdout.clean:
        clean = Scores(holdout, [(holdout.reference(holdout.clean).predictions, 1)])
        details |= {"clean_error": clean.error(), "clean_score": clean.score()}
    return replace(
        result,
        reference_error=reference.error(),
        reference_score=reference.score(),
        details=details,
    )


def with_own_rows_scores(result: Result, finished: FinishedTrial) -> Result:
    """For `collaborate`: adds the scores of each site's classifier on that site's held-out rows."""
    sites: Sequence[SplitRows] = finished.trial.population
    holdout = Holdout(
        hypotheses=finished.setting.hypotheses,
        metric=finished.setting.metric,
        training=Sample.join(site.learning for site in sites),
        test=Sample.join(site.held_out for site in sites),
        owners=np.repeat(np.arange(len(sites)), [len(site.held_out) for site in sites]),
    )
    models = {i: model.classifier for i, model in finished.record.models.items()}
    sizes = {i: sites[i].held for i in models}
    is_complete = len(models) == len(sites)
    scores = Scores(holdout, [(_by_own_site(holdout, models, sizes), 1)] if is_complete else [])
    if finished.is_checkpoint:
        return replace(result, metric=holdout.metric.name, score=scores.score())
    majority = Scores(holdout, [(holdout.majority_baseline(), 1)])
    result = _with_disclosures(result, finished)
    return replace(
        _with_scores(result, scores),
        test_error=scores.error(),
        players=_with_site_scores(result.players, scores) if is_complete else result.players,
        commonest_error=max(majority.error(rows) or 0 for rows in _rows_by_site(holdout).values()),
    )


def _with_disclosures(result: Result, finished: FinishedTrial) -> Result:
    """Adds what left each site and, under a privacy budget, what each spent."""
    ledger = finished.record.ledger
    disclosed = disclosures(ledger, len(result.players))
    players = [replace(each, disclosed=disclosed[i]) for i, each in enumerate(result.players)]
    rules = finished.setting.privacy
    if rules.epsilon is None:
        return replace(result, players=players)
    spent = ledger.privacy_by_player(rules.delta)
    return replace(
        result,
        players=[
            replace(each, privacy_epsilon=spent.get(i, 0.0)) for i, each in enumerate(players)
        ],
        privacy=PrivacySpent(
            epsilon=max(spent.values(), default=0.0), delta=rules.delta, noise=rules.noise
        ),
    )


def _with_scores(result: Result, scores: Scores) -> Result:
    holdout = scores.holdout
    majority = Scores(holdout, [(holdout.majority_baseline(), 1)])
    recall, precision = scores.recall_and_precision()
    class_counts = np.bincount(holdout.test.labels, minlength=2)
    facts = {
        "test_rows": len(holdout.test),
        "test_share": holdout.test_share,
        "minority_test_rows": int(class_counts.sum() - class_counts.max()),
    }
    return replace(
        result,
        metric=holdout.metric.name,
        score=scores.score(),
        commonest_score=majority.score(),
        recall=recall,
        precision=precision,
        jackknife={"model": scores.jackknife(), "commonest": majority.jackknife()},
        details=result.details | facts,
    )


def _with_site_scores(players: Sequence[PlayerResult], scores: Scores) -> list[PlayerResult]:
    rows_by_site = _rows_by_site(scores.holdout)
    scored = list(players)
    for site, rows in rows_by_site.items():
        scored[site] = replace(scored[site], test_rows=len(rows))
        if scores.predictions:
            scored[site] = replace(scored[site], error=scores.error(rows), score=scores.score(rows))
    return scored


def _rows_by_site(holdout: Holdout) -> dict[int, Indices]:
    if holdout.owners is None:
        return {}
    groups = _rows_by_value(holdout.owners)
    return {site: rows for site, rows in groups.items() if site != NO_SITE}


def _rows_by_value(values: Indices) -> dict[int, Indices]:
    order = values.argsort(kind="stable")
    distinct, starts = np.unique(values[order], return_index=True)
    return dict(zip(distinct.tolist(), np.split(order, starts[1:]), strict=True))


def _on_all_rows(
    holdout: Holdout, models: Mapping[int, Hypothesis], sizes: Mapping[int, int]
) -> WeightedPredictions:
    """Each distinct model's predictions, weighted by the rows of the sites that hold it."""
    distinct = {id(models[site]): models[site] for site in sorted(models)}  # not the hosts' order
    weights = Counter[int]()
    for site, model in models.items():
        weights[id(model)] += sizes[site]
    points = holdout.test.points
    return [(holdout.metric.predictions(h, points), weights[key]) for key, h in distinct.items()]


def _by_own_site(
    holdout: Holdout, models: Mapping[int, Hypothesis], sizes: Mapping[int, int]
) -> Predictions:
    """Each test row as its own site predicts it. A site with no model guesses the commonest label.

    A row of an unknown site goes to a site drawn at random, in proportion to the sites' sizes.
    """
    assert holdout.owners is not None
    owners = holdout.owners.copy()
    unknown = owners == NO_SITE
    shares = np.array(list(sizes.values())) / sum(sizes.values())
    owners[unknown] = np.random.default_rng(0).choice(list(sizes), unknown.sum(), p=shares)
    combined = holdout.majority_baseline()
    for site, rows in _rows_by_value(owners).items():
        if site in models:
            own = holdout.metric.predictions(models[site], holdout.test.points[rows])
            combined.labels[rows] = own.labels
            if own.probabilities is not None and combined.probabilities is not None:
                combined.probabilities[rows] = own.probabilities
    return combined
