"""What a site keeps to itself between the rounds of `boundary-rows`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pacwire.center.federated.steps.uploaded_rows import UploadedRows
from pacwire.learning import Sample
from pacwire.learning.models.blend import reweight_classes
from pacwire.learning.models.learners import fit_learner
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import Player

VALIDATE_EVERY = 10  # one row in this many is for validation, and is never uploaded
POOL_SIZE = 5000  # the most unsent rows that a site scores in one round


def count_validation_rows(rows: Any) -> Any:
    return rows // VALIDATE_EVERY


class SiteDataset:
    """A site's `validation` rows, and the training rows that it has not sent yet.

    In each round the models are applied to the validation rows and to a random pool of the others.
    """

    def __init__(self, rows: Sample, rng: np.random.Generator) -> None:
        shuffled = rows[rng.permutation(len(rows))]
        self.validation = shuffled[: count_validation_rows(len(rows))]
        self._training = shuffled[len(self.validation) :]
        self._is_unsent = np.ones(len(self._training), np.bool_)
        self._rng = rng
        self._uploaded: UploadedRows | None = None

    @staticmethod
    def of(me: Player, uploaded: UploadedRows, excluded: Mask) -> "SiteDataset":
        """The site's data set, with the models that these uploaded rows give."""
        if "dataset" not in me.memory:
            me.memory["dataset"] = SiteDataset(me.own_rows(), me.rng)
        dataset: SiteDataset = me.memory["dataset"]
        dataset._update(uploaded, excluded)
        return dataset

    def validation_probabilities(self, learners: Sequence[str]) -> Weights:
        return self._probabilities(learners)[: len(self.validation)]

    def margins(self, learners: Sequence[str], class_weights: Weights) -> Weights:
        """|p(own label) − largest p(other label)| for each row of the pool.

        A confidently wrong row has a large margin and is not sent, so most label noise stays out.
        """
        probabilities = self._probabilities(learners)[len(self.validation) :]
        others = reweight_classes(probabilities, class_weights)
        own_label = np.arange(len(others)), self._training.labels[self._pool].astype(np.int64)
        own = others[own_label]
        others[own_label] = 0
        margins: Weights = np.abs(own - others.max(axis=1))
        return margins

    def take_random(self, count: int) -> Sample:
        return self._take(np.flatnonzero(self._is_unsent)[:count])

    def take_nearest(self, count: int, margins: Weights) -> Sample:
        nearest_first = self._pool[margins.argsort(kind="stable")]
        return self._take(nearest_first[self._is_unsent[nearest_first]][:count])

    def _take(self, rows: Indices) -> Sample:
        self._is_unsent[rows] = False
        return self._training[rows]

    def _update(self, uploaded: UploadedRows, excluded: Mask) -> None:
        if uploaded is self._uploaded and np.array_equal(excluded, self._excluded):
            return
        self._uploaded = uploaded
        self._excluded: Mask = excluded
        self._pool: Indices = self._rng.permutation(np.flatnonzero(self._is_unsent))[:POOL_SIZE]
        self._predictions: dict[str, Weights] = {}

    def _probabilities(self, learners: Sequence[str]) -> Weights:
        """The learners' mean probabilities, for the validation rows and then the pool."""
        assert self._uploaded is not None
        for name in learners:
            if name not in self._predictions:
                rows, quantizer = self._uploaded.without(self._excluded), self._uploaded.quantizer
                model = fit_learner(name, rows, quantizer, self._uploaded.labels.count)
                points = np.vstack([self.validation.points, self._training.points[self._pool]])
                self._predictions[name] = model.predict_proba(points)
        mean: Weights = np.mean([self._predictions[name] for name in learners], axis=0)
        return mean
