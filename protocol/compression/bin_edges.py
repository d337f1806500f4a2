"""Bin edges in about five bits each. Every site must receive them, so their size matters."""

import math
from collections.abc import Sequence
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.models.binning import EdgeChoice
from pacwire.learning.sample import Weights
from pacwire.protocol.collaborative.fields import UpTo
from pacwire.protocol.collaborative.messages import message

# A step is END, EXACT, or one of 30 gaps from the last edge: 1 or 1.5 times a power of two. All
# are exact in binary, so every machine reads the same edges.
END, EXACT, FIRST_GAP = 0, 1, 2
GAPS = np.array([size * 2.0**power for power in range(-7, 8) for size in (1, 1.5)])
LARGEST_STEP = FIRST_GAP + len(GAPS) - 1
LOWEST_EXPONENT = -160


@message
class BinEdges:
    """The edges of some columns. The first step of each column starts from zero.

    `has_edges` has an entry for every numeric column. `is_continuous` and `exponents`, which scale
    the gaps, have one for each column that has edges. `exact` holds the edges that no gap reaches.
    """

    discloses: ClassVar[str] = "quantiles"
    has_edges: NDArray[np.bool_]
    is_continuous: NDArray[np.bool_]
    exponents: Annotated[NDArray[np.int64], UpTo(511)]
    steps: Annotated[NDArray[np.int64], UpTo(LARGEST_STEP)]
    exact: NDArray[np.float32]

    @staticmethod
    def encode(columns: Sequence[EdgeChoice]) -> "BinEdges":
        """Each gap starts from the last edge as it will be read, so errors do not add up."""
        chosen = [column for column in columns if len(column.ideal)]
        exponents = [_typical_exponent(column.ideal) for column in chosen]
        steps: list[int] = []
        exact = []
        for column, exponent in zip(chosen, exponents, strict=True):
            edge = 0.0
            for ideal, lowest, highest in zip(*column[:3], strict=True):
                reached = edge + np.ldexp(GAPS, exponent)
                errors = np.where((lowest < reached) & (reached < highest), reached - ideal, np.inf)
                if np.isfinite(errors[gap := np.abs(errors).argmin()]):
                    edge = reached[gap]
                    steps.append(FIRST_GAP + int(gap))
                else:
                    # Between neighbouring float32 values, the midpoint may round up to the higher.
                    edge = float(np.float32(ideal) if np.float32(ideal) < highest else lowest)
                    steps.append(EXACT)
                    exact.append(edge)
            steps.append(END)
        return BinEdges(
            np.array([len(column.ideal) > 0 for column in columns], np.bool_),
            np.array([column.is_continuous for column in chosen], np.bool_),
            np.array(exponents, np.int64) - LOWEST_EXPONENT,
            np.array(steps, np.int64),
            np.array(exact, np.float32),
        )

    def decode(self) -> list[Weights]:
        """The edges of every numeric column, with none where none were sent."""
        columns = [np.zeros(0)] * len(self.has_edges)
        steps, exact = iter(self.steps.tolist()), iter(self.exact.tolist())
        for column, exponent in zip(np.flatnonzero(self.has_edges), self.exponents, strict=True):
            gaps = np.ldexp(GAPS, exponent + LOWEST_EXPONENT)
            edges = [0.0]
            while (step := next(steps)) != END:
                edges.append(next(exact) if step == EXACT else edges[-1] + gaps[step - FIRST_GAP])
            columns[column] = np.array(edges[1:])
        return columns


def _typical_exponent(edges: Weights) -> int:
    gaps = np.diff(edges) if len(edges) > 1 else np.abs(edges)
    return math.frexp(np.median(gaps))[1]
