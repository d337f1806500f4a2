"""Runs checked scenarios' trials on a backend."""

from collections.abc import Callable, Container, Generator, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

from pacwire.errors import InputError, PacwireError, count_of, suggest
from pacwire.files.writing import Location
from pacwire.results.comparison import Comparison
from pacwire.results.header import digest_of
from pacwire.results.result import Result, as_stored
from pacwire.results.store import Store
from pacwire.runtime.inprocess import run_in_process
from pacwire.runtime.open_sites import holding_sites
from pacwire.trials.experiment import Experiment
from pacwire.worlds.world import require_memory

Backend = Literal["ray", "inprocess"]
Progress = Callable[[int, int], None]

DEFAULT_HOSTS = 2
BYTES_PER_ACTOR = 100e6
MOST_TRIALS = 100_000


class Job(NamedTuple):
    experiment: Experiment
    protocol: str
    seed: int

    @property
    def is_rival(self) -> bool:
        return self.protocol in self.experiment.rivals

    @property
    def code(self) -> str:
        """A digest of what runs under the protocol's name: its code, and any options of its own."""
        code = self.experiment.code[self.protocol]
        variant = self.experiment.runnable[self.protocol].variant
        return digest_of([code, variant])[: len(code)] if variant else code

    def save(self, store: Store, result: Result) -> None:
        store.save(self.experiment.header, self.code, result)

    def stored(self, store: Store) -> Result | None:
        return store.finished(self.experiment.header, self.code, self.protocol, self.seed)


Outcomes = Generator[tuple[Job, Result | PacwireError], None, None]


@dataclass(frozen=True, kw_only=True)
class RunPlan:
    """Where and how often to run."""

    seed: int = 0
    trials: int = 1
    backend: Backend = "ray"
    hosts: int | None = None
    address: str | None = None
    out: Location | None = None
    rivals: bool = True
    progress: Progress | None = None

    def jobs(self, experiments: Sequence[Experiment]) -> list[Job]:
        """Seed by seed, so that an interrupted sweep has some of every point."""
        self.check()
        for experiment in experiments:
            self._check_hosts(experiment)
        if (count := self.trials * sum(len(each.protocols) for each in experiments)) > MOST_TRIALS:
            raise InputError(f"That is {count:,} trials, and the limit is {MOST_TRIALS:,} at once.")
        seeds = range(self.seed, self.seed + self.trials)
        return [
            Job(experiment, name, seed)
            for seed in seeds
            for experiment in experiments
            for name in (experiment.runnable if self.rivals else experiment.protocols)
        ]

    def store(self) -> Store | None:
        return None if self.out is None else Store(self.out).require_writable()

    @contextmanager
    def connected(self) -> Iterator[None]:
        """Holds one cluster open for the block, however many times it is entered inside."""
        if self.backend == "inprocess":
            yield
            return
        from pacwire.runtime.cluster import cluster
        from pacwire.runtime.readiness import joined_when_ready

        with joined_when_ready(self.address) if self.address else cluster():
            yield

    def holding_sites(self) -> AbstractContextManager[None]:
        """Sites that open their own tables are asked while preparing, so do that in this block."""
        self.check()
        return holding_sites(None if self.backend == "inprocess" else self.connected)

    def play(self, jobs: Sequence[Job], *, tasks: bool, keep_artifacts: bool) -> Outcomes:
        """Each job's outcome as it ends. A result's artifacts are its ledger and classifiers."""
        report = self.progress or (lambda finished, total: None)
        if not jobs:
            return
        with self.connected(), closing(self._outcomes(jobs, tasks, keep_artifacts)) as outcomes:
            report(0, len(jobs))
            for finished, outcome in enumerate(outcomes, 1):
                yield outcome
                report(finished, len(jobs))

    def _outcomes(self, jobs: Sequence[Job], tasks: bool, keep_artifacts: bool) -> Outcomes:
        if self.backend == "inprocess":
            run = partial(run_in_process, hosts=self.hosts or 1)
            yield from (
                (job, _attempt(*job, keep_artifacts=keep_artifacts, run=run)) for job in jobs
            )
            return
        from pacwire.runtime.actors import ActorGroup, working_nodes
        from pacwire.runtime.shipping import by_value
        from pacwire.runtime.tasks import as_tasks
        from pacwire.runtime.versions import on_same_versions

        experiments = list(dict.fromkeys(job.experiment for job in jobs))
        with by_value([code for each in experiments for code in each.users_code]):
            if any(each.world.sites for each in experiments):  # they have actors of their own
                yield from ((job, _attempt(*job, keep_artifacts=keep_artifacts)) for job in jobs)
                return
            if tasks and self.hosts is None:
                trials_in_memory = min(
                    e.world.setting.limits.memory / max(e.memory, 1) for e in experiments
                )
                for place, outcome in as_tasks(
                    on_same_versions(partial(_attempt, keep_artifacts=keep_artifacts)),
                    jobs,
                    int(trials_in_memory) or 1,
                ):
                    yield jobs[place], outcome
                return
            parties = min(len(each.world.parties) for each in experiments)
            hosts = self.hosts or min(max(DEFAULT_HOSTS, len(working_nodes())), parties)
            with closing(ActorGroup(hosts)) as actors:
                yield from (
                    (job, _attempt(*job, keep_artifacts=keep_artifacts, run=actors.run))
                    for job in jobs
                )

    def check(self) -> None:
        if self.backend not in (backends := ("ray", "inprocess")):
            raise InputError(f"Unknown backend {self.backend!r}. {suggest(self.backend, backends)}")
        if self.address is not None and (self.backend == "inprocess" or not self.address):
            raise InputError("An address needs the ray backend, and is HOST:PORT or auto.")
        _require_range("seed", self.seed, 0, 2**62)
        _require_range("trials", self.trials, 1, MOST_TRIALS)

    def _check_hosts(self, experiment: Experiment) -> None:
        if self.hosts is not None and experiment.world.sites:
            raise InputError("--hosts cannot go with --sites, where each site has its own actor.")
        if self.hosts is not None:
            _require_range("hosts", self.hosts, 1, len(experiment.world.parties))
        if self.backend == "ray" and self.hosts and not self.address:
            limits = experiment.world.setting.limits
            require_memory(limits, self.hosts * BYTES_PER_ACTOR, f"{self.hosts:,} host actors")


