"""Scoring a trial from the sums that sites return over their own test rows."""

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


def evaluate_from_sums(finished: FinishedTrial) -> Result:
    """No pooled model exists, so the result has no reference, and only a user's target."""
    layout = score_layout(finished.setting)
    by_site: list[SiteScore | None] = finished.record.site_scores or []
    result = replace(
        finished.result(),
        metric=layout.metric.name,
        aim="excess",
        target=finished.trial.population.target,
        scoring="held-out",
        jackknife={"model": [], "commonest": []},
        players=[
            _with_score(*pair, layout) for pair in zip(finished.players(), by_site, strict=True)
        ],
    )
    if not (scored := [each for each in by_site if each]):
        return result

    blocks = np.sum([each.sums for each in scored], axis=0)
    total = blocks.sum(axis=0)
    if finished.setting.privacy.epsilon is None:
        left_out = [total - block for block in blocks if block.any()]
    else:
        left_out = _simulate_jackknife(finished, layout, total, len(scored))
    counts = layout.class_counts(total)
    shares = counts / max(counts.sum(), 1)
    guessing = layout.guessing(total, shares)
    facts = {
        "test_rows": round(counts.sum()),
        "test_share": TEST_SHARE,
        "minority_test_rows": round(counts.sum() - counts.max()),
    }
    commonest = [layout.score(layout.guessing(each, shares)) for each in left_out]
    result = replace(
        result,
        commonest_error=layout.error(guessing),
        commonest_score=layout.score(guessing),
        jackknife={"model": [], "commonest": commonest},
        details=result.details | facts,
    )
    if not any(each.has_model for each in scored):
        return result

    error, score = layout.error(total), layout.score(total)
    recall, precision = layout.recall_and_precision(total)
    has_target = result.target is not None
    is_good = meets(score, result.target, layout.metric) if has_target else score is not None
    return replace(
        result,
        success=result.status in ("ok", "budget-spent") and is_good,
        worst_error=error,
        mean_error=error,
        test_error=error,
        score=score,
        recall=recall,
        precision=precision,
        jackknife={"model": list(map(layout.score, left_out)), "commonest": commonest},
    )


def _with_score(player: PlayerResult, own: SiteScore | None, layout: ScoreSums) -> PlayerResult:
    if own is None:
        return player
    sums = own.sums.sum(axis=0)
    player = replace(player, test_rows=round(layout.class_counts(sums).sum()))
    if not own.has_model:
        return player
    return replace(player, assigned=True, error=layout.error(sums), score=layout.score(sums))


def _simulate_jackknife(
    finished: FinishedTrial, layout: ScoreSums, total: Weights, sites: int
) -> list[Weights]:
    """Private sums come in one block, since each block would need noise of its own.

    So the sums are perturbed as leaving out a block would perturb them: by the variance of a count,
    and that of the noise. That costs no privacy, as it uses only what was released.
    """
    noise_variance = sites * (finished.setting.privacy.noise_multiplier * layout.sensitivity) ** 2
    deviations = np.sqrt((total.clip(0) + noise_variance) / (JACKKNIFE_BLOCKS - 1))
    rng = generator(finished.trial.seed, "jackknife")
    return [rng.normal(total, deviations) for _ in range(JACKKNIFE_BLOCKS)]
