"""What the center knows about a crowd without asking."""

from dataclasses import dataclass
from typing import Any

from pacwire.learning import Grid, sizes
from pacwire.learning.answers import NO_LABEL, Offers
from pacwire.learning.pools import PoolLearner
from pacwire.learning.sample import Indices, Points
from pacwire.protocol.setting import BaseSetting, LearningSetting


@dataclass(frozen=True, kw_only=True)
class CrowdSetting(LearningSetting):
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

    @property
    def parties(self) -> int:
        """How many answer the center."""
        return self.workers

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


@dataclass(frozen=True, kw_only=True)
class PoolSetting(CrowdSetting):
    """For a crowd that labels a table. A point is a row's number, and the features are known."""

    hypotheses: PoolLearner

    @property
    def rows(self) -> int:
        """How many the pool has."""
        return self.space.size

    @property
    def features(self) -> Points:
        """A row for each: its numbers, NaN for a blank, and each category's code."""
        return self.hypotheses.points

    @property
    def single_size(self) -> int:
        """One label for each row: the unit of overhead."""
        return self.rows

    def statement(self) -> dict[str, Any]:
        """This knowledge as plain data."""
        table = {
            "total_rows": self.rows,
            "columns": self.features.shape[1],
            "classes": self.classes,
        }
        return super().statement() | table


@dataclass(frozen=True, kw_only=True, eq=False)
class RecordedSetting(BaseSetting):
    """What the center knows about a recorded crowd: whose answers it can buy, and none of them.

    `gold` has a class for each task, or −1: these are the labels that the user gave it.
    """

    tasks: int
    workers: int
    classes: int
    offers: Offers
    gold: Indices

    @property
    def parties(self) -> int:
        """How many answer the center."""
        return self.workers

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
