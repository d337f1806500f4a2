"""A softmax model, with or without one hidden layer, and the inputs that it learns from."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.levels import numeric_columns
from pacwire.center.federated.steps.roster import Roster, by_site, from_everybody
from pacwire.learning import Column, Vectors
from pacwire.learning.estimators import reproducibly
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Indices, Labels, Mask, Points
from pacwire.protocol import Network, Player, Shared, message

Floats = NDArray[np.float32]
BATCH = 32
CLIP = 5  # standard deviations
SKEWED = 2
MOST_INDICATORS = 64  # for one column: later categories share the last


@message
class Scales:
    """For each column of numbers: whether to take a signed logarithm, and how to standardise."""

    logarithmic: NDArray[np.bool_]
    means: NDArray[np.float32]
    deviations: NDArray[np.float32]


@message
class MeasureScales:
    def answer(self, me: Player) -> Scales:
        numbers = me.own_rows().points[:, numeric_columns(me.setting)].astype(np.float64)
        with warnings.catch_warnings(action="ignore"):  # a column may be blank, or constant
            standard = (numbers - np.nanmean(numbers, axis=0)) / np.nanstd(numbers, axis=0)
            logarithmic = np.abs(np.nanmean(standard**3, axis=0)) > SKEWED
            numbers = _tamed(numbers, logarithmic)
            means, deviations = np.nan_to_num([np.nanmean(numbers, 0), np.nanstd(numbers, 0)])
        return Scales(logarithmic, means, deviations)


def _tamed(numbers: Points, logarithmic: Mask) -> Points:
    return np.where(logarithmic, np.sign(numbers) * np.log1p(np.abs(numbers)), numbers)


@dataclass(frozen=True, eq=False)
class Inputs:
    """Standardised numbers, with a blank at the mean, and then an indicator for each category."""

    space: Vectors
    scales: Scales

    def of(self, points: Points) -> Floats:
        categorical = np.array([column.categorical for column in self.space.columns])
        numbers = _tamed(points[:, ~categorical], self.scales.logarithmic) - self.scales.means
        deviations = np.where(self.scales.deviations > 0, self.scales.deviations, 1)
        parts = [np.nan_to_num(numbers / deviations).clip(-CLIP, CLIP)]
        for j in np.flatnonzero(categorical):
            count = _indicators(self.space.columns[j])
            parts.append(points[:, [j]].clip(max=count - 1) == np.arange(count))
        return np.hstack(parts, dtype=np.float32)


def _indicators(column: Column) -> int:
    return min(column.levels or 1, MOST_INDICATORS) if column.categorical else 1


def agree_on_inputs(net: Network, roster: Shared[Roster]) -> Shared[Inputs]:
    with net.phase("scales"):
        measured = from_everybody(net, MeasureScales(), net.read(roster).leads[:1])
    return net.share(inputs_of, *measured)


def inputs_of(setting: Any, *rounds: Mapping[int, Scales]) -> Inputs:
    [scales] = by_site(rounds).values()
    return Inputs(setting.space, scales)


@dataclass(frozen=True)
class Shape:
    """The width of each layer, from the inputs to the classes. Weights are one flat array."""

    widths: tuple[int, ...]

    @staticmethod
    def of(setting: Any, hidden: int) -> "Shape":
        inputs = sum(map(_indicators, setting.space.columns))
        return Shape((inputs, hidden, setting.classes) if hidden else (inputs, setting.classes))

    @property
    def size(self) -> int:
        return sum((below + 1) * above for below, above in pairwise(self.widths))

    def layers(self, weights: Floats) -> list[tuple[Floats, Floats]]:
        """Each layer's matrix and biases, as views."""
        layers = []
        for below, above in pairwise(self.widths):
            block, weights = weights[: (below + 1) * above], weights[(below + 1) * above :]
            layers.append((block[:-above].reshape(below, above), block[-above:]))
        return layers

    def start(self) -> Floats:
        """From a seed that everybody knows."""
        weights = np.zeros(self.size, np.float32)
        rng = np.random.default_rng(0)
        for matrix, _ in self.layers(weights) if len(self.widths) > 2 else ():
            matrix[:] = rng.normal(0, 1 / math.sqrt(len(matrix)), matrix.shape)
        return weights


def _forward(layers: Sequence[tuple[Floats, Floats]], inputs: Floats) -> list[Floats]:
    """What enters each layer, and then the logits."""
    values = [inputs]
    for matrix, biases in layers[:-1]:
        values.append(np.maximum(values[-1] @ matrix + biases, 0))
    return [*values, values[-1] @ layers[-1][0] + layers[-1][1]]


class Trainer:
    """One site's rows, ready for stochastic gradient descent.

    The log of its class shares over everybody's is added to the logits (Menon et al. 2021), so that
    a site which sees few of a class does not teach the model to avoid it.
    """

    def __init__(self, me: Player, inputs: Inputs, roster: Roster) -> None:
        rows = me.own_rows()
        self._inputs = inputs.of(rows.points)
        self._targets = np.eye(me.setting.classes, dtype=np.float32)[rows.labels.astype(np.int64)]
        own, overall = roster.counts[me.id] + 0.5, roster.counts.sum(axis=0) + 0.5
        self._offsets = np.log(own / own.sum() * overall.sum() / overall).astype(np.float32)
        self._rng = me.rng

    def trained(self, shape: Shape, weights: Floats, epochs: int, rate: float) -> Floats:
        weights = weights.copy()
        layers = shape.layers(weights)
        with reproducibly():
            for _ in range(epochs):
                order = self._rng.permutation(len(self._inputs))
                for start in range(0, len(order), BATCH):
                    self._step(layers, order[start : start + BATCH], rate / BATCH)
        return weights

    def _step(self, layers: Sequence[tuple[Floats, Floats]], rows: Indices, rate: float) -> None:
        *entering, logits = _forward(layers, self._inputs[rows])
        logits += self._offsets
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        errors = rate * (odds / odds.sum(axis=1, keepdims=True) - self._targets[rows])
        for (matrix, biases), values in zip(layers[::-1], entering[::-1], strict=True):
            below = errors if values is entering[0] else (errors @ matrix.T) * (values > 0)
            matrix -= values.T @ errors
            biases -= errors.sum(axis=0)
            errors = below


@dataclass(frozen=True, eq=False)
class Neural:
    inputs: Inputs
    shape: Shape
    weights: Floats

    def predict(self, points: Points) -> Labels:
        with reproducibly():
            logits = _forward(self.shape.layers(self.weights), self.inputs.of(points))[-1]
        return label_space(logits.shape[1]).cast(logits.argmax(axis=1))
