"""What a buyer of labels should do, in words."""

from collections.abc import Iterator, Sequence
from statistics import median

from pacwire.results.header import Results
from pacwire.results.intervals import mean_interval
from pacwire.results.standings import (
    Standing,
    cheapest,
    cheapest_to_stop,
    closest,
    hindsight,
    mean_over_seeds,
    ratio,
    references,
    standings,
    tolerance,
)

BASELINE = "repeated-labels"


def pool_verdicts(run: Results) -> list[str]:
    everybody = standings(run)
    learners = [each for each in everybody if each.scored]
    sentences = list(references(run))
    aim = f"within {tolerance(run)} of the true-label model"
    if winner := cheapest(learners):
        sentences.append(
            f"Cheapest {aim}: {winner.protocol}, at {_labels(run, winner.to_target or 0)}."
        )
        if len(winner.results[0].curve) > 1:
            sentences.append(hindsight(winner))
    elif learners:
        sentences.append(f"No protocol came {aim} on every seed. {closest(learners)}")
        sentences += _why_not(run)
    for each in everybody:
        sentences += _against_baseline(each, learners) if each.scored else [_no_model(each)]
    if learners:
        sentences.append(_advice(run, learners))
    return sentences


def _labels(run: Results, count: float) -> str:
    price = run.scenario["world"].get("price")
    return f"{count:,.0f} labels" + (f" (costing {round(count) * price:,.2f})" if price else "")


def _against_baseline(own: Standing, learners: Sequence[Standing]) -> Iterator[str]:
    if own.took_gold:
        yield f"{own.protocol} is not ranked: it took golden queries, and true labels are not free."
        return
    for baseline in (each for each in learners if each.protocol == BASELINE and each is not own):
        if own.to_target and baseline.to_target:
            outcome = "beats" if own.to_target < baseline.to_target else "does not beat"
            labels = ratio(own.to_target, baseline.to_target)
            yield f"{own.protocol} {outcome} {BASELINE}: it gets there on {labels} labels."
        elif own.to_target and not baseline.reached:
            yield f"{own.protocol} beats {BASELINE}, which never gets there."
        elif baseline.to_target and not own.reached:
            yield f"{own.protocol} loses to {BASELINE}: it never gets there."
        elif own.reached or baseline.reached:
            yield f"Neither clearly wins. {_record(own)} {_record(baseline)}"
        elif own.excess > baseline.excess:
            yield f"{own.protocol} loses to {BASELINE}: it ends with more error."


def _record(standing: Standing) -> str:
    seeds = f"{len(standing.reached)} of {len(standing.results)} seeds"
    at = f", at a median of {median(standing.reached):,.0f} labels" if standing.reached else ""
    return f"{standing.protocol} gets there on {seeds}{at}."


def _no_model(standing: Standing) -> str:
    if all(result.success for result in standing.results):
        return (
            f"{standing.protocol} found exactly the workers who err at most ε, and made no model."
        )
    statuses = ", ".join(sorted({result.status for result in standing.results}))
    return f"{standing.protocol} made no model ({statuses})."


def _why_not(run: Results) -> Iterator[str]:
    """Only the referee knows the workers' true errors."""
    best = mean_over_seeds(run, lambda result: result.details.get("best_worker_error")) or 0
    usual = mean_over_seeds(run, lambda result: result.details.get("mean_worker_error")) or 0
    world = run.scenario["world"]
    guessing = 1 - 1 / run.known["classes"]
    if usual >= guessing or (usual >= guessing - 0.02 and best > 0.2):
        yield "Nothing can help without true labels: a random worker is no better than guessing."
    elif best > 0.2 and (world["difficulty"] or world["like"]):
        yield (
            f"Little can help: even the best worker errs on {best:.0%}, and votes cannot remove a "
            "mistake that workers share."
        )
    elif best > 0.2:
        yield f"Even the best worker errs on {best:.0%}, so only more votes on each row can help."
    elif world["difficulty"] or world["gang"]:
        yield "Some workers are good, but those who err together can outvote them."
    elif any(result.status == "budget-spent" for result in run.results):
        yield "Some workers are good, so a larger budget may get there."


def _advice(run: Results, learners: Sequence[Standing]) -> str:
    """By where each stops, since a buyer cannot see the crossing."""
    budget = run.scenario["options"].get("budget")
    fair = [each for each in learners if not each.took_gold] or learners
    least_error = min(fair, key=lambda each: (len(each.scored) < len(each.results), each.excess))
    enough = None if budget else cheapest_to_stop(fair, run.scenario["epsilon"])
    best = enough or least_error
    opening = f"With a budget of {_labels(run, budget)}" if budget else "With no budget"
    errors = [result.test_error or 0 for result in best.scored]
    mean, low, high = mean_interval(errors)
    spread = f"95% interval {max(low, 0):.1%} to {min(high, 1):.1%} over {len(errors)} seeds"
    if len(errors) == 1:
        spread = "one seed; give --trials 5 for an interval"
    return (
        f"{opening}: use {best.protocol}{_how(run, best)}. "
        f"Expect to buy {_labels(run, best.cost)}, for an error of {mean:.1%} ({spread})."
    )


def _how(run: Results, best: Standing) -> str:
    details = [result.details for result in best.scored]
    if best.protocol == BASELINE:
        return f" at {run.scenario['options']['redundancy']} votes a row, and audition nobody"
    if "auditioned" not in details[0]:
        return ""
    how = f", and audition about {median(each['auditioned'] for each in details):,.0f} workers"
    if 2 * sum(bool(each.get("voted")) for each in details) > len(details):
        how += "; none is good enough to label alone, so it votes"
    return how
