"""What federated averaging needs from a model, and the classifier that its weights make."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pacwire.errors import InputError
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric
from pacwire.learning.models.preprocessing import Floats, Preprocessor
from pacwire.learning.sample import Indices, Labels, Points, Weights

BATCH_SIZE = 32
RECENCY = 5  # a running mean weights the model of step t roughly as t to this power

Batches = Iterable[tuple[Floats, Indices]]
Adjustment = Callable[[Floats, Floats], Floats]


@runtime_checkable
class Trainable(Protocol):
    """A model that is trained by gradient descent, with all its weights in one float32 array.

    The array holds the parameters, and then the buffers: values such as batch-norm statistics,
    which training changes but which have no gradient. The object keeps no state between calls.
    `TorchModel` makes one from a PyTorch module.

    Example:
        >>> isinstance(object(), pacwire.Trainable)
        False
    """

    @property
    def size(self) -> int:
        """The length of the array of weights."""

    @property
    def buffers(self) -> int:
        """How many of the weights, at the end of the array, are buffers."""

    def initial(self, seed: int) -> Floats:
        """The weights to start from. The same seed must give the same weights."""

    def train(
        self,
        weights: Floats,
        batches: Batches,
        rate: float | None,
        rng: np.random.Generator,
        adjust: Adjustment | None = None,
    ) -> Floats:
        """Take one step for each batch.

        Args:
            weights: Where to start. The array is read-only.
            batches: Pairs of inputs and class numbers.
            rate: The learning rate, or None for the model's own.
            rng: The source of all randomness, such as dropout.
            adjust: If given, each step follows `adjust(gradient, parameters)` instead of the
                gradient. Both are flat arrays without the buffers.

        Returns:
            A new array of weights.
        """

    def predict_proba(self, weights: Floats, inputs: Floats) -> Weights:
        """A row of class probabilities for each input."""


def shuffled_batches(
    inputs: Floats, labels: Indices, examples: int, size: int, rng: np.random.Generator
) -> Iterator[tuple[Floats, Indices]]:
    """Batches from as many shuffled epochs as it takes to see this many `examples`."""
    for seen in range(0, examples, len(labels)):
        order = rng.permutation(len(labels))[: examples - seen]
        for start in range(0, len(order), size):
            rows = order[start : start + size]
            yield inputs[rows], labels[rows]


def next_running_mean(mean: Floats, weights: Floats, step: int) -> Floats:
    """Polynomial-decay averaging (Shamir and Zhang 2013). Steps count from 1."""
    if step == 1:
        return weights
    share = (RECENCY + 1) / (RECENCY + step)
    moved: Floats = (1 - share) * mean + share * weights  # a mask of −∞ stays as it is
    return moved


def as_inputs(
    points: Points, preprocessor: Preprocessor | None, shape: tuple[int, ...] | None
) -> Floats:
    """Rows as a model takes them: preprocessed, or else as they are, in an array's own shape."""
    if preprocessor is not None:
        return preprocessor.transform(points)
    return np.asarray(points, np.float32).reshape(len(points), *shape or points.shape[1:])


@dataclass(frozen=True, eq=False)
class TrainedModel:
    """A user's model with its weights. `class_shares` lets it choose labels that suit `metric`."""

    model: Trainable
    weights: Floats
    preprocessor: Preprocessor | None
    shape: tuple[int, ...] | None
    metric: Metric
    class_shares: Weights

    @property
    def module(self) -> Any:
        """A new PyTorch module that holds these weights."""
        if not hasattr(self.model, "module"):
            raise InputError(f"{type(self.model).__name__} is not a PyTorch model.")
        return self.model.module(self.weights)

    def __deepcopy__(self, memo: Any) -> "TrainedModel":
        """The model has no state, and a copy of it would have to build its module again."""
        return replace(self, weights=self.weights.copy())

    def predict_proba(self, points: Points) -> Weights:
        inputs = as_inputs(points, self.preprocessor, self.shape)
        return self.model.predict_proba(self.weights, inputs)

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(len(self.class_shares)).cast(labels)
