"""Which answers to buy next, and the accuracy to expect before and after them."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pacwire.labels.judging import Judgement
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.beliefs import information
from pacwire.learning.crowds.buying import order, priorities
from pacwire.learning.crowds.confidence import Scale
from pacwire.learning.crowds.outlook import confidence_gains
from pacwire.learning.sample import Indices, Weights


@dataclass(frozen=True, eq=False)
class Plan:
    """For each task: its rank's key, the worth of one more answer, and how many to buy."""

    priority: Weights
    bits: Weights
    more: Indices
    now: dict[str, float]
    after: dict[str, float]


def plan(judged: Judgement, chances: Weights, questions: int, budget: int) -> Plan:
    """A task has this many `questions`, is right only if all are, and is bought for the worst."""
    answers = judged.tempered.answers
    priority = priorities(judged.scale(judged.log_odds), answers.each)
    priority[judged.gold != NO_LABEL] = np.inf
    priority = priority.reshape(-1, questions).min(axis=1)
    is_open = np.isfinite(priority)
    more = order(np.where(is_open, priority, 0), is_open * budget, budget)

    bought = more.repeat(questions)
    from_nothing = (judged.labels == NO_LABEL) & (bought > 0)
    gains = confidence_gains(judged.tempered, chances, bought)
    gains[from_nothing] += chances[from_nothing].max(axis=1)
    right = expit(priority.clip(0))[:, None]
    recall = np.full((1, 2), max(judged.tempered.track.crowd, 0.5))
    bits = information(np.hstack([right, 1 - right]), recall).clip(0) / np.log(2)
    return Plan(
        priority, bits, more, *(_expected(judged, questions, g) for g in (0 * gains, gains))
    )


def _expected(judged: Judgement, questions: int, gains: Weights) -> dict[str, float]:
    """A 95% interval, for the doubt in the scale of confidence and for the luck of the tasks."""
    doubt = 1 - judged.confidence()
    remaining = 1 - gains / doubt.clip(1e-9)

    def right(scale: Scale) -> Weights:
        each = 1 - (1 - judged.confidence(scale)) * remaining
        return np.asarray(each.reshape(-1, questions).prod(axis=1))

    # The two axes of the scale's uncertainty, each followed to the end of its interval.
    axes = 1.96 * np.linalg.cholesky(judged.scale.covariance).T
    chance = right(judged.scale)
    luck = 1.96 * np.sqrt((chance * (1 - chance)).clip(0).sum()) / len(chance)
    mean = float(chance.mean())
    ends = []
    for sign in (-1, 1):
        scales = (Scale(judged.scale.line + sign * axis, judged.scale.covariance) for axis in axes)
        shifts = [right(scale).mean() - mean for scale in scales]
        ends.append(float(np.clip(mean + sign * np.linalg.norm([*shifts, luck]), 0, 1)))
    return {"accuracy": round(mean, 4), "low": round(ends[0], 4), "high": round(ends[1], 4)}
