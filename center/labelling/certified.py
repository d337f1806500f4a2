"""Label every item at least cost, with a bound on how many labels differ from the expert's.

With probability 1 − δ, at most B = floor(εN) of the N labels differ from the expert's, whatever
the cheap annotators do. The one assumption is that the expert has one label for each item,
whenever asked. `certification/walk.py` has the proof.

An item is *open* until the expert labels it or it *passes*, which makes its cheap label final. The
*walk* goes through the open items from the surest, and has the expert *audit* a random share p of
them. It ends when more than c audits have found errors. p and c follow from B and δ. In each batch:

1. Rank the open items by doubt: the estimated probability that the likeliest label is wrong.
2. Buy more cheap answers where they are expected to save more than they cost.
3. Send the expert some of the most doubtful items, which the walk is not expected to reach.
4. Take a block of the surest open items, fix their labels, and audit each with probability p.
5. Pass the block's other items in order, until audit number c + 1 of the job finds an error.

To finish, pass the surest open items if fewer than B have passed, and have the expert label the
rest. If the budget cannot pay for that, certify a larger ε from a random sample.
"""

import math
from typing import Any

import numpy as np

from pacwire.center.labelling.certification import (
    Certificate,
    CertifiedLabels,
    Collected,
    LabellingJob,
    Progress,
)
from pacwire.center.labelling.certification.batch import BatchDraft
from pacwire.center.labelling.certification.label_sources import sources_of
from pacwire.center.labelling.certification.markets import RecordedMarket, SimulatedMarket
from pacwire.center.labelling.certification.progress import Stage
from pacwire.center.labelling.certification.ranking import rank
from pacwire.center.labelling.certification.sample_audit import SampleAudit, choose_sample_size
from pacwire.center.labelling.certification.schedule import choose_stages
from pacwire.center.registry import register
from pacwire.learning.answers import NO_LABEL
from pacwire.protocol import CrowdNetwork, RecordedNetwork
from pacwire.randomness import generator

# When money is short it is split into equal parts: one for each remaining batch, and this many for
# the final audit of a random sample.
PARTS_FOR_THE_SAMPLE_AUDIT = 5
SHARE_FOR_JUDGES = 0.5  # the largest share of the remaining money that cheap judges may cost


@register("certified")
def certified(net: CrowdNetwork | RecordedNetwork) -> Any:
    """Label every item, with a bound on how many labels differ from the expert's."""
    market = RecordedMarket(net) if isinstance(net, RecordedNetwork) else SimulatedMarket(net)
    job = market.job
    progress = next_batch(job, market.collected)
    while progress.status == "waiting":
        market.fill(progress.orders)
        progress = next_batch(job, market.collected, progress)
    labels, _, certificate = conclude(job, market.collected, progress)
    net.report(certificate=certificate._asdict(), batches=progress.batch)
    net.report(expert_price=job.expert_price)
    net.note(certificate.sentence())
    return market.outcome(labels)


def next_batch(
    job: LabellingJob,
    collected: Collected,
    progress: Progress | None = None,
    money_left: int | None = None,
) -> Progress:
    """Close the last batch, and plan the next. An unanswered audit counts as finding an error.

    Args:
        job: The job's items, annotators, ε, δ and seed.
        collected: Every answer so far.
        progress: What the last call returned, or None at the start. It is not changed.
        money_left: The most that this batch and later ones may cost, in millionths.

    Returns:
        The job's new checkpoint, with its status and its orders.
    """
    if progress is None:
        progress = Progress.start(job, choose_stages(job, collected))
    progress.require_same_terms(job)
    progress = progress.model_copy(update={"orders": [], "expected_cost": 0}, deep=True)
    money = math.inf if money_left is None else max(money_left, 0)
    rng = generator(job.seed, "batch", progress.batch)
    ranking = None

    while not progress.orders:
        _close_block(progress, collected)
        has_labels = ranking is not None or progress.batch > 0
        if has_labels and progress.at_most_wrong(job, collected) <= job.errors_allowed:
            progress.status = "done"
            return progress
        ranking = ranking or rank(job, collected, rng)
        progress.labels = np.where(progress.is_passed, progress.labels, ranking.labels)
        batch = BatchDraft(job, collected, progress, ranking, money, rng)
        expected_cost = batch.expected_cost
        is_repeat = progress.is_last_batch
        is_affordable = (
            _plan_stage(batch, progress.stages[0]) if progress.stages else _finish(batch)
        )
        if not is_affordable:
            _audit_a_sample(batch)
        progress.orders = batch.place_orders()
        progress.expected_cost = max(expected_cost, batch.cost)
        if not (is_affordable or progress.orders):
            progress.status = "budget-spent"
            return progress

    progress.status = "waiting"
    progress.batch += not is_repeat
    return progress