def _require_range(name: str, value: object, low: int, high: int) -> None:
    if not isinstance(value, int) or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}.")


def _attempt(
    experiment: Experiment,
    protocol: str,
    seed: int,
    *,
    keep_artifacts: bool,
    run: Any = run_in_process,
) -> Result | PacwireError:
    try:
        result = experiment.play(protocol, seed, run)
    except InputError:
        raise
    except PacwireError as failure:
        return failure
    return result if keep_artifacts else as_stored(result)


def run_experiment(experiment: Experiment, plan: RunPlan) -> Comparison:
    """Stored trials are reused. The first that fails ends the run, unless it is a rival's."""
    jobs = plan.jobs([experiment])
    store = plan.store()
    stored = _stored_results(jobs, store)
    done = {job: replace(result, _artifacts=RerunOnDemand(job)) for job, result in stored.items()}
    missing = [job for job in jobs if job not in done]
    with closing(plan.play(missing, tasks=plan.trials > 1, keep_artifacts=True)) as outcomes:
        for job, outcome in outcomes:
            if isinstance(outcome, PacwireError):
                if not job.is_rival:
                    raise outcome
                outcome = experiment.failed(job.protocol, job.seed, str(outcome))
            if store:
                job.save(store, outcome)
            done[job] = outcome
    [comparison] = comparisons(jobs, done)
    return replace(comparison, notes=[*comparison.notes, *_store_notes(jobs, stored, store)])


class RerunOnDemand:
    """A stored trial has no ledger or classifiers. Asking for them runs it again, in process."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._artifacts: Any = None

    def __call__(self) -> Any:
        if self._artifacts is None:
            experiment, protocol, seed = self._job
            self._artifacts = experiment.play(protocol, seed)._artifacts
        return self._artifacts


def _stored_results(jobs: Sequence[Job], store: Store | None) -> dict[Job, Result]:
    return {job: result for job in jobs if store and (result := job.stored(store))}


def _store_notes(jobs: Sequence[Job], reused: Container[Job], store: Store | None) -> list[str]:
    if store is None:
        return []
    asked_for = [job for job in jobs if not job.is_rival]
    count = sum(job in reused for job in asked_for)
    note = f"Reused {count:,} of {count_of(len(asked_for), 'trial')} from {store.folder.name}."
    return [note, *store.damaged] if count else store.damaged


def run_grid(
    experiments: Sequence[Experiment], plan: RunPlan
) -> tuple[list[Comparison], list[str]]:
    """Stored trials are reused, and one that fails is recorded. Also returns notes on both."""
    jobs = plan.jobs(experiments)
    store = plan.store()
    stored = _stored_results(jobs, store)
    done = dict(stored)
    missing = [job for job in jobs if job not in done]
    with closing(plan.play(missing, tasks=True, keep_artifacts=False)) as outcomes:
        for job, outcome in outcomes:
            if isinstance(outcome, PacwireError):
                outcome = job.experiment.failed(job.protocol, job.seed, str(outcome))
            done[job] = outcome
            if store:
                job.save(store, done[job])
    return comparisons(jobs, done), _store_notes(jobs, stored, store)


def run_batch(experiment: Experiment, plan: RunPlan) -> list[Result]:
    """Stored trials are reused, and one that fails is an error."""
    [comparison], _ = run_grid([experiment], replace(plan, rivals=False))
    for result in comparison.results:
        if result.status == "failed":
            raise PacwireError(result.notes[0])
    return comparison.results


def comparisons(jobs: Sequence[Job], done: dict[Job, Result]) -> list[Comparison]:
    groups: dict[Experiment, dict[str, list[Result]]] = {}
    for job in jobs:
        groups.setdefault(job.experiment, {}).setdefault(job.protocol, []).append(done[job])
    return [
        Comparison(
            **vars(experiment.header),
            results=[r for name in experiment.protocols for r in results[name]],
            rivals=[r for name in experiment.rivals for r in results.get(name, ())],
        )
        for experiment, results in groups.items()
    ]
