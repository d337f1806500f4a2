"""The operations that a portable model is made of. Each maps a matrix of rows to another matrix.

Saved files name these operations, so none may ever change its meaning. docs/saved-models.md lists
them. Types follow NumPy's rules, which lets a model round exactly as it did when it was fitted.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pacwire.kernels import Array
from pacwire.learning.portable.arrays import Integers, Matrix, Numbers
from pacwire.learning.portable.forest import Forest
from pacwire.learning.portable.oblivious import ObliviousForest
from pacwire.learning.portable.users_model import UsersModel

MAX_COLUMNS = 200_000  # of any matrix, so that a small file cannot ask for a vast one


def require_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise ValueError(f"the model needs over {MAX_COLUMNS:,} columns")


@dataclass(frozen=True, eq=False)
class Chain:
    """Each step in turn. With no steps, the matrix is unchanged."""

    steps: "list[Step]"
    op: Literal["chain"] = "chain"

    def apply(self, x: Array) -> Array:
        for step in self.steps:
            x = step.apply(x)
            require_width(x.shape[1])
        return x


@dataclass(frozen=True, eq=False)
class Concatenate:
    """The steps' outputs side by side."""

    steps: "list[Step]"
    op: Literal["concatenate"] = "concatenate"

    def apply(self, x: Array) -> Array:
        parts, width = [], 0
        for step in self.steps:
            parts.append(step.apply(x))
            require_width(width := width + parts[-1].shape[1])
        return np.hstack(parts)


@dataclass(frozen=True, eq=False)
class WeightedSum:
    steps: "list[Step]"
    weights: Numbers
    op: Literal["sum"] = "sum"

    def apply(self, x: Array) -> Array:
        total = np.zeros((len(x), 1))
        for step, weight in zip(self.steps, self.weights, strict=True):
            total = total + weight * step.apply(x)
        return total


@dataclass(frozen=True, eq=False)
class Product:
    """The steps' outputs, multiplied entry by entry."""

    steps: "list[Step]"
    op: Literal["product"] = "product"

    def apply(self, x: Array) -> Array:
        product = np.ones((len(x), 1))
        for step in self.steps:
            product = product * step.apply(x)
        return product


@dataclass(frozen=True, eq=False)
class Select:
    """The given `columns`, in order. The number −1 gives a column of zeros."""

    columns: Integers
    op: Literal["select"] = "select"

    def apply(self, x: Array) -> Array:
        return np.pad(x, [(0, 0), (0, 1)])[:, self.columns]


_ARITHMETIC: dict[str, Callable[[Array, Array], Array]] = {
    "constant": lambda x, values: np.tile(values, (len(x), 1)),
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "at-least": np.maximum,
    "at-most": np.minimum,
    "is-below": lambda x, values: (x < values).astype(np.float32),
    "is-above": lambda x, values: (x > values).astype(np.float32),
    "fill-blanks": lambda x, values: np.where(np.isnan(x), values, x),
}


@dataclass(frozen=True, eq=False)
class Arithmetic:
    """Combines each column with its entry of `values`, or with the only entry."""

    op: Literal[
        "constant",
        "subtract",
        "multiply",
        "divide",
        "at-least",
        "at-most",
        "is-below",
        "is-above",
        "fill-blanks",
    ]
    values: Numbers

    def apply(self, x: Array) -> Array:
        return _ARITHMETIC[self.op](x, self.values)


def _normalise(x: Array) -> Array:
    shares: Array = x / x.sum(axis=1, keepdims=True)
    return shares


_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "float32": lambda x: x.astype(np.float32),
    "float64": lambda x: x.astype(np.float64),
    "is-blank": lambda x: np.isnan(x).astype(np.float32),
    "signed-log": lambda x: np.sign(x) * np.log1p(np.abs(x)),
    "square": np.square,
    "sqrt": np.sqrt,
    "tanh": np.tanh,
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "softmax": lambda x: _normalise(np.exp(x - x.max(axis=1, keepdims=True))),
    "normalise": _normalise,
    "hardmax": lambda x: (x.argmax(axis=1)[:, None] == np.arange(x.shape[1])).astype(np.float64),
}