def _close_block(progress: Progress, collected: Collected) -> None:
    if progress.walk and progress.walk.block:
        progress.pass_labels(*progress.walk.close_block(collected.expert))
        if progress.walk.is_over:
            progress.stages = []


def _plan_stage(batch: BatchDraft, stage: Stage) -> bool:
    """Plan one batch of the schedule. Return False, with no orders, if the money is too little."""
    job, progress = batch.job, batch.progress
    limit = batch.money_left
    is_only_learning = progress.walk is None and batch.is_short_of_money
    if is_only_learning:
        if stage.walk is None or progress.sample_audit:
            return False
        limit /= len(progress.stages) + PARTS_FOR_THE_SAMPLE_AUDIT

    batch.ask_judges(SHARE_FOR_JUDGES * batch.money_left)
    limit += batch.cost
    batch.ask_pilot(stage.pilot, limit)
    batch.buy_answers(stage.buy, limit)
    within_reach, too_doubtful = batch.split_at_reach()
    batch.ask(job.expert, too_doubtful[: math.ceil(stage.send * len(too_doubtful))], limit)

    block = (
        batch.open if stage.walk is None else within_reach[: round(stage.walk * len(within_reach))]
    )
    if len(block) and not is_only_learning:
        if batch.walk.audit_rate * len(block) > batch.affordable(job.expert):
            batch.cancel()
            return False
        if progress.walk is None:
            progress.walk = batch.walk
            progress.delta_left -= batch.delta_for_walk
        labels, most_audits = batch.ranking.labels[block], batch.affordable(job.expert)
        batch.ask(job.expert, batch.walk.open_block(block, labels, job.seed, most_audits).audits)

    progress.stages.pop(0)
    if batch.checks >= batch.checks_to_finish:  # finishing now costs no more, so the walk ends
        batch.cancel()
        batch.walk.block = None
        progress.stages = []
    return True


def _finish(batch: BatchDraft) -> bool:
    """Pass what needs no audit, and send the expert the rest. Return False if it is over budget."""
    if not batch.can_surely_finish:
        return False
    surest, rest = np.split(batch.open, [batch.free_passes])
    batch.progress.pass_labels(surest, batch.ranking.labels[surest])
    batch.progress.is_last_batch = True
    batch.ask(batch.job.expert, rest)
    return True


def _audit_a_sample(batch: BatchDraft) -> None:
    """Spend what is left on the most doubtful items, and on a random sample of the others."""
    job, progress = batch.job, batch.progress
    checks = int(min(batch.affordable(job.expert), len(batch.open)))
    if not checks:
        return
    if progress.delta_left == 0:
        batch.ask(job.expert, batch.open[::-1])
        return
    delta = progress.delta_left / 2  # the other half lets the job go on if it gets more money
    size, bound = choose_sample_size(batch.ranking.doubts[batch.open], checks, delta)
    if progress.sample_audit and progress.at_most_wrong_of_open(batch.collected) <= bound:
        return  # the money would not improve on the last sample
    rest, doubtful = np.split(batch.open, [len(batch.open) - (checks - size)])
    rest = generator(job.seed, "sample", str(delta)).permutation(rest)
    audit = SampleAudit(tasks=rest, labels=batch.ranking.labels[rest], size=size, delta=delta)
    progress.sample_audit = audit
    progress.delta_left -= delta
    batch.ask(job.expert, np.append(doubtful, audit.sample))


def conclude(job: LabellingJob, collected: Collected, progress: Progress) -> CertifiedLabels:
    """Return the labels as they stand, with the certificate that holds for them.

    Args:
        job: The job's items, annotators, ε, δ and seed.
        collected: Every answer so far.
        progress: The latest checkpoint, of any status. It is not changed.

    Returns:
        A label for every item, its source, and the certificate. Its ε is larger than the job's
        if the job is not done.
    """
    progress.require_same_terms(job)
    labels = progress.labels.copy()
    if audit := progress.sample_audit:
        labels[audit.tasks] = np.where(
            progress.is_passed[audit.tasks], labels[audit.tasks], audit.labels
        )
    labels = np.where(collected.is_unchecked, labels, collected.expert)
    if (is_labelled := labels != NO_LABEL).any():  # an item that had no label was counted as wrong
        labels[~is_labelled] = np.bincount(labels[is_labelled]).argmax()
    bound = max(progress.at_most_wrong(job, collected), job.errors_allowed)
    epsilon = job.epsilon if bound == job.errors_allowed else bound / job.items
    certificate = Certificate(epsilon, job.delta, job.items, bound)
    return CertifiedLabels(labels, sources_of(job, collected, labels), certificate)
