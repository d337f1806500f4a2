"""A scenario that has passed every check, and how one of its trials becomes a result."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pacwire.center.forecast import Forecast
from pacwire.errors import InputError, ProtocolError
from pacwire.experiments.catalog import CATALOG, Entry, find, name_of
from pacwire.experiments.fingerprint import fingerprint
from pacwire.experiments.preflight import (
    check_protocol,
    check_setting,
    countable,
    forecast_of,
    memory_of,
)
from pacwire.experiments.referee import judge
from pacwire.experiments.results import Live, Result
from pacwire.experiments.scenario import Scenario
from pacwire.experiments.store import point_of
from pacwire.experiments.worlds.world import World
from pacwire.protocol import CENTER, RecordedSetting, Setting
from pacwire.runtime.blame import blamed
from pacwire.runtime.inprocess import run_in_process
from pacwire.runtime.trial import Record, Trial


@dataclass(frozen=True, eq=False)
class Experiment:
    """`header` is what a comparison holds besides its results."""

    world: World
    entries: dict[str, Entry]
    forecasts: dict[str, Forecast | None]
    header: dict[str, Any]

    @property
    def memory(self) -> float:
        """What the largest trial is forecast to need."""
        known = filter(None, self.forecasts.values())
        return max((memory_of(forecast, self.world.setting) for forecast in known), default=0)

    @property
    def users_code(self) -> list[Any]:
        return [*(entry.function for entry in self.entries.values()), *self.world.users_objects]

    @cached_property
    def point(self) -> str:
        """Identifies the settings and the contents of the inputs."""
        return point_of(self.header["scenario"], self.header["inputs"])

    @cached_property
    def code(self) -> dict[str, str]:
        """For each protocol, a digest of the code that its trials would run."""
        others = self.world.users_objects
        return {name: fingerprint([e.function, *others]) for name, e in self.entries.items()}

    def failed(self, name: str, seed: int, cause: str) -> Result:
        """The record of a trial that raised. It has no costs, since none can be trusted."""
        aim = (
            "labels" if isinstance(self.world.setting, RecordedSetting) else self.entries[name].aim
        )
        return Result(
            protocol=name, seed=seed, status="failed", success=False, aim=aim, notes=[cause]
        )

    def play(self, name: str, seed: int, run: Callable[[Trial], Record] = run_in_process) -> Result:
        world, entry, setting = self.world, self.entries[name], self.world.setting
        try:
            with blamed("the world"):
                trial = Trial(entry.function, setting, world.populate(seed), seed)
            started = time.perf_counter()
            record = run(trial)
            seconds = time.perf_counter() - started
            with blamed("the referee"):
                ruling = judge(world, trial, record, entry.aim)
        except ProtocolError as error:
            raise ProtocolError(f"{name}, seed {seed}, at {error}") from error.__cause__
        classifiers = {
            player if player == CENTER else world.parties[player]: world.for_user(kept.classifier)
            for player, kept in sorted(record.kept.items())
        }
        cost, forecast = record.ledger.total, self.forecasts[name]
        notes, sizes, erm = list(dict.fromkeys(record.notes)), None, None
        if record.status == "ok" and not record.kept and entry.forecast is None:
            notes.append("It returned no classifier, and no player kept one.")
        if not isinstance(setting, RecordedSetting):
            sizes, erm = setting.options.sizes, "exact" if setting.hypotheses.exact else "heuristic"
        return Result(
            protocol=name,
            seed=seed,
            **vars(ruling),
            transcript=record.transcript,
            seconds=round(seconds, 4),
            cost=cost,
            predicted=forecast.costs() if forecast else None,
            overhead=getattr(cost, self.header["baseline"]["unit"]) / setting.single_size,
            phases=record.ledger.by_phase(),
            sizes=sizes,
            erm=erm,
            notes=notes,
            _live=Live(record.ledger, classifiers, world.parties),
        )


def prepare(scenario: Scenario) -> Experiment:
    world = scenario.build()
    setting = world.setting
    entries = {name_of(protocol): find(protocol, setting) for protocol in scenario.protocols}
    if len(entries) < len(set(scenario.protocols)):
        raise InputError("Two protocols have the same name, so nobody could tell them apart.")
    notes, forecasts = [*world.notes, *check_setting(setting)], {}
    for name, entry in entries.items():
        with countable(name):
            forecasts[name], warnings = check_protocol(name, entry, setting)
        notes += [f"{name}: {warning}" for warning in warnings]
    header = {
        "scenario": scenario.model_dump(mode="json"),
        "known": setting.statement(),
        "baseline": _plain_baseline(setting),
        "notes": notes,
        "inputs": world.digest,
    }
    return Experiment(world, entries, forecasts, header)


def _plain_baseline(setting: Any) -> dict[str, Any]:
    name, entry = next(iter(CATALOG[type(setting)].items()))
    unit = "examples_drawn" if isinstance(setting, Setting) else "labels"
    with countable("This scenario"):
        cost = getattr(forecast_of(entry, setting), unit, None)
    return {"protocol": name, "unit": unit, "cost": cost}
