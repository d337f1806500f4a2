"""Runs a checked scenario's trials on a backend."""

import os
from collections.abc import Callable, Generator
from contextlib import closing
from functools import partial
from typing import Literal

from pacwire.errors import InputError, suggest
from pacwire.experiments.experiment import Experiment
from pacwire.experiments.results import Comparison, Result
from pacwire.experiments.store import Store
from pacwire.experiments.worlds.world import require_memory
from pacwire.runtime.inprocess import run_in_process

Backend = Literal["ray", "inprocess"]
Progress = Callable[[int, int], None]

DEFAULT_HOSTS = 2
BYTES_PER_ACTOR = 100e6
MOST_TRIALS = 100_000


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


def _check_placement(
    experiment: Experiment, seed: int, trials: int, backend: str, hosts: int | None
) -> None:
    if backend not in ("ray", "inprocess"):
        raise InputError(f"Unknown backend {backend!r}. {suggest(backend, ['ray', 'inprocess'])}")
    ranges = {
        "seed": (seed, 0, 2**62),
        "trials": (trials, 1, MOST_TRIALS),
        "hosts": (1 if hosts is None else hosts, 1, len(experiment.world.parties)),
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
        yield from (
            experiment.play(*job, partial(run_in_process, hosts=hosts or 1)) for job in jobs
        )
        return
    from pacwire.runtime.actors import Team
    from pacwire.runtime.cluster import cluster
    from pacwire.runtime.shipping import by_value
    from pacwire.runtime.tasks import as_tasks

    setting = experiment.world.setting
    code = [entry.function for entry in experiment.entries.values()]
    with by_value([*code, *experiment.world.users_objects]), cluster():
        if hosts is None and trials > 1:
            at_once = max(1, int(setting.limits.memory / max(experiment.memory, 1)))
            yield from as_tasks(lambda job: experiment.play(*job), jobs, at_once)
        else:
            with closing(Team(hosts or min(DEFAULT_HOSTS, len(experiment.world.parties)))) as team:
                yield from (experiment.play(*job, team.run) for job in jobs)
