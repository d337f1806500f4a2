"""Classifiers made of other classifiers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pacwire.learning.line import StepFunction
from pacwire.learning.sample import Hypothesis, Labels, Points, Weights


@dataclass(frozen=True, eq=False)
class WeightedVote:
    """Predicts the class with the largest total weight among the members' predictions."""

    members: Sequence[Hypothesis]
    weights: Sequence[float]

    def predict(self, points: Points) -> Labels:
        margin = np.zeros(len(points))
        for h, weight in zip(self.members, self.weights, strict=True):
            labels = np.asarray(h.predict(points))
            if labels.max(initial=0) > 1:
                return self._plurality(points)
            margin += np.where(labels, weight, -weight)
        return margin > 0

    def _plurality(self, points: Points) -> Labels:
        """The general case, for more than two classes."""
        votes = [np.asarray(h.predict(points), np.int64) for h in self.members]
        tally = np.zeros((len(points), 1 + max(each.max() for each in votes)))
        for labels, weight in zip(votes, self.weights, strict=True):
            tally[np.arange(len(points)), labels] += weight
        plurality: Labels = tally.argmax(axis=1)
        return plurality


def majority_of(
    members: Sequence[Hypothesis], weights: Sequence[float] | None = None
) -> Hypothesis:
    """Combine classifiers by a weighted vote.

    Args:
        members: The classifiers. One that is listed twice votes twice.
        weights: A weight for each member. By default all are equal.

    Returns:
        A classifier that predicts the class with the most weight. A tie goes to the lower class.

    Example:
        >>> import numpy as np
        >>> from pacwire.learning import Sample, Thresholds, majority_of
        >>> labels = np.array([False, True])
        >>> members = [Thresholds(10).fit(Sample(np.array([t - 1, t]), labels)) for t in (2, 5, 8)]
        >>> majority_of(members).predict(np.array([3, 6])).tolist()
        [False, True]
    """
    distinct = {id(h): h for h in members}
    summed = dict.fromkeys(map(id, members), 0.0)
    if weights is None:
        weights = [1.0] * len(members)
    for h, weight in zip(members, weights, strict=True):
        summed[id(h)] += weight
    vote = WeightedVote(list(distinct.values()), list(summed.values()))
    cuts = [h.cuts for h in vote.members if isinstance(h, StepFunction)]
    if len(cuts) < len(vote.members):
        return vote
    # A vote of step functions is a step function, whose error the evaluator computes exactly.
    edges = np.unique(np.concatenate([[0], *cuts]))
    return StepFunction(edges[np.diff(vote.predict(edges), prepend=False)])


@dataclass(frozen=True, eq=False)
class RandomizedClassifier:
    """A randomised binary classifier: each point is labelled by a member drawn at random."""

    members: Sequence[Hypothesis]
    chances: Weights
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def predict(self, points: Points) -> Labels:
        drawn = self._rng.choice(len(self.members), len(points), p=self.chances)
        labels = np.zeros(len(points), np.bool_)
        for member in np.unique(drawn):
            labels[drawn == member] = self.members[member].predict(points[drawn == member])
        return labels
