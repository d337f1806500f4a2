"""What the setting lets the center know without being told. Results record it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pacwire.learning.hypotheses import HypothesisClass
from pacwire.learning.labels import BINARY, Classes
from pacwire.learning.metrics import ERROR, Metric
from pacwire.learning.spaces import Space
from pacwire.protocol.channel import past_limit
from pacwire.protocol.options import Limits, Options
from pacwire.protocol.privacy.rules import Privacy

# Peak memory for one example while it is drawn, sent and fitted, from measurements.
BYTES_PER_EXAMPLE = 100
BYTES_PER_FEATURE = 24


@dataclass(frozen=True, kw_only=True, eq=False)
class BaseSetting(ABC):
    """What is public in every setting."""

    options: Options = Options()  # noqa: RUF009 (frozen)
    limits: Limits = Limits()  # noqa: RUF009 (frozen)
    privacy: Privacy = Privacy()  # noqa: RUF009 (frozen)

    @property
    @abstractmethod
    def parties(self) -> int:
        """How many answer the center."""

    @property
    @abstractmethod
    def single_size(self) -> int:
        """What one learner would need: the unit of overhead."""

    @abstractmethod
    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""


@dataclass(frozen=True, kw_only=True)
class LearningSetting(BaseSetting):
    """What is public wherever a classifier is to be learned."""

    epsilon: float
    delta: float
    space: Space
    hypotheses: HypothesisClass
    labels: Classes = BINARY
    metric: Metric = ERROR

    @property
    def classes(self) -> int:
        """The number of classes."""
        return self.labels.count

    @property
    def example_bits(self) -> int:
        """The price of one example: its point and its label."""
        return self.space.bits + self.labels.bits

    @cached_property
    def bytes_per_example(self) -> int:
        """The memory that holding one example takes, for the limit."""
        features: int = getattr(self.hypotheses, "features", self.space.features)
        return BYTES_PER_EXAMPLE + BYTES_PER_FEATURE * features

    def require_room(self, examples: int) -> None:
        """End the trial as `budget-spent` if holding this many examples would pass the limit."""
        if examples * self.bytes_per_example > self.limits.memory:
            raise past_limit("memory_gb")

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        return {
            "hypotheses": type(self.hypotheses).__name__,
            "dimension": self.hypotheses.dimension,
            "example_bits": self.example_bits,
        }