@dataclass(frozen=True, eq=False)
class Function:
    """A function with no parameters."""

    op: Literal[
        "float32",
        "float64",
        "is-blank",
        "signed-log",
        "square",
        "sqrt",
        "tanh",
        "sigmoid",
        "softmax",
        "normalise",
        "hardmax",
    ]

    def apply(self, x: Array) -> Array:
        return _FUNCTIONS[self.op](x)


@dataclass(frozen=True, eq=False)
class Linear:
    weights: Matrix
    biases: Numbers
    op: Literal["linear"] = "linear"

    def apply(self, x: Array) -> Array:
        outputs: Array = x @ self.weights + self.biases
        return outputs


@dataclass(frozen=True, eq=False)
class OneHot:
    """An indicator for each of one column's `codes`, and if `has_other` one for all the rest."""

    column: Annotated[int, Field(ge=0, le=MAX_COLUMNS)]
    codes: Numbers
    has_other: bool
    op: Literal["one-hot"] = "one-hot"

    def apply(self, x: Array) -> Array:
        known = x[:, [self.column]] == self.codes
        other = [~known.any(axis=1, keepdims=True)] if self.has_other else []
        return np.hstack([known, *other], dtype=np.float32)


@dataclass(frozen=True, eq=False)
class Bin:
    """Replaces each value in `columns` by the number of its column's `edges` below it."""

    columns: Integers
    edges: list[Numbers]
    op: Literal["bin"] = "bin"

    def apply(self, x: Array) -> Array:
        binned = x.copy()
        for j, edges in zip(self.columns, self.edges, strict=True):
            binned[:, j] = np.where(np.isnan(x[:, j]), np.nan, edges.searchsorted(x[:, j]))
        return binned


@dataclass(frozen=True, eq=False)
class Interpolate:
    """Maps each of `columns` by straight lines from its `knots` to its `values`."""

    columns: Integers
    knots: list[Numbers]
    values: list[Numbers]
    op: Literal["interpolate"] = "interpolate"

    def apply(self, x: Array) -> Array:
        mapped = x.copy()
        for j, knots, values in zip(self.columns, self.knots, self.values, strict=True):
            mapped[:, j] = np.interp(x[:, j], knots, values)
        return mapped


@dataclass(frozen=True, eq=False)
class CompressTails:
    """Pulls in values outside `low` to `high`, logarithmically in multiples of `unit`."""

    low: Numbers
    high: Numbers
    unit: Numbers
    op: Literal["compress-tails"] = "compress-tails"

    def apply(self, x: Array) -> Array:
        usual = np.clip(x, self.low, self.high)
        excess = x - usual
        pulled: Array = usual + np.sign(excess) * self.unit * np.log1p(np.abs(excess) / self.unit)
        return pulled


Step = Annotated[
    Chain
    | Concatenate
    | WeightedSum
    | Product
    | Select
    | Arithmetic
    | Function
    | Linear
    | OneHot
    | Bin
    | Interpolate
    | CompressTails
    | Forest
    | ObliviousForest
    | UsersModel,
    Field(discriminator="op"),
]
UNCHANGED = Chain([])


def chain(*steps: Step) -> Step:
    return Chain(list(steps))


def concatenate(*steps: Step) -> Step:
    return Concatenate(list(steps))


def select(mask: Array) -> Step:
    """The columns where the mask is true."""
    return Select(np.flatnonzero(mask))


def zero_columns(mask: Array) -> Step:
    """Zeros in the columns where the mask is true."""
    return Select(np.where(mask, -1, np.arange(len(mask))))


def spread_over(places: Array, columns: int) -> Step:
    """Moves the columns to these places among more columns, whose others are zero."""
    sources = np.full(columns, -1)
    sources[places] = np.arange(len(places))
    return Select(sources)


def walk(step: Step) -> Iterator[Step]:
    """The step, and every step inside it."""
    yield step
    if isinstance(step, Chain | Concatenate | WeightedSum | Product):
        for inner in step.steps:
            yield from walk(inner)
