"""Swapping a large checkpoint for its predictions, so that memory does not grow with the rounds.

This runs beside the center, on the evaluator's behalf. It has the test rows' inputs but not their
labels, and it tells the protocol nothing.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from pacwire.learning.metrics import Metric
from pacwire.learning.sample import Labels, Points, Weights
from pacwire.protocol.frozen import arrays_in

SMALL_MODEL_BYTES = 2**15


@dataclass(frozen=True, eq=False)
class StoredPredictions:
    """Stands in for a model, on the test rows only."""

    labels: Labels
    probabilities: Weights | None

    def predict(self, points: Points) -> Labels:
        return self.labels

    def predict_proba(self, points: Points) -> Weights | None:
        return self.probabilities


class CheckpointDropper:
    """For checkpoints that nobody will score. `seconds` is time that is not the protocol's."""

    seconds = 0.0

    def __call__(self, h: Any) -> Any:
        return None


class CheckpointScorer(CheckpointDropper):
    """Drops a large model once it has predicted the test rows."""

    def __init__(self, metric: Metric, points: Points) -> None:
        self._metric = metric
        self._points = points
        row_bytes = 1 + 8 * metric.classes * metric.needs_probabilities
        self._largest_kept = max(SMALL_MODEL_BYTES, len(points) * row_bytes)

    def __call__(self, h: Any) -> Any:
        started = time.perf_counter()
        if hasattr(h, "predict") and sum(a.nbytes for a in arrays_in(h)) > self._largest_kept:
            with suppress(Exception):  # the evaluator will meet the same error, and report it
                found = self._metric.predictions(h, self._points)
                narrow = np.result_type(
                    *map(np.min_scalar_type, (found.labels.min(), found.labels.max()))
                )
                h = StoredPredictions(found.labels.astype(narrow), found.probabilities)
        self.seconds += time.perf_counter() - started
        return h
