"""The weights of a user's own model. Its code is never saved, so the user must give it again."""

from dataclasses import dataclass, replace
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field

from pacwire.errors import InputError
from pacwire.kernels import Array
from pacwire.learning.models.trainable import Trainable
from pacwire.learning.portable.arrays import Matrix, Numbers

CHECKED_INPUTS = 4
LARGEST_DIFFERENCE = 1e-3


@dataclass(frozen=True, eq=False)
class UsersModel:
    """Gives each row, in this `shape`, to the `trainable` with these `weights`.

    `check` has its probabilities for a few fixed inputs, by which another function is told apart.
    """

    shape: Annotated[list[Annotated[int, Field(ge=1)]], Field(min_length=1)]
    weights: Numbers
    check: Matrix
    op: Literal["users-model"] = "users-model"
    trainable: Annotated[Any, Field(exclude=True), BeforeValidator(lambda _: None)] = None

    def apply(self, x: Array) -> Array:
        if self.trainable is None:
            raise ValueError("the code of the user's model is missing")
        inputs = np.asarray(x, np.float32).reshape(len(x), *self.shape)
        return np.asarray(self.trainable.predict_proba(self.weights, inputs))

    def with_code(self, trainable: Trainable) -> "UsersModel":
        """A step that can be applied. Code that did not learn these weights is an `InputError`."""
        if trainable.size != len(self.weights):
            raise InputError(
                f"The model that you gave has {trainable.size:,} weights, and the saved one has "
                f"{len(self.weights):,}. Give the function that was used in training."
            )
        found = _probe(trainable, self.weights, self.shape)
        if not np.allclose(found, self.check, 0, LARGEST_DIFFERENCE, equal_nan=True):
            raise InputError(
                "With the saved weights, the model that you gave does not answer as the saved one "
                "did. Give the function that was used in training."
            )
        return replace(self, trainable=trainable)


def carry_weights(trainable: Trainable, weights: Array, shape: list[int]) -> UsersModel:
    return UsersModel(shape, weights, _probe(trainable, weights, shape), trainable=trainable)


def _probe(trainable: Trainable, weights: Array, shape: list[int]) -> Array:
    """The inputs are zeros and ones, which an embedding accepts too. They must never change."""
    count = CHECKED_INPUTS * int(np.prod(shape))
    inputs = (np.arange(count) ** 2 % 101 < 50).astype(np.float32).reshape(-1, *shape)
    return np.asarray(trainable.predict_proba(weights, inputs), np.float64)
