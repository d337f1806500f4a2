"""A softmax classifier with one hidden layer or none, trained by stochastic gradient descent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pacwire.learning.estimators import reproducibly
from pacwire.learning.labels import label_space
from pacwire.learning.metrics import Metric
from pacwire.learning.models.preprocessing import Floats, Preprocessor, count_inputs
from pacwire.learning.sample import Indices, Labels, Points, Weights
from pacwire.learning.spaces import Vectors

BATCH_SIZE = 32
Layers = Sequence[tuple[Floats, Floats]]


@dataclass(frozen=True)
class Architecture:
    """The width of each layer, from the inputs to the classes. Weights are one flat array."""

    widths: tuple[int, ...]

    @staticmethod
    def of(space: Vectors, classes: int, hidden: int) -> "Architecture":
        inputs = sum(map(count_inputs, space.columns))
        return Architecture((inputs, hidden, classes) if hidden else (inputs, classes))

    @property
    def size(self) -> int:
        """The number of weights."""
        return sum((inputs + 1) * outputs for inputs, outputs in pairwise(self.widths))

    def layers(self, weights: Floats) -> Layers:
        """Each layer's matrix and biases, as views of `weights`."""
        layers = []
        for inputs, outputs in pairwise(self.widths):
            block, weights = np.split(weights, [(inputs + 1) * outputs])
            layers.append((block[:-outputs].reshape(inputs, outputs), block[-outputs:]))
        return layers

    def initial_weights(self) -> Floats:
        """Zeros for a linear model, and otherwise random, from a seed that everybody knows."""
        weights = np.zeros(self.size, np.float32)
        if len(layers := self.layers(weights)) > 1:
            rng = np.random.default_rng(0)
            for matrix, _ in layers:
                matrix[:] = rng.normal(0, 1 / math.sqrt(len(matrix)), matrix.shape)
        return weights


@dataclass(frozen=True, eq=False)
class MLP:
    """A trained network. `class_shares` lets it choose the labels that suit `metric`."""

    preprocessor: Preprocessor
    architecture: Architecture
    weights: Floats
    metric: Metric
    class_shares: Weights

    def predict_proba(self, points: Points) -> Weights:
        layers = self.architecture.layers(self.weights)
        with reproducibly():
            logits = _forward(layers, self.preprocessor.transform(points))[-1]
        return _softmax(logits.astype(np.float64))

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(len(self.class_shares)).cast(labels)


class SGDTrainer:
    """Trains on one site's preprocessed rows. `class_totals` counts the classes at all the sites.

    The log of the site's class shares over everybody's is added to the logits (Menon et al. 2021),
    so that a site which sees few of a class does not teach the model to avoid it.
    """

    def __init__(
        self, inputs: Floats, labels: Labels, class_totals: Indices, rng: np.random.Generator
    ) -> None:
        self.rows = len(labels)
        self._inputs = inputs
        self._targets = np.eye(len(class_totals), dtype=np.float32)[labels.astype(np.int64)]
        own, overall = np.bincount(labels, minlength=len(class_totals)) + 0.5, class_totals + 0.5
        self._offsets = np.log(own / own.sum() * overall.sum() / overall).astype(np.float32)
        self._rng = rng

    def train(
        self, architecture: Architecture, weights: Floats, examples: int, rate: float
    ) -> Floats:
        """New weights, after as many shuffled epochs as it takes to see `examples` rows."""
        weights = weights.copy()
        layers = architecture.layers(weights)
        with reproducibly():
            for seen in range(0, examples, self.rows):
                order = self._rng.permutation(self.rows)[: examples - seen]
                for start in range(0, len(order), BATCH_SIZE):
                    self._step(layers, order[start : start + BATCH_SIZE], rate / BATCH_SIZE)
        return weights

    def _step(self, layers: Layers, batch: Indices, rate: float) -> None:
        """Backpropagate the cross-entropy of one batch, and change `layers` in place."""
        *layer_inputs, logits = _forward(layers, self._inputs[batch])
        errors = rate * (_softmax(logits + self._offsets) - self._targets[batch])
        for depth in reversed(range(len(layers))):
            (matrix, biases), inputs = layers[depth], layer_inputs[depth]
            earlier_errors = (errors @ matrix.T) * (inputs > 0) if depth else errors
            matrix -= inputs.T @ errors
            biases -= errors.sum(axis=0)
            errors = earlier_errors


def _forward(layers: Layers, inputs: Floats) -> list[Floats]:
    """What enters each layer, and then the logits."""
    values = [inputs]
    for matrix, biases in layers[:-1]:
        values.append(np.maximum(values[-1] @ matrix + biases, 0))
    matrix, biases = layers[-1]
    return [*values, values[-1] @ matrix + biases]


def _softmax(logits: Points) -> Points:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Points = odds / odds.sum(axis=1, keepdims=True)
    return probabilities
