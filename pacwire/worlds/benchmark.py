"""The referee's common test rows, and the errors that a protocol is measured against."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from pacwire.learning import Hypothesis, HypothesisClass, Sample
from pacwire.learning.sample import Indices
from pacwire.runtime.fingerprint import state_of
from pacwire.worlds.grouping import apart, places

if TYPE_CHECKING:
    from pacwire.worlds.labelled import Labelled

_references: dict[str, float] = {}
MOST_REFERENCES = 10_000


@dataclass(frozen=True, eq=False)
class Benchmark:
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


def set_aside(table: "Labelled", share: float, rng: np.random.Generator) -> tuple[Indices, Indices]:
    """The parties' rows and the referee's, shuffled."""
    order = rng.permutation(len(table.rows))
    count = rows_set_aside(table, share)
    if table.groups is None:
        return order[count:], order[:count]
    order = order[np.argsort(places(table.groups, rng)[order], kind="stable")]
    [held_out] = apart(table.groups, [order[count:]], [order[:count]])
    return rng.permutation(order[count:]), held_out


def rows_set_aside(table: "Labelled", share: float) -> int:
    return 0 if table.test is not None else int(len(table.rows) * share)
