"""Runs a checked scenario's trials on a backend."""

import os
import time
from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from pacwire.errors import InputError, ProtocolError, suggest
from pacwire.experiments.catalog import CATALOG, Entry, find, name_of
from pacwire.experiments.preflight import check_cost, check_setting, memory_of
from pacwire.experiments.referee import judge
from pacwire.experiments.results import Comparison, Result
from pacwire.experiments.scenario import Scenario
from pacwire.experiments.store import Store
from pacwire.experiments.worlds.world import World, require_memory
from pacwire.protocol import Setting
from pacwire.runtime.inprocess import run_in_process
from pacwire.runtime.trial import Record, Trial

Backend = Literal["ray", "inprocess"]
Progress = Callable[[int, int], None]

DEFAULT_HOSTS = 2
BYTES_PER_ACTOR = 100e6
MOST_TRIALS = 100_000


@dataclass(frozen=True, eq=False)
class Experiment:
    """A scenario that has passed every check. `memory` is its largest trial's forecast."""

    world: World
    entries: dict[str, Entry]
    header: dict[str, Any]
    memory: float

    def play(self, job: tuple[str, int], run: Callable[[Trial], Record] = run_in_process) -> Result:
        name, seed = job
        world = self.world
        trial = Trial(self.entries[name].function, world.setting, world.populate(seed), seed)
        started = time.perf_counter()
        try:
            record = run(trial)
            return judge(name, world, trial, record, time.perf_counter() - started)
        except ProtocolError as error:
            raise ProtocolError(f"{name}, seed {seed}, at {error}") from error.__cause__


def prepare(scenario: Scenario) -> Experiment:
    world = scenario.build()
    setting = world.setting
    entries = {name_of(protocol): find(protocol, setting) for protocol in scenario.protocols}
    if len(entries) < len(set(scenario.protocols)):
        raise InputError(
            "Two protocols have the same name, so their results could not be told apart."
        )
    notes = [*world.notes, *check_setting(setting)]
    forecasts = [check_cost(name, entry, setting) for name, entry in entries.items()]
    header = {
        "scenario": scenario.model_dump(mode="json"),
        "known": setting.statement(),
        "baseline": _plain_baseline(setting),
        "notes": notes,
    }
    memory = max((memory_of(f, setting) for f in forecasts if f), default=0)
    return Experiment(world, entries, header, memory)


def _plain_baseline(setting: Any) -> dict[str, Any]:
    name, entry = next(iter(CATALOG[type(setting)].items()))
    unit = "examples_drawn" if isinstance(setting, Setting) else "labels"
    assert entry.forecast
    try:
        return {"protocol": name, "unit": unit, "cost": getattr(entry.forecast(setting), unit)}
    except (OverflowError, ZeroDivisionError):
        raise InputError("This scenario would need more draws than can be counted.") from None


def run_experiment(
    experiment: Experiment,
    *,
    seed: int = 0,
    trials: int = 1,
    backend: Backend = "ray",
    hosts: int | None = None,
    out: str | os.PathLike[str] | None = None,
    progress: Progress | None = None,
) -> Comparison:
    _check_placement(experiment, seed, trials, backend, hosts)
    store = None if out is None else Store(out)
    jobs = [(name, s) for name in experiment.entries for s in range(seed, seed + trials)]
    done: dict[tuple[str, int], Result] = {}
    report = progress or (lambda finished, total: None)
    report(0, len(jobs))
    with closing(_play_all(experiment, jobs, backend, hosts, trials)) as results:
        for result in results:
            if store:
                store.save(experiment.header, experiment.world.digest, result)
            done[result.protocol, result.seed] = result
            report(len(done), len(jobs))
    return Comparison(**experiment.header, results=[done[job] for job in jobs])


def _parties(experiment: Experiment) -> int:
    setting = experiment.world.setting
    return setting.k if isinstance(setting, Setting) else setting.workers


def _check_placement(
    experiment: Experiment, seed: int, trials: int, backend: str, hosts: int | None
) -> None:
    if backend not in ("ray", "inprocess"):
        raise InputError(f"Unknown backend {backend!r}. {suggest(backend, ['ray', 'inprocess'])}")
    ranges = {
        "seed": (seed, 0, 2**62),
        "trials": (trials, 1, MOST_TRIALS),
        "hosts": (1 if hosts is None else hosts, 1, _parties(experiment)),
    }
    for name, (value, low, high) in ranges.items():
        if not isinstance(value, int) or not low <= value <= high:
            raise InputError(
                f"{name} must be a whole number from {low} to {high:,}, not {value!r}."
            )
    if backend == "ray" and hosts:
        limits = experiment.world.setting.limits
        require_memory(limits, hosts * BYTES_PER_ACTOR, f"{hosts:,} host actors")


def _play_all(
    experiment: Experiment,
    jobs: list[tuple[str, int]],
    backend: Backend,
    hosts: int | None,
    trials: int,
) -> Generator[Result, None, None]:
    if backend == "inprocess":
        yield from (experiment.play(job, partial(run_in_process, hosts=hosts or 1)) for job in jobs)
        return
    from pacwire.runtime.actors import Team
    from pacwire.runtime.cluster import cluster
    from pacwire.runtime.shipping import by_value
    from pacwire.runtime.tasks import as_tasks

    setting = experiment.world.setting
    code = [entry.function for entry in experiment.entries.values()]
    with by_value([*code, getattr(setting.hypotheses, "classifier", None)]), cluster():
        if hosts is None and trials > 1:
            at_once = max(1, int(setting.limits.memory / max(experiment.memory, 1)))
            yield from as_tasks(experiment.play, jobs, at_once)
        else:
            with closing(Team(hosts or min(DEFAULT_HOSTS, _parties(experiment)))) as team:
                yield from (experiment.play(job, team.run) for job in jobs)
