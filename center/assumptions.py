"""What a protocol takes for granted, as data that is checked before it runs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacwire.learning.sample import Weights


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """What is true of a world, and hidden from its center.

    In a `conflicting` world no hypothesis suits everybody, so ε is counted from the best one.
    `rates` are the noise rates of a crowd's honest workers.
    """

    adversaries: int = 0
    conflicting: bool = False
    rates: Weights = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True)
class Assumption:
    """A `statement` that is true of a setting where `holds(setting)`.

    Where it is false the run gets a note or, if it is `required`, is refused. `otherwise` is that
    sentence, or a function of the setting that gives it.
    """

    statement: str
    holds: Callable[..., Any]
    otherwise: str | Callable[[Any], str] = ""
    required: bool = False


class HiddenAssumption(Assumption):
    """One that the center could not check. Its `holds` also gets the `GroundTruth`."""


def complaint_about(assumption: Assumption, setting: Any, ground_truth: GroundTruth) -> str | None:
    """What to tell the user, if the assumption does not hold."""
    if assumption.holds(
        *((setting, ground_truth) if isinstance(assumption, HiddenAssumption) else (setting,))
    ):
        return None
    otherwise = assumption.otherwise
    sentence = otherwise(setting) if callable(otherwise) else otherwise
    return sentence or f"It assumes that {assumption.statement}, which is not so here."
