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
from pacwire.learning.models.trainable import BATCH_SIZE, Adjustment, Batches
from pacwire.learning.sample import Indices, Labels, Points, Weights
from pacwire.learning.spaces import Vectors

DEFAULT_RATE = 0.3
MOST_ACTIVATIONS = 2**21  # in one layer at once, when predicting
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
            block, weights = weights[: (inputs + 1) * outputs], weights[(inputs + 1) * outputs :]
            layers.append((block[:-outputs].reshape(inputs, outputs), block[-outputs:]))
        return layers

    def initial_weights(self, seed: int = 0) -> Floats:
        """Zeros for a linear model, and otherwise random."""
        weights = np.zeros(self.size, np.float32)
        if len(layers := self.layers(weights)) > 1:
            rng = np.random.default_rng(seed)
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
        inputs = self.preprocessor.transform(points)
        return TrainableMLP(self.architecture).predict_proba(self.weights, inputs)

    def predict(self, points: Points) -> Labels:
        labels = self.metric.decide(self.predict_proba(points), self.class_shares)
        return label_space(len(self.class_shares)).cast(labels)


@dataclass(frozen=True, eq=False)
class TrainableMLP:
    """The network as a `Trainable`, trained by plain SGD.

    `offsets` are added to the logits in training. The loss is the generalised cross-entropy
    (1 − pᵠ)/q of Zhang and Sabuncu (2018), which at q = 0 is the cross-entropy. It scales a row's
    gradient by pᵠ, so rows whose labels the network finds unlikely count for less.
    """

    architecture: Architecture
    offsets: Floats | float = 0.0
    q: float = 0.0
    weight_decay: float = 0.0
    batch_size: int = BATCH_SIZE
    buffers = 0

    @property
    def size(self) -> int:
        return self.architecture.size

    def initial(self, seed: int) -> Floats:
        return self.architecture.initial_weights(seed)

    def train(
        self,
        weights: Floats,
        batches: Batches,
        rate: float | None,
        rng: np.random.Generator,
        adjust: Adjustment | None = None,
    ) -> Floats:
        weights, gradient = weights.copy(), np.empty_like(weights)
        layers, gradients = self.architecture.layers(weights), self.architecture.layers(gradient)
        with reproducibly():
            for inputs, labels in batches:
                self._backpropagate(layers, gradients, inputs, labels)
                if self.weight_decay:
                    gradient += self.weight_decay * len(labels) / self.batch_size * weights
                step = adjust(gradient, weights) if adjust else gradient
                step *= rate or DEFAULT_RATE
                weights -= step
        return weights

    def predict_proba(self, weights: Floats, inputs: Floats) -> Weights:
        layers = self.architecture.layers(weights)
        rows = max(MOST_ACTIVATIONS // max(self.architecture.widths), 1)
        with reproducibly():
            parts = np.split(inputs, range(rows, len(inputs), rows))
            logits = np.concatenate([_forward(layers, part)[-1] for part in parts])
        return _softmax(logits.astype(np.float64))

    def _backpropagate(
        self, layers: Layers, gradients: Layers, inputs: Floats, labels: Indices
    ) -> None:
        """Write one batch's gradient into `gradients`. A short batch gives a short step."""
        *layer_inputs, logits = _forward(layers, inputs)
        errors, own_label = _softmax(logits + self.offsets), (np.arange(len(labels)), labels)
        row_weights = errors[own_label] ** self.q / self.batch_size
        errors[own_label] -= 1
        errors *= row_weights[:, None]
        for depth in reversed(range(len(layers))):
            np.matmul(layer_inputs[depth].T, errors, out=gradients[depth][0])
            errors.sum(axis=0, out=gradients[depth][1])
            if depth:
                errors = errors @ layers[depth][0].T
                errors *= layer_inputs[depth] > 0


def logit_offsets(labels: Indices, class_totals: Indices) -> Floats:
    """The log of a site's class shares over everybody's (Menon et al. 2021).

    Added to the logits, it keeps a site that sees few of a class from teaching the model to avoid
    that class.
    """
    own, overall = np.bincount(labels, minlength=len(class_totals)) + 0.5, class_totals + 0.5
    offsets: Floats = np.log(own / own.sum() * overall.sum() / overall).astype(np.float32)
    return offsets


def _forward(layers: Layers, inputs: Floats) -> list[Floats]:
    """What enters each layer, and then the logits."""
    values = [inputs]
    for matrix, biases in layers[:-1]:
        hidden = values[-1] @ matrix
        hidden += biases
        values.append(np.maximum(hidden, 0, out=hidden))
    matrix, biases = layers[-1]
    return [*values, values[-1] @ matrix + biases]


def _softmax(logits: Points) -> Points:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: Points = odds / odds.sum(axis=1, keepdims=True)
    return probabilities
