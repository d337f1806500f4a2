"""Where a claim's experiment runs its trials, and how claims are declared."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from pacwire.claims.evidence import Evidence
from pacwire.results.result import Result
from pacwire.trials.catalog import ProtocolSource
from pacwire.trials.prepare import prepare
from pacwire.trials.runner import Plan, run_batch
from pacwire.trials.scenario import ScenarioSource

DELTA = 0.1


class Lab:
    """Serves one claim. Every batch gets seeds of its own, so batches can be pooled."""

    def __init__(self, plan: Plan, quick: bool) -> None:
        self._plan = plan
        self.quick = quick
        self.for_a_mean = 5 if quick else 40
        self.for_a_rate = 60 if quick else 600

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
class Question:
    name: str
    source: str
    statement: str
    test: Callable[[Lab], Evidence]


QUESTIONS: dict[str, Question] = {}


def ask(question: Question) -> Question:
    QUESTIONS[question.name] = question
    return question


def claim(source: str) -> Callable[[Callable[[Lab], Evidence]], Question]:
    """The function's name is the claim's, and its docstring is the statement."""

    def declare(test: Callable[[Lab], Evidence]) -> Question:
        statement = " ".join((inspect.getdoc(test) or "").split())
        return ask(Question(test.__name__.replace("_", "-"), source, statement, test))

    return declare
