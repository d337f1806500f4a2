"""Checking the gain that was promised for the last batch against the gain that came."""

from dataclasses import dataclass

import numpy as np

from pacwire.labels.inference import LabelPosterior
from pacwire.labels.next_batch import right_after
from pacwire.learning.answers import NO_LABEL, Answers
from pacwire.learning.sample import Indices

# Where errors are shared, a changed label is less often a correction than the fit believes. This
# share of the gain that it sees was real on public crowds.
REAL_SHARE_IF_CORRELATED = 0.75
PRIOR_LABELS = 3  # a promise counts as kept for this many labels more, so a small batch says little


@dataclass(frozen=True)
class LastBatch:
    """What the last file's further answers did for the tasks that already had a label.

    Attributes:
        answers: How many further answers there were.
        changed: How many labels they changed.
        promised: How many more labels were expected to be right.
        gained: How many more are right, as estimated from all the answers.
        gained_by_truth: The same, counted on the tasks with a true label, if there are any.
        share_kept: The share of the next promise to believe. It never depends on the truth.
    """

    answers: int
    changed: int
    promised: float
    gained: float
    gained_by_truth: int | None
    share_kept: float


def check_last_batch(
    before: LabelPosterior, now: LabelPosterior, batch: Answers, truth: Indices
) -> LastBatch | None:
    """Compare the labels `before` the `batch` with those `now`. None if it had only first answers.

    A first answer always gains about what is promised, and would hide a shortfall of the others.
    """
    was_inferred = (before.labels != NO_LABEL) & (before.gold == NO_LABEL)
    more = batch.each * was_inferred
    if not more.any():
        return None
    is_settled = was_inferred & (now.gold != NO_LABEL)  # by the trusted worker
    right_before = before.probability_right()
    promised = np.where(is_settled, 1, right_after(before, right_before, more)) - right_before

    tasks = np.arange(len(more))
    probabilities = now.probabilities()
    gained = (probabilities[tasks, now.labels] - probabilities[tasks, before.labels]) * was_inferred
    by_others = was_inferred & ~is_settled
    real_share = np.interp(now.model.independence.weight, [0, 1], [REAL_SHARE_IF_CORRELATED, 1])
    gained[by_others] *= real_share
    kept = (gained[by_others].sum() + PRIOR_LABELS) / (promised[by_others].sum() + PRIOR_LABELS)

    is_scored = was_inferred & (truth != NO_LABEL)
    by_truth = (now.labels == truth)[is_scored].sum() - (before.labels == truth)[is_scored].sum()
    return LastBatch(
        answers=int(more.sum()),
        changed=int((now.labels != before.labels)[was_inferred].sum()),
        promised=round(float(promised.sum()), 1),
        gained=round(float(gained.sum()), 1),
        gained_by_truth=int(by_truth) if is_scored.any() else None,
        share_kept=round(float(np.clip(kept, 0, 1)), 3),
    )
