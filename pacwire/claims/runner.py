"""How a claim is declared, and how its experiment runs trials."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pacwire.claims.evidence import ClaimEvidence
from pacwire.results.result import Result
from pacwire.trials.catalog import ProtocolSource
from pacwire.trials.prepare import prepare
from pacwire.trials.runner import RunPlan, run_batch
from pacwire.trials.scenario import ScenarioSource

DELTA = 0.1  # in every experiment that does not say otherwise


class ClaimRunner:
    """Runs the trials of one claim. Each call gets new seeds, so that results can be pooled.

    Estimating a probability takes more trials than estimating a mean cost, so there are two counts.
    """

    def __init__(self, plan: RunPlan, quick: bool) -> None:
        self._plan = plan
        self.quick = quick
        self.trials_for_mean = 5 if quick else 40
        self.trials_for_rate = 60 if quick else 600

    def run(
        self,
        scenario: ScenarioSource,
        protocol: ProtocolSource,
        trials: int,
        settings: Mapping[str, Any] | None = None,
    ) -> list[Result]:
        prepared = prepare(scenario, protocol, {"delta": DELTA, **(settings or {})})
        results = run_batch(prepared, replace(self._plan, trials=trials))
        self._plan = replace(self._plan, seed=self._plan.seed + trials)
        return results


@dataclass(frozen=True)
class ClaimSpec:
    """A claim, the `source` that makes it, and the experiment that tests it."""

    name: str
    source: str
    statement: str
    test: Callable[[ClaimRunner], ClaimEvidence]


CLAIMS: dict[str, ClaimSpec] = {}


def register_claim(spec: ClaimSpec) -> ClaimSpec:
    CLAIMS[spec.name] = spec
    return spec


def claim(source: str) -> Callable[[Callable[[ClaimRunner], ClaimEvidence]], ClaimSpec]:
    """Declare a function as the test of a claim. Its name and docstring become the claim's."""

    def declare(test: Callable[[ClaimRunner], ClaimEvidence]) -> ClaimSpec:
        statement = " ".join((inspect.getdoc(test) or "").split())
        return register_claim(ClaimSpec(test.__name__.replace("_", "-"), source, statement, test))

    return declare
