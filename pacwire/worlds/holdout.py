"""The test rows that no protocol can reach, and the models that protocols are measured against."""

from collections import OrderedDict
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np

from pacwire.learning import HypothesisClass, Sample
from pacwire.learning.metrics import Metric, Predictions
from pacwire.learning.sample import Indices
from pacwire.runtime.fingerprint import state_of

NO_SITE = -1
REMEMBERED_REFERENCES = 64


class Reference(NamedTuple):
    """A reference model's predictions for the test rows, and what kind of model it is."""

    predictions: Predictions
    kind: str | None


_references: OrderedDict[str, Reference] = OrderedDict()


@dataclass(frozen=True, eq=False, kw_only=True)
class Holdout:
    """The `test` rows. The reference model is `hypotheses` fitted to all the `training` rows.

    Where those have wrong labels, `clean` has the same rows with the true ones. `owners` gives each
    test row's site, or `NO_SITE`, and `groups` marks test rows that are not independent.
    `is_fixed` says that every seed has these same test rows. A `target` is a score to reach, in
    place of one near the reference model's.
    """

    hypotheses: HypothesisClass
    metric: Metric
    training: Sample
    test: Sample
    clean: Sample | None = None
    owners: Indices | None = None
    groups: Indices | None = None
    is_fixed: bool = False
    has_reference: bool = True
    target: float | None = None

    @property
    def test_share(self) -> float:
        """The share of one seed's test rows that another seed is expected to have too."""
        return 1.0 if self.is_fixed else len(self.test) / (len(self.test) + len(self.training))

    def majority_baseline(self) -> Predictions:
        """Giving every row the commonest label, with the class shares as its probabilities."""
        shares = np.bincount(self.training.labels, minlength=self.metric.classes)
        shares = shares / shares.sum()
        rows = len(self.test)
        return Predictions(np.full(rows, shares.argmax()), np.tile(shares, (rows, 1)))

    def reference(self, rows: Sample) -> Reference:
        """The model fitted to `rows`. Protocols on one seed share it, so it is remembered."""
        key = state_of([replace(cast(Any, self.hypotheses)), self.metric, rows, self.test])
        if key not in _references:
            model = self.hypotheses.fit(rows)
            predictions = self.metric.predictions(model, self.test.points)
            _references[key] = Reference(predictions, getattr(model, "kind", None))
            while len(_references) > REMEMBERED_REFERENCES:
                _references.popitem(last=False)
        return _references[key]
