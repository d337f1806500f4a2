"""The referee's common test rows, and the errors that a protocol is measured against."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from pacwire.learning import Hypothesis, HypothesisClass, Sample
from pacwire.runtime.fingerprint import state_of

_references: dict[str, float] = {}
MOST_REFERENCES = 10_000


@dataclass(frozen=True, eq=False)
class Holdout:
    """The reference is `hypotheses` fitted on all the `training` rows.

    Where those have wrong labels, `clean` has the same rows with the true ones.
    """

    hypotheses: HypothesisClass
    training: Sample
    test: Sample
    clean: Sample | None = None

    def error_of(self, h: Hypothesis) -> float:
        return self.test.error_of(h)

    @cached_property
    def reference_error(self) -> float:
        return self._error_when_fitted(self.training)

    @property
    def commonest_error(self) -> float:
        """Of always giving the commonest label."""
        return float((self.test.labels != np.bincount(self.training.labels).argmax()).mean())

    @cached_property
    def details(self) -> dict[str, float]:
        details = {"test_rows": len(self.test)}
        return details | (
            {"clean_error": self._error_when_fitted(self.clean)} if self.clean else {}
        )

    def _error_when_fitted(self, rows: Sample) -> float:
        """Every protocol on a seed has the same reference, which can take longer than the trial."""
        if len(_references) > MOST_REFERENCES:
            _references.clear()
        if (
            key := state_of([replace(cast(Any, self.hypotheses)), rows, self.test])
        ) not in _references:
            _references[key] = self.error_of(self.hypotheses.fit(rows))
        return _references[key]
