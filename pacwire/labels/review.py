"""What a trusted worker's answers show about the labels that the other workers give."""

import numpy as np
from scipy.special import bdtr

from pacwire.errors import count_of
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.crowds.calibration import MOST_CONFIDENCE, PlattScaler
from pacwire.learning.crowds.confidence import TemperedPosterior
from pacwire.learning.sample import Indices, Mask

FEWEST_REVIEWS = 20
LEAST_SHARE_IN_SURER_HALF = 0.25  # of the reviewed tasks; a random sample has half
OVERRULED_P = 0.001


class Review:
    """The other workers' `model` and `labels`, against the `trusted` labels of `reviewed` tasks."""

    def __init__(
        self, model: TemperedPosterior, labels: Indices, trusted: Indices, reviewed: Mask
    ) -> None:
        log_odds = model.log_odds(labels)
        self._median = np.median(log_odds[labels != NO_LABEL])
        self._log_odds = log_odds[reviewed]
        self._is_confirmed = (labels == trusted)[reviewed]
        self._assumed = PlattScaler.without_gold(model.independence.weight)

    @property
    def is_fair_sample(self) -> bool:
        """Whether sure tasks were reviewed too. The least sure alone say too little about them."""
        return bool((self._log_odds >= self._median).mean() >= LEAST_SHARE_IN_SURER_HALF)

    def calibrate(self) -> PlattScaler:
        return self._assumed.refit(self._log_odds, self._is_confirmed)

    def warn_of_overruling(self) -> list[str]:
        """A note, if far more labels were overruled than their confidence allows."""
        tasks, confirmed = len(self._is_confirmed), int(self._is_confirmed.sum())
        claimed = self._assumed.probability(self._log_odds).clip(max=MOST_CONFIDENCE).mean()
        if bdtr(confirmed, tasks, claimed) >= OVERRULED_P:
            return []
        note = (
            f"Trusted answers overrule the other workers on {tasks - confirmed:,} of "
            f"{count_of(tasks, 'task')}, where about {tasks * (1 - claimed):,.0f} were expected. "
            "Those workers may share a mistake."
        )
        if not self.is_fair_sample:
            note += " If so, the expected accuracy is too high: have 50 random tasks checked too."
        return [note]
