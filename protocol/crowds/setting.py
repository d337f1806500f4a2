"""What the center knows about a crowd without asking."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pacwire.learning import Grid, sizes
from pacwire.learning.answers import NO_LABEL, Offers
from pacwire.learning.pools import PoolLearner
from pacwire.learning.sample import Indices, Points
from pacwire.protocol.crowds.prices import PriceList
from pacwire.protocol.setting import BaseSetting, LearningSetting


@dataclass(frozen=True, kw_only=True)
class CrowdSetting(LearningSetting):
    """What the center knows about a crowd: summaries, and no single worker's rate.

    Attributes:
        space: The grid of points that workers can be asked about.
        workers: How many workers there are.
        mean_noise: The honest workers' mean noise rate. With asymmetric noise, on the worse class.
        best_noise: The same for the best `options.top` workers.
        alpha: The share of the workers who are honest. The rest may answer in any way.
        best_by_class: The best workers' noise rates on 0s and on 1s, or None if those are equal.
        intermittent: Whether workers are absent from some rounds.
        prices: What answers and true labels cost. With None, no money is counted.
    """

    space: Grid
    workers: int
    mean_noise: float
    best_noise: float
    alpha: float = 1.0
    best_by_class: tuple[float, float] | None = None
    intermittent: bool = False
    prices: PriceList | None = None

    @property
    def parties(self) -> int:
        """The number of workers."""
        return self.workers

    @property
    def accuracy(self) -> float:
        """A lower bound on the chance that a random worker is right about any one point."""
        return self.alpha * (1 - self.mean_noise)

    @property
    def single_size(self) -> int:
        """m(ε, δ), the labels needed from one perfect worker. Overhead is measured against it."""
        return self.sample_size(self.epsilon, self.delta)

    def sample_size(self, epsilon: float, delta: float, eta: float = 0.0) -> int:
        """Return m(ε, δ, η), the sample size that `options.sizes` prescribes.

        Args:
            epsilon: The error to reach.
            delta: The probability of failing to reach it.
            eta: The probability that a label is flipped.

        Returns:
            The number of labelled points that ERM needs.

        Example:
            >>> def report_size(net):
            ...     net.report(size=net.setting.sample_size(0.01, 0.05, eta=0.1))
            >>> found = pacwire.run("experts", protocols=report_size, backend="inprocess")
            >>> found.results[0].details["size"]
            625
        """
        d = self.hypotheses.dimension
        if self.options.sizes == "proved":
            return sizes.vc_size(d, epsilon, delta, eta)
        return sizes.practical_size(d, epsilon, delta, eta, self.options.multiplier)

    def statement(self) -> dict[str, Any]:
        """Return the setting as a dictionary, as results record it under `known`."""
        names = "workers", "mean_noise", "best_noise", "alpha", "intermittent"
        by_class = {"best_by_class": list(self.best_by_class or ())}
        return super().statement() | {name: getattr(self, name) for name in names} | by_class


@dataclass(frozen=True, kw_only=True)
class PoolSetting(CrowdSetting):
    """The setting of a crowd that labels a table. A point is a row number; features are known."""

    hypotheses: PoolLearner

    @property
    def rows(self) -> int:
        """The number of rows in the pool."""
        return self.space.size

    @property
    def features(self) -> Points:
        """The pool's rows as numbers, with NaN for a blank and an integer code for a category."""
        return self.hypotheses.points

    @property
    def single_size(self) -> int:
        """One label for each row. Overhead is measured against it."""
        return self.rows

    def statement(self) -> dict[str, Any]:
        """Return the setting as a dictionary, as results record it under `known`."""
        table = {
            "total_rows": self.rows,
            "columns": self.features.shape[1],
            "classes": self.classes,
        }
        return super().statement() | table


@dataclass(frozen=True, kw_only=True, eq=False)
class RecordedSetting(BaseSetting):
    """What the center knows about a recorded crowd: who answered what, but not how.

    `offers` lists the (task, worker) pairs that can be bought. `gold` has each task's true label
    where the user gave one, and −1 elsewhere. More can be bought for the `tasks_with_truth`.
    `epsilon` and `delta` are for a protocol that certifies its labels. With no `prices`, no money
    is counted.
    """

    tasks: int
    workers: int
    classes: int
    offers: Offers
    gold: Indices
    tasks_with_truth: Indices = field(default_factory=lambda: np.zeros(0, np.int64))
    epsilon: float = 0.05
    delta: float = 0.05
    prices: PriceList | None = None

    @property
    def parties(self) -> int:
        """The number of workers."""
        return self.workers

    @property
    def space(self) -> Grid:
        """The tasks' numbers, one of which each question sends."""
        return Grid(self.tasks)

    @property
    def single_size(self) -> int:
        """One label for each task. Overhead is measured against it."""
        return self.tasks

    def statement(self) -> dict[str, Any]:
        """Return the setting as a dictionary, as results record it under `known`."""
        counts = {name: getattr(self, name) for name in ("tasks", "workers", "classes")}
        return counts | {"offers": len(self.offers), "gold": int((self.gold != NO_LABEL).sum())}
