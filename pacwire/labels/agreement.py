"""Agreement beyond chance, and whether there is enough of it to estimate accuracy from.

Both measures compare how often two answers to one task agree with how often any two answers do.
Fleiss's κ weighs every task alike. Krippendorff's α weighs every answer alike, and corrects for a
small sample.
"""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.answers import Answers
from pacwire.learning.sample import Weights

# Below the first α no expected accuracy is given, and below the second no high one.
NEAR_ZERO = 0.05
LOW = 0.1
HIGH_ACCURACY = 0.75
SIGNIFICANT_Z = 2


@dataclass(frozen=True)
class Agreement:
    """The measures are None if no task has two answers. `standard_error` is roughly α's."""

    alpha: float | None = None
    kappa: float | None = None
    standard_error: float = 0.0

    def can_support(self, accuracy: float) -> bool:
        """Whether the workers agree enough for this estimate of accuracy to be believed."""
        if self.alpha is None:
            return True
        return not self.is_chance and self.alpha >= (LOW if accuracy > HIGH_ACCURACY else NEAR_ZERO)

    @property
    def is_chance(self) -> bool:
        """Whether workers who answered at random could have agreed this well."""
        if self.alpha is None:
            return False
        return bool(self.alpha < min(LOW, SIGNIFICANT_Z * self.standard_error))

    def to_dict(self) -> dict[str, float | None]:
        return {"krippendorff_alpha": self.alpha, "fleiss_kappa": self.kappa}


def measure_agreement(answers: Answers) -> Agreement:
    """Krippendorff's nominal α and Fleiss's κ, over the tasks that have two answers or more."""
    paired = answers.each >= 2
    votes = answers.votes[paired]
    if np.count_nonzero(votes.sum(axis=0)) < 2:
        return Agreement()
    count = answers.each[paired]
    pairs = count * (count - 1)
    agreeing = answers.agreeing_pairs[paired] / pairs

    def kappa(task_weights: Weights) -> float:
        observed = np.average(agreeing, weights=task_weights)
        class_shares = (task_weights / count) @ votes / task_weights.sum()
        by_chance = class_shares @ class_shares
        return float((observed - by_chance) / (1 - by_chance))

    alpha = 1 - (1 - kappa(count.astype(np.float64))) * (1 - 1 / int(count.sum()))
    standard_error = float(pairs.sum() / 2 * (answers.classes - 1)) ** -0.5
    return Agreement(round(alpha, 6), round(kappa(np.ones(len(count))), 6), standard_error)
