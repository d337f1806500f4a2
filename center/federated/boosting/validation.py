"""Scoring the model on validation rows that stay at their sites."""

from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.boosting.site import SiteScores
from pacwire.center.federated.boosting.state import BoostingState
from pacwire.center.federated.boosting.stopping import ValidationLoss
from pacwire.center.federated.steps.metric_counts import count_for_metric, loss_from_counts
from pacwire.center.federated.steps.retries import broadcast_until_answered, by_site
from pacwire.learning.models.boosted_trees import to_probabilities
from pacwire.learning.sample import Indices, Weights
from pacwire.protocol import Network, Player, Shared, Signed, message


@message
class ValidationSums:
    """`counts` are the rows, the mistakes, and then whatever else the metric needs."""

    discloses: ClassVar[str] = "validation scores"
    counts: NDArray[Any]
    brier: Annotated[float, Signed(20)]


@message
class ScoreValidationRows:
    state: Shared[BoostingState]

    def answer(self, me: Player) -> ValidationSums:
        state, metric = me.read(self.state), me.setting.metric
        site, shares = SiteScores.of(me, state), state.start.class_shares
        labels = site.validation.labels
        probabilities = to_probabilities(site.averaged_scores, len(shares))
        mistakes = (metric.decide(probabilities, shares) != labels).sum()
        counts = np.array(
            [len(labels), mistakes, *count_for_metric(metric, labels, probabilities, shares)]
        )
        brier = sum_brier(labels, probabilities, shares**-metric.balancing)
        return ValidationSums(counts.astype(np.min_scalar_type(counts.max())), brier)


def sum_brier(labels: Indices, probabilities: Weights, class_weights: Weights) -> float:
    """The sum of squared errors, had each class been `class_weights` times as common."""
    weighted = probabilities * class_weights
    weighted /= weighted.sum(axis=1, keepdims=True)
    weighted[np.arange(len(labels)), labels] -= 1
    return float(np.square(weighted).sum(axis=1) @ class_weights[labels])


def validate(net: Network, state: Shared[BoostingState], sites: Sequence[int]) -> ValidationLoss:
    """The averaged model's loss, over the validation rows of all these sites."""
    with net.phase("validate"):
        replies = by_site(broadcast_until_answered(net, ScoreValidationRows(state), sites)).values()
    rounds, metric = len(net.read(state).rounds), net.setting.metric
    counts = np.sum([reply.counts.astype(np.int64) for reply in replies], axis=0)
    if not counts.any():
        return ValidationLoss(rounds, rows=0, loss=0, smooth_loss=0)
    rows, mistakes = counts[:2].tolist()
    loss = loss_from_counts(metric, counts[2:], mistakes, rows)
    brier = sum(reply.brier for reply in replies) / rows
    return ValidationLoss(rounds, rows, loss, loss if metric.needs_probabilities else brier)
