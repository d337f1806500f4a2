"""The requests of `boundary-rows`, and what a site does to answer each."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.steps.handshake import ClassCounts, total_rows
from pacwire.center.federated.steps.metric_counts import count_for_metric
from pacwire.center.federated.steps.sampling import RowBatch
from pacwire.center.federated.steps.site_dataset import SiteDataset
from pacwire.center.federated.steps.uploaded_rows import CANDIDATES, UploadedRows
from pacwire.center.federated.steps.validation_state import ValidationReport, most_validation_rows
from pacwire.learning import Sample
from pacwire.learning.models.blend import balancing_weights
from pacwire.learning.sample import Mask, Weights
from pacwire.protocol import Player, Shared, SitesSetting, UpTo, message

MARGIN_SCALE = 0.15  # a row with this margin counts 1/e towards its site's margin mass
CandidateIndex = Annotated[int, UpTo(len(CANDIDATES) - 1)]


@message
class ExcludedSites:
    sites: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class CommonState:
    """All that the sites read. It leaves out each other's class counts and validation reports."""

    uploaded: UploadedRows
    class_shares: Weights
    excluded: Mask

    def dataset(self, me: Player) -> SiteDataset:
        return SiteDataset.of(me, self.uploaded, self.excluded)

    def margins(self, me: Player, model: int) -> Weights:
        class_weights = balancing_weights(me.setting.metric, self.class_shares)
        return self.dataset(me).margins(CANDIDATES[model], class_weights)


def common_state(
    setting: SitesSetting,
    uploaded: UploadedRows,
    totals: ClassCounts,
    excluded: ExcludedSites | None = None,
) -> CommonState:
    nobody = np.zeros(setting.k, np.bool_)
    return CommonState(uploaded, totals.shares, excluded.sites if excluded else nobody)


@message
class SampleRequest:
    """Asks for some rows at random, and some nearest the boundary of a model."""

    state: Shared[CommonState]
    model: CandidateIndex
    random: Annotated[int, UpTo(total_rows)]
    nearest: Annotated[int, UpTo(total_rows)]

    def answer(self, me: Player) -> RowBatch:
        state = me.read(self.state)
        dataset = state.dataset(me)
        parts = [dataset.take_random(self.random)]
        if self.nearest:
            parts.append(dataset.take_nearest(self.nearest, state.margins(me, self.model)))
        return RowBatch(state.uploaded.encode(me.id, Sample.join(parts)))


@message
class Validate:
    state: Shared[CommonState]
    model: CandidateIndex
    is_running: NDArray[np.bool_]

    def answer(self, me: Player) -> ValidationReport:
        state = me.read(self.state)
        dataset = state.dataset(me)
        labels = dataset.validation.labels
        mistakes, counts = [], []
        for candidate in np.flatnonzero(self.is_running):
            probabilities = dataset.validation_probabilities(CANDIDATES[candidate])
            mistakes.append((probabilities.argmax(axis=1) != labels).sum())
            metric = me.setting.metric
            counts.append(count_for_metric(metric, labels, probabilities, state.class_shares))
        mass = np.exp(-state.margins(me, self.model) / MARGIN_SCALE).sum()
        return ValidationReport(np.array(mistakes), np.array(counts), mass / total_rows(me.setting))


@message
class PerClassCounts:
    discloses: ClassVar[str] = "validation scores"
    rows: Annotated[NDArray[np.int64], UpTo(most_validation_rows)]
    correct: Annotated[NDArray[np.int64], UpTo(most_validation_rows)]


@message
class PerClassValidation:
    state: Shared[CommonState]
    model: CandidateIndex

    def answer(self, me: Player) -> PerClassCounts:
        dataset = me.read(self.state).dataset(me)
        labels = dataset.validation.labels
        predicted = dataset.validation_probabilities(CANDIDATES[self.model]).argmax(axis=1)
        rows = np.bincount(labels, minlength=me.setting.classes)
        correct = np.bincount(labels[predicted == labels], minlength=me.setting.classes)
        return PerClassCounts(rows, correct)
