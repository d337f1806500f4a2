"""What the center learns from the sites' validation reports: the best model, and when to stop."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.handshake import LabelCounts
from pacwire.center.federated.steps.metric_counts import LARGEST_PER_ROW, loss_from_counts
from pacwire.center.federated.steps.site_dataset import count_validation_rows
from pacwire.center.federated.steps.uploaded_rows import CANDIDATES
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import Rounded, SitesSetting, UpTo, message

ROWS_TO_SETTLE = 1000  # uploaded rows, after which a candidate that is clearly behind is dropped
CLEARLY_BEHIND = 2  # standard errors
PROGRESS = 1 / 4  # of the tolerance; a smaller fall in the loss does not count as an improvement


def most_validation_rows(setting: Any) -> int:
    return int(max(count_validation_rows(setting.total_rows), 1))


def largest_metric_count(setting: Any) -> int:
    per_row = LARGEST_PER_ROW if setting.metric.name == "log-loss" else 1
    return per_row * most_validation_rows(setting)


@message
class ValidationReport:
    """Both arrays have a row for each candidate that is still running.

    `margin_mass` is the site's number of rows near the boundary, as a share of all sites' rows.
    """

    discloses: ClassVar[str] = "validation scores"
    mistakes: Annotated[NDArray[np.int64], UpTo(most_validation_rows)]
    metric_counts: Annotated[NDArray[np.int64], UpTo(largest_metric_count)]
    margin_mass: Annotated[float, Rounded(7)]


def count_stale_rounds(losses: Sequence[float], progress: float) -> int:
    """The most final rounds that all failed to beat the best loss before them by `progress`."""
    for rounds in range(len(losses) - 1, 0, -1):
        if min(losses[-rounds:]) > min(losses[:-rounds]) - progress:
            return rounds
    return 0


class ValidationState:
    """Each site's latest report stands until it sends another, so a site may miss a round."""

    def __init__(self, setting: SitesSetting, counts: LabelCounts) -> None:
        self.is_running: Mask = np.ones(len(CANDIDATES), np.bool_)
        self.best_model = 0  # an index into CANDIDATES
        self.excluded: Mask = np.zeros(setting.k, np.bool_)
        self.margin_mass: Weights = np.zeros(setting.k)
        self.rows: Indices = np.zeros(setting.k, np.int64)  # of the sites that have reported
        self._setting = setting
        self._sizes = counts.sizes
        self._mistakes = np.zeros((setting.k, len(CANDIDATES)), np.int64)
        self._metric_counts: dict[tuple[int, int], Indices] = {}  # by site and candidate
        self._last_losses: Weights | None = None
        self._best_losses: list[float] = []

    @property
    def stale_rounds(self) -> int:
        return count_stale_rounds(self._best_losses, PROGRESS * self._setting.epsilon)

    @property
    def correct(self) -> Indices:
        """For each site, the most validation rows that any running candidate got right."""
        correct: Indices = self.rows - self._mistakes[:, self.is_running].min(axis=1)
        return correct

    def update(self, reports: Mapping[int, ValidationReport], uploaded_rows: int) -> None:
        """The best model is the one with the lowest mean loss over this round and the last."""
        running = np.flatnonzero(self.is_running).tolist()
        for site, report in reports.items():
            self.rows[site] = count_validation_rows(self._sizes[site])
            self.margin_mass[site] = report.margin_mass
            self._mistakes[site, running] = report.mistakes
            for candidate, counts in zip(running, report.metric_counts, strict=True):
                self._metric_counts[site, candidate] = counts
        sites = np.flatnonzero((self.rows > 0) & ~self.excluded).tolist()
        if not sites:
            return
        losses = np.full(len(CANDIDATES), np.inf)
        losses[running] = [self._loss(candidate, sites) for candidate in running]
        means = losses if self._last_losses is None else (losses + self._last_losses) / 2
        self.best_model = int(means.argmin())
        self._last_losses = losses
        self._best_losses.append(losses[self.best_model])
        if uploaded_rows >= ROWS_TO_SETTLE:
            standard_error = math.sqrt(means.min() / (2 * self.rows[sites].sum()))
            self.is_running = means <= means.min() + CLEARLY_BEHIND * standard_error

    def exclude(self, excluded: Mask) -> None:
        """Losses on other sites' rows are no guide to progress, so they are forgotten."""
        self.excluded = excluded
        self._last_losses = None
        self._best_losses = []

    def _loss(self, candidate: int, sites: list[int]) -> float:
        counts = np.sum([self._metric_counts[site, candidate] for site in sites], axis=0)
        mistakes, rows = self._mistakes[sites, candidate].sum(), self.rows[sites].sum()
        return loss_from_counts(self._setting.metric, counts, int(mistakes), int(rows))
