"""What the setting lets the center know without being told. Results record it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pacwire.learning import sizes
from pacwire.learning.answers import NO_LABEL, Offers
from pacwire.learning.estimators import Estimator
from pacwire.learning.hypotheses import HypothesisClass
from pacwire.learning.sample import Indices
from pacwire.learning.spaces import Grid, Space
from pacwire.protocol.channel import past_limit
from pacwire.protocol.options import Limits, Options

# Peak memory for one example while it is drawn, sent and fitted, from measurements.
BYTES_PER_EXAMPLE = 100
BYTES_PER_FEATURE = 24


@dataclass(frozen=True, kw_only=True)
class Common:
    """What is public in both settings."""

    epsilon: float
    delta: float
    space: Space
    hypotheses: HypothesisClass
    options: Options = Options()  # noqa: RUF009 (frozen)
    limits: Limits = Limits()  # noqa: RUF009 (frozen)

    @property
    def example_bits(self) -> int:
        """The price of one example: its point and its label."""
        return self.space.bits + 1

    @cached_property
    def bytes_per_example(self) -> int:
        """The memory that holding one example takes, for the limit."""
        if isinstance(self.hypotheses, Estimator):
            features = self.hypotheses.dimension
        else:
            features = 0 if isinstance(self.space, Grid) else len(self.space.columns)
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


@dataclass(frozen=True, kw_only=True)
class Setting(Common):
    """What the center and every collaborator know.

    That is `epsilon`, `delta`, the `space`, the `hypotheses`, the `options`, each player's `noise`
    rate, a bound on the number of `adversaries` and, for a table, each one's learning `rows`.
    """

    noise: tuple[float, ...]
    rows: tuple[int, ...] | None = None
    adversaries: int = 0

    @property
    def k(self) -> int:
        """The number of players."""
        return len(self.noise)

    @cached_property
    def worst_noise(self) -> float:
        """The largest noise rate."""
        return max(self.noise)

    @cached_property
    def complexity(self) -> float:
        """Λ in the sample sizes: ln|H| if they are proved, else a multiple of the dimension."""
        if self.options.sizes == "proved" and self.hypotheses.log_size is not None:
            return self.hypotheses.log_size
        return self.options.multiplier * self.hypotheses.dimension

    @property
    def single_size(self) -> int:
        """m(ε, δ, η_max), what one player alone would need: the unit of overhead."""
        return sizes.union_bound_size(self.complexity, self.epsilon, self.delta, self.worst_noise)

    def sample_size(self, epsilon: float, delta: float, eta: float = 0.0) -> int:
        """m(ε, δ, η) under the scenario's sizes. For `doubling` it is the first size to try."""
        complexity = 0 if self.options.sizes == "doubling" else self.complexity
        return sizes.union_bound_size(complexity, epsilon, delta, eta)

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        players = {"noise": list(self.noise), "rows": list(self.rows or ())}
        return super().statement() | players | {"adversaries": self.adversaries}


@dataclass(frozen=True, kw_only=True)
class CrowdSetting(Common):
    """What the center knows about a crowd: summaries, and no single worker's rate.

    At least a share `alpha` of the `workers` is honest, and flips labels at `mean_noise` on
    average. `best_noise` is the mean of the best `options.top`. If noise is asymmetric these are
    for the worse class, and `best_by_class` has the best workers' rates on 0s and on 1s.
    """

    space: Grid
    workers: int
    mean_noise: float
    best_noise: float
    alpha: float = 1.0
    best_by_class: tuple[float, float] | None = None
    intermittent: bool = False
    classes = 2

    @property
    def accuracy(self) -> float:
        """A lower bound on the chance that a random worker is right about any one point."""
        return self.alpha * (1 - self.mean_noise)

    @property
    def single_size(self) -> int:
        """m(ε, δ), what one perfect worker would need: the unit of overhead."""
        return self.sample_size(self.epsilon, self.delta)

    def sample_size(self, epsilon: float, delta: float, eta: float = 0.0) -> int:
        """m(ε, δ, η) under the scenario's sizes."""
        d = self.hypotheses.dimension
        if self.options.sizes == "proved":
            return sizes.vc_size(d, epsilon, delta, eta)
        return sizes.practical_size(d, epsilon, delta, eta, self.options.multiplier)

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        names = "workers", "mean_noise", "best_noise", "alpha", "intermittent"
        by_class = {"best_by_class": list(self.best_by_class or ())}
        return super().statement() | {name: getattr(self, name) for name in names} | by_class


@dataclass(frozen=True, kw_only=True, eq=False)
class RecordedSetting:
    """What the center knows about a recorded crowd: whose answers it can buy, and none of them.

    `gold` has a class for each task, or −1: these are the labels that the user gave it.
    """

    tasks: int
    workers: int
    classes: int
    offers: Offers
    gold: Indices
    options: Options = Options()  # noqa: RUF009 (frozen)
    limits: Limits = Limits()  # noqa: RUF009 (frozen)

    @property
    def space(self) -> Grid:
        """A question names a task."""
        return Grid(self.tasks)

    @property
    def single_size(self) -> int:
        """One label for each task: the unit of overhead."""
        return self.tasks

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        counts = {name: getattr(self, name) for name in ("tasks", "workers", "classes")}
        return counts | {"offers": len(self.offers), "gold": int((self.gold != NO_LABEL).sum())}


AnySetting = Setting | CrowdSetting | RecordedSetting
