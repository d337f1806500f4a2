"""What the center does with a random sample: fit, validate, exclude sites, and decide to stop.

It needs nothing more from the sites, because it keeps a third of the sample for validation.
"""

from collections import Counter, deque
from collections.abc import Mapping
from itertools import combinations_with_replacement

import numpy as np

from pacwire.center.federated.steps.exclusion import find_excluded, find_outliers
from pacwire.center.federated.steps.handshake import LabelCounts
from pacwire.center.federated.steps.learning_curve import CURVE_POINTS, LearningCurve
from pacwire.center.federated.steps.validation_set import ValidationSet
from pacwire.learning import Sample
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.blend import (
    Blend,
    favours_rare_classes,
    reweight_classes,
    sampling_weights,
)
from pacwire.learning.models.learners import BOOSTING, LEARNERS, FittedLearner, fit_learner
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import SitesSetting

VALIDATE_EVERY = 3  # one row in this many
BLEND_PARTS = 4  # the learners' weights are multiples of a quarter
ROWS_TO_DROP_A_LEARNER = 7000  # with this many, one that two blends in a row left out is dropped
MOST_EXCLUSION_CHECKS = 3  # in one round
CURVE_SPACING = 1.2  # a fit joins the curve if it has this many times the rows of the one before


class RoundFit:
    """Each learner's model of one round's training rows, and its validation probabilities."""

    def __init__(self, rows: int, models: Mapping[str, FittedLearner], correction: Weights) -> None:
        self.rows = rows
        self._models = models
        self._correction = correction  # for sampling by class
        self._known = {name: np.zeros((0, len(correction))) for name in models}

    def predict_proba(self, weights: Mapping[str, float], validation: Sample) -> Weights:
        """The validation set only ever grows at its end, so only its new rows are predicted."""
        for name in weights:
            new = validation.points[len(self._known[name]) :]
            predicted = self._models[name].predict_proba_binned(new)
            self._known[name] = np.vstack([self._known[name], predicted])
        mean = np.sum([weight * self._known[name] for name, weight in weights.items()], axis=0)
        return reweight_classes(mean, self._correction)


class CenterLearner:
    """Holds the sample so far. `weights` is the latest blend, by the names of its learners."""

    def __init__(
        self,
        setting: SitesSetting,
        counts: LabelCounts,
        quantizer: Quantizer,
        rng: np.random.Generator,
    ) -> None:
        self.excluded: Mask = np.zeros(setting.k, np.bool_)
        self.weights: dict[str, float] = {}
        self._setting = setting
        self._counts = counts
        self._quantizer = quantizer
        self._rng = rng
        points = np.zeros((0, len(setting.space.columns)), np.float32)
        self._senders: Indices = np.zeros(0, np.int64)
        self._rows = Sample(points, setting.labels.cast(self._senders))
        self._is_validation: Mask = np.zeros(0, np.bool_)
        self._learners = list(LEARNERS)
        self._curve = deque[RoundFit](maxlen=CURVE_POINTS)

    def add(self, batches: Mapping[int, Sample]) -> None:
        """Take each site's new rows, and choose a third of each site's class for validation."""
        new = Sample.join([self._rows[:0], *batches.values()])
        senders = np.repeat(list(batches), list(map(len, batches.values()))).astype(np.int64)
        order = np.lexsort([self._rng.random(len(new)), senders, new.labels])
        is_validation = order.argsort() % VALIDATE_EVERY == VALIDATE_EVERY - 1
        self._rows = Sample.join([self._rows, new])
        self._senders = np.append(self._senders, senders)
        self._is_validation = np.append(self._is_validation, is_validation)

    def fit(self) -> Blend:
        """Choose the blend on the validation rows. The result is that blend, of all the rows."""
        earlier_weights = self.weights
        fit = self._fit_and_blend()
        for _ in range(MOST_EXCLUSION_CHECKS):
            if np.array_equal(excluded := self._find_excluded(fit), self.excluded):
                break
            self.excluded = excluded
            self._curve.clear()  # its fits were of other sites' rows
            fit = self._fit_and_blend()
        if not self._curve or fit.rows >= CURVE_SPACING * self._curve[-1].rows:
            self._curve.append(fit)
        if len(self._rows) >= ROWS_TO_DROP_A_LEARNER:
            useful = {BOOSTING, *earlier_weights, *self.weights}
            self._learners = [name for name in self._learners if name in useful]
        metric = self._setting.metric
        rows, by_class = self._rows[self._is_included], favours_rare_classes(metric)
        return Blend(self.weights, rows, self._quantizer, metric, self._class_shares, by_class)

    def has_enough_rows(self) -> bool:
        """Whether all the remaining rows would improve the metric by less than the tolerance."""
        tolerance = self._setting.epsilon
        validation = self._validation_set()
        probabilities = [self._predict(fit, self.weights) for fit in self._curve]
        if validation.loss_bound(probabilities[-1]) <= tolerance:
            return True  # no model has a loss below zero
        curve = LearningCurve([fit.rows for fit in self._curve], probabilities, validation)
        received, total = self._is_included.sum(), self._counts.sizes[~self.excluded].sum()
        return curve.has_levelled_off(int(received), int(total), tolerance, self._rng)

    def _fit_and_blend(self) -> RoundFit:
        training = self._rows[self._is_included & ~self._is_validation]
        classes = self._setting.classes
        models = {n: fit_learner(n, training, self._quantizer, classes) for n in self._learners}
        fit = RoundFit(len(training), models, sampling_weights(training.labels, self._class_shares))

        validation = self._validation_set()
        blends = [
            {name: parts / BLEND_PARTS for name, parts in Counter(chosen).items()}
            for chosen in combinations_with_replacement(models, BLEND_PARTS)
        ]
        self.weights = min(blends, key=lambda w: validation.selection_loss(self._predict(fit, w)))
        return fit

    def _find_excluded(self, fit: RoundFit) -> Mask:
        validation, senders = self._rows[self._is_validation], self._senders[self._is_validation]
        labels = validation.labels.astype(np.int64)
        is_correct = fit.predict_proba(self.weights, validation).argmax(axis=1) == labels
        rows, correct = np.zeros((2, *self._counts.counts.shape), np.int64)
        np.add.at(rows, (senders, labels), 1)
        np.add.at(correct, (senders, labels), is_correct)
        outliers = find_outliers(rows.sum(axis=1), correct.sum(axis=1))
        return find_excluded(outliers, rows, correct, self._counts.sizes)

    def _predict(self, fit: RoundFit, weights: Mapping[str, float]) -> Weights:
        """A blend's probabilities for the validation rows of the sites that are not excluded."""
        probabilities = fit.predict_proba(weights, self._rows[self._is_validation])
        return probabilities[self._is_included[self._is_validation]]

    def _validation_set(self) -> ValidationSet:
        rows = self._rows[self._is_included & self._is_validation]
        return ValidationSet(rows, self._setting.metric, self._class_shares)

    @property
    def _is_included(self) -> Mask:
        return ~self.excluded[self._senders]

    @property
    def _class_shares(self) -> Weights:
        return self._counts.totals(~self.excluded).shares
