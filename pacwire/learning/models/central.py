"""A user's model trained on rows in one place: the reference, and what a site can do alone."""

import math
from dataclasses import dataclass

import numpy as np

from pacwire.learning.metrics import Metric
from pacwire.learning.models.preprocessing import Preprocessor
from pacwire.learning.models.trainable import (
    BATCH_SIZE,
    Trainable,
    TrainedModel,
    as_inputs,
    next_running_mean,
    shuffled_batches,
)
from pacwire.learning.sample import Sample, Weights
from pacwire.learning.spaces import Vectors
from pacwire.learning.trees import in_canonical_order

# Unless `epochs` is given, it is what makes about this many steps, within these bounds.
USUAL_STEPS = 2000
FEWEST_EPOCHS, MOST_EPOCHS = 10, 40


@dataclass(frozen=True)
class CentralTraining:
    """Trains `model` for some epochs, and returns a running mean of its weights after each.

    `digest` identifies the model's code, so that a fit is not reused after that has changed.
    """

    model: Trainable
    space: Vectors
    metric: Metric
    digest: str = ""
    epochs: int | None = None
    batch_size: int = BATCH_SIZE
    rate: float | None = None
    exact = False
    log_size = None

    @property
    def dimension(self) -> int:
        return self.model.size

    def fit(self, sample: Sample, weights: Weights | None = None) -> TrainedModel:
        """The same rows give the same model, in any order."""
        if weights is not None:
            raise ValueError("central training takes no weights")
        rows, shape = in_canonical_order(sample), self.space.shape
        preprocessor = None if shape else Preprocessor.measured(self.space, rows.points)
        inputs, labels = as_inputs(rows.points, preprocessor, shape), rows.labels.astype(np.int64)
        rng = np.random.default_rng(0)
        current = mean = self.model.initial(0)
        for epoch in range(1, self._epochs(len(rows)) + 1):
            batches = shuffled_batches(inputs, labels, len(rows), self.batch_size, rng)
            trained = self.model.train(current, batches, self.rate, rng)
            if np.isnan(trained).any():
                raise ValueError(
                    "the model's weights grew without bound. Lower options.rate, or scale the "
                    "inputs."
                )
            current, mean = trained, next_running_mean(mean, trained, epoch)
        shares = np.bincount(labels, minlength=self.metric.classes) / len(rows)
        return TrainedModel(self.model, mean, preprocessor, shape, self.metric, shares)

    def _epochs(self, rows: int) -> int:
        usual = math.ceil(USUAL_STEPS / math.ceil(rows / self.batch_size))
        return self.epochs or min(max(usual, FEWEST_EPOCHS), MOST_EPOCHS)
