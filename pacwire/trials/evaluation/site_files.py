"""Scoring a trial from the sums that sites return over their own test rows."""

import math
from dataclasses import replace

import numpy as np

from pacwire.learning.sample import Weights
from pacwire.learning.score_sums import ScoreSums
from pacwire.randomness import generator
from pacwire.results.curves import meets
from pacwire.results.result import PlayerResult, Result
from pacwire.runtime.site_host import JACKKNIFE_BLOCKS, SiteScore, score_layout
from pacwire.trials.evaluation.finished import FinishedTrial
from pacwire.worlds.sites import TEST_SHARE

LARGEST_MARGIN_SHOWN = 0.1  # a site's private score that is less certain than this is left out


def evaluate_from_sums(finished: FinishedTrial) -> Result:
    """No pooled model exists, so the result has no reference, and only a user's target."""
    layout = score_layout(finished.setting)
    metric = layout.metric
    by_site: list[SiteScore | None] = finished.record.site_scores or []
    players = zip(finished.players(), by_site, strict=True)
    result = replace(
        finished.result(),
        metric=metric.name,
        aim="excess",
        target=finished.trial.population.target,
        scoring="held-out",
        jackknife={"model": [], "commonest": []},
        players=[_with_score(player, own, finished) for player, own in players],
    )
    if not (scored := [each for each in by_site if each]):
        return result

    blocks = np.sum([each.sums for each in scored], axis=0)
    total = blocks.sum(axis=0)
    if _is_private(finished):
        left_out = _simulate_jackknife(finished, total, len(scored))
    else:
        left_out = [total - block for block in blocks if block.any()]
    result = _with_guessing(result, layout, total, left_out)
    if not any(each.has_model for each in scored):
        return result

    error, score = _clipped(layout.error(total)), _clipped(layout.score(total), metric.largest)
    recall, precision = map(_clipped, layout.recall_and_precision(total))
    jackknife = list(map(layout.score, left_out))
    is_good = score is not None if result.target is None else meets(score, result.target, metric)
    return replace(
        result,
        success=result.status in ("ok", "budget-spent") and is_good,
        worst_error=error,
        mean_error=error,
        test_error=error,
        score=score,
        recall=recall,
        precision=precision,
        jackknife=result.jackknife | {"model": jackknife},
        notes=[_describe_margin(layout, jackknife)] if _is_private(finished) else [],
    )


def _with_guessing(
    result: Result, layout: ScoreSums, total: Weights, left_out: list[Weights]
) -> Result:
    """Adds the numbers of test rows, and the scores of always guessing their commonest label."""
    counts = layout.class_counts(total)
    shares = counts / max(counts.sum(), 1)
    guessing = layout.guessing(total, shares)
    facts = {
        "test_rows": round(counts.sum()),
        "test_share": TEST_SHARE,
        "minority_test_rows": round(counts.sum() - counts.max()),
    }
    jackknife = [layout.score(layout.guessing(each, shares)) for each in left_out]
    return replace(
        result,
        commonest_error=layout.error(guessing),
        commonest_score=layout.score(guessing),
        jackknife=result.jackknife | {"commonest": jackknife},
        details=result.details | facts,
    )


def _with_score(
    player: PlayerResult, own: SiteScore | None, finished: FinishedTrial
) -> PlayerResult:
    if own is None:
        return player
    layout, sums = score_layout(finished.setting), own.sums.sum(axis=0)
    rows = round(layout.class_counts(sums).sum())
    player = replace(player, test_rows=rows, assigned=own.has_model)
    if _is_private(finished):
        jackknife = list(map(layout.score, _simulate_jackknife(finished, sums, sites=1)))
        if _margin(jackknife) > LARGEST_MARGIN_SHOWN:
            return player
    if not own.has_model:
        return player
    score = _clipped(layout.score(sums), layout.metric.largest)
    return replace(player, error=_clipped(layout.error(sums)), score=score)


def _is_private(finished: FinishedTrial) -> bool:
    return finished.setting.privacy.epsilon is not None


def _clipped(value: float | None, largest: float = 1.0) -> float | None:
    """Noise can take a score out of its range. The jackknife is not clipped, or it would shrink."""
    return None if value is None else min(max(value, 0.0), largest)


def _simulate_jackknife(finished: FinishedTrial, total: Weights, sites: int) -> list[Weights]:
    """Private sums come in one block, since each block would need noise of its own.

    So the sums are perturbed as leaving out a block would perturb them: by the variance of a count,
    and that of the noise. That costs no privacy, as it uses only what was released.
    """
    setting = finished.setting
    noise = setting.privacy.noise_multiplier * score_layout(setting).sensitivity
    deviations = np.sqrt((total.clip(0) + sites * noise**2) / (JACKKNIFE_BLOCKS - 1))
    rng = generator(finished.trial.seed, "jackknife")
    return [rng.normal(total, deviations) for _ in range(JACKKNIFE_BLOCKS)]


def _margin(jackknife: list[float | None]) -> float:
    """Two standard errors."""
    variance = float(np.var(np.array(jackknife, np.float64)))
    return math.inf if math.isnan(variance) else 2 * math.sqrt((len(jackknife) - 1) * variance)


def _describe_margin(layout: ScoreSums, jackknife: list[float | None]) -> str:
    metric, margin = layout.metric, _margin(jackknife)
    size = "any amount" if math.isinf(margin) else f"about {metric.format_difference(margin)}"
    return f"Its {metric.title} comes from noisy counts, and could be off by {size}."
