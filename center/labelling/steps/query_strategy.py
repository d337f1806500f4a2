"""Choosing the rows to have labelled next: uncertainty sampling, mixed with random rows."""

import math
from collections import deque

import numpy as np

from pacwire.center.labelling.steps.voting import LABEL_CONFIDENCE, MAX_VOTES, find_uncertain
from pacwire.center.labelling.steps.worker_model import WorkerModel
from pacwire.learning.pools import PoolModel
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork

BATCH_GROWTH = 0.2  # a batch is this share of the rows labelled so far
MIN_BATCH_SIZE = 20
RANDOM_SHARE = 0.25  # of a batch: uncertainty sampling alone can overlook a whole region
DISAGREEMENT_SHARE = 0.15  # of a batch: rows on which an older model and the newest differ
LOOK_BACK = 3  # the older model is this many batches old, and saw about 58% of the rows
CONFIDENT_MARGIN = 0.5  # a model that contradicts a label by this margin earns it another vote
FINAL_LABEL_CONFIDENCE = 0.99  # unless the label is this certain


class QueryStrategy:
    """Chooses each batch of rows, from what the last few models predict for the whole pool.

    Attributes:
        model: The newest model, or None before the first batch.
        predictions: Those of the last few models for every row, the oldest first.
        disagreement_sample: The last batch's random sample of the rows on which they differ.
    """

    def __init__(self, net: CrowdNetwork, crowd: WorkerModel) -> None:
        self._crowd = crowd
        self._classes = net.setting.classes
        self._shuffled_rows = net.rng.permutation(net.setting.space.size)
        self.model: PoolModel | None = None
        self.predictions: deque[Labels] = deque(maxlen=LOOK_BACK + 1)
        self.disagreement_sample: Indices = np.zeros(0, np.int64)

    @property
    def unlabelled(self) -> Indices:
        """The rows that have no label yet, in a random order."""
        return self._shuffled_rows[~np.isin(self._shuffled_rows, self._crowd.labelled_rows)]

    @property
    def batch_size(self) -> int:
        labelled = len(self._crowd.labelled_rows)
        return max(MIN_BATCH_SIZE, 2 * self._classes, round(BATCH_GROWTH * labelled))

    def choose_new_rows(self, size: int) -> Indices:
        """Return some random rows, some on which the models differ, and the least certain."""
        rows = self.unlabelled
        self.disagreement_sample = rows[:0]
        if self.model is None or not len(rows):
            return rows[:size]
        random_rows = rows[: round(RANDOM_SHARE * size)]
        models_differ = self.predictions[0] != self.predictions[-1]
        self.disagreement_sample = rows[models_differ[rows]][: math.ceil(DISAGREEMENT_SHARE * size)]
        least_certain = rows[np.argsort(self.model.margins(rows), kind="stable")[:size]]
        wanted = np.concatenate([random_rows, self.disagreement_sample, least_certain])
        _, first_mentions = np.unique(wanted, return_index=True)
        chosen: Indices = wanted[np.sort(first_mentions)[:size]]
        return chosen

    def choose_rows_to_relabel(self, size: int, confidence: float = LABEL_CONFIDENCE) -> Indices:
        """Return rows whose label is still uncertain, or is firmly contradicted by the model."""
        rows, probabilities = self._crowd.infer_labels()
        uncertain = find_uncertain(self._crowd, rows, confidence)[:size]
        if self.model is None:
            return uncertain
        is_final = probabilities.max(axis=1) >= FINAL_LABEL_CONFIDENCE
        can_change = ~is_final & (self._crowd.count_votes(rows) < MAX_VOTES)
        model_disagrees = self.predictions[-1][rows] != probabilities.argmax(axis=1)
        contradicted = rows[can_change & model_disagrees]
        if len(contradicted):
            contradicted = contradicted[self.model.margins(contradicted) > CONFIDENT_MARGIN]
        return np.union1d(uncertain, contradicted[:size])

    def add_model(self, model: PoolModel) -> None:
        self.model = model
        self.predictions.append(model.predict(np.arange(len(self._shuffled_rows))))
