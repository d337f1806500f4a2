"""A scenario that has passed every check, and how one of its trials becomes a result."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from pacwire.center.forecast import Forecast
from pacwire.center.registry import ProtocolSpec
from pacwire.errors import ProtocolError
from pacwire.learning.metrics import METRICS
from pacwire.protocol import CENTER, Cost, Ledger
from pacwire.protocol.setting import BaseSetting
from pacwire.results.curves import cost_to_reach
from pacwire.results.header import Header
from pacwire.results.result import Artifacts, CurvePoint, Result, VariantOf
from pacwire.runtime.checkpoints import CheckpointScorer
from pacwire.runtime.error_context import error_context
from pacwire.runtime.fingerprint import fingerprint
from pacwire.runtime.inprocess import run_in_process
from pacwire.runtime.trial import Trial, TrialRecord
from pacwire.trials.compressors import users_compressors
from pacwire.trials.evaluation.finished import FinishedTrial
from pacwire.trials.families import Family
from pacwire.worlds.sites import Sites
from pacwire.worlds.world import World


@dataclass(frozen=True, eq=False)
class PreparedProtocol:
    """A protocol that passed its checks. Its `setting` holds the options as it declares them."""

    spec: ProtocolSpec
    setting: BaseSetting
    forecast: Forecast | None
    run: Callable[[Any], Any]
    variant: VariantOf | None = None

    @property
    def code(self) -> list[Any]:
        return [self.spec.function, *users_compressors(self.setting.options)]


@dataclass(frozen=True, eq=False)
class Experiment:
    """`protocols` are the protocols that were asked for, and `rivals` run to be compared with."""

    family: Family
    world: World
    protocols: dict[str, PreparedProtocol]
    header: Header
    rivals: dict[str, PreparedProtocol] = field(default_factory=dict)

    @property
    def runnable(self) -> dict[str, PreparedProtocol]:
        return self.protocols | self.rivals

    @property
    def memory(self) -> float:
        """What the largest trial is forecast to need."""
        known = [each for each in self.runnable.values() if each.forecast]
        needs = (self.family.memory(each.forecast or Forecast(), each.setting) for each in known)
        return max(needs, default=0)

    @property
    def users_code(self) -> list[Any]:
        functions = (code for each in self.protocols.values() for code in each.code)
        return [*functions, *self.world.users_objects]

    @cached_property
    def code(self) -> dict[str, str]:
        """For each protocol, a digest of the code that its trials would run."""
        return {
            name: fingerprint([*each.code, *self.world.users_objects])
            for name, each in self.runnable.items()
        }

    def failed(self, name: str, seed: int, cause: str) -> Result:
        """The record of a trial that raised. It has no costs, since none can be trusted."""
        aim = self.family.aim or self.runnable[name].spec.aim
        failure = Result(
            protocol=name, seed=seed, status="failed", success=False, aim=aim, notes=[cause]
        )
        return replace(failure, variant=self.runnable[name].variant)

    def play(
        self, name: str, seed: int, run: Callable[[Trial], TrialRecord] = run_in_process
    ) -> Result:
        contender = self.runnable[name]
        spec = contender.spec
        try:
            with error_context("the world"):
                population = self.world.populate(seed)
            setting = self.world.in_trial(contender.setting, population)
            protocol = contender.run
            if self.world.before_protocol and not spec.baseline:
                protocol = partial(self.world.before_protocol, protocol)
            trial = Trial(
                protocol, self.family.adapter, setting, population, seed, _scorer_for(population)
            )
            started = time.perf_counter()
            record = self.world.sites.run(trial) if self.world.sites else run(trial)
            seconds = time.perf_counter() - started - record.scoring_seconds
            with error_context("the evaluator"):
                finished = FinishedTrial(name, spec.aim, self.world, trial, record)
                result = self.family.evaluate(finished)
                curve = self._curve(finished, result)
        except ProtocolError as error:
            raise ProtocolError(f"{name}, seed {seed}, at {error}") from error.__cause__
        notes = list(dict.fromkeys([*record.notes, *result.notes]))
        has_models = record.models or any(each.assigned for each in result.players)
        if record.status == "ok" and not has_models and not spec.is_bundled:
            notes.append("It returned no classifier, and no player kept one.")
        cost = record.ledger.total
        if payments := record.ledger.money_by_source():
            result = replace(result, details=result.details | {"money_by_source": payments})
        directions = record.ledger.by_direction()
        return replace(
            result,
            **self.family.method(contender.setting),
            variant=contender.variant,
            transcript=record.transcript,
            seconds=round(seconds, 4),
            cost=cost,
            uplink_bits=directions.get("up", Cost()).total_bits,
            downlink_bits=directions.get("down", Cost()).total_bits,
            to_target=cost_to_reach(
                curve, result.target, self.family.unit, METRICS[result.metric or "error"]
            ),
            curve=curve,
            predicted=contender.forecast.costs() if contender.forecast else None,
            overhead=getattr(cost, self.family.unit) / (contender.setting.single_size or math.inf),
            phases=record.ledger.by_phase(),
            uplink_by_phase=record.ledger.uplink_by_phase(),
            notes=notes,
            _artifacts=Artifacts(record.ledger, self._classifiers(record), self.world.parties),
        )

    def _curve(self, finished: FinishedTrial, final: Result) -> list[CurvePoint]:
        """Each checkpoint, scored as if the protocol had returned it. On a table, the end too."""
        record = finished.record
        points = []
        for cost, uplink_bits, models in record.checkpoints:
            then = replace(record, models=models, ledger=Ledger(), details={})
            result = self.family.evaluate(replace(finished, record=then, is_checkpoint=True))
            points.append(_curve_point(cost, uplink_bits, result))
        uplink_bits = record.ledger.by_direction().get("up", Cost()).total_bits
        end = _curve_point(record.ledger.total, uplink_bits, final)
        if final.aim == "excess" and points[-1:] != [end]:
            points.append(end)
        return [point for point in points if point]

    def _classifiers(self, record: TrialRecord) -> dict[Any, Any]:
        names = self.world.parties
        return {
            player if player == CENTER else names[player]: self.world.wrap_model(model.classifier)
            for player, model in sorted(record.models.items())
        }


def _scorer_for(population: Any) -> Callable[[], CheckpointScorer] | None:
    """Checkpoints can be scored as they come where there is one set of test rows, held here."""
    if not isinstance(population, Sites):
        return None
    return partial(CheckpointScorer, population.holdout.metric, population.holdout.test.points)


def _curve_point(cost: Cost, uplink_bits: int, result: Result) -> CurvePoint | None:
    if result.worst_error is None:
        return None
    return CurvePoint(
        total_bits=cost.total_bits,
        labels=cost.labels,
        rounds=cost.rounds,
        error=result.worst_error,
        link_bits=cost.link_bits,
        uplink_bits=uplink_bits,
        score=result.worst_error if result.metric is None else result.score,
    )
