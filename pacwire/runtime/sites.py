"""Sites that open their own tables. Each lasts for a whole command, so it reads its table once."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeVar

from pacwire.errors import InputError, PacwireError, ProtocolError
from pacwire.files.sites_file import SiteEntry
from pacwire.protocol.transport import Transport
from pacwire.runtime.checkpoints import CheckpointDropper
from pacwire.runtime.inprocess import InProcessTransport
from pacwire.runtime.site_host import SiteHost, SiteScore, without_message
from pacwire.runtime.trial import Center, Trial, TrialRecord

T = TypeVar("T")


class SiteError(InputError):
    """An error whose message was written to leave the site: it quotes nothing from the table."""


@dataclass
class SiteState:
    """What stays at a site between calls. `memory` is its share of its node's, in bytes."""

    entry: SiteEntry
    memory: float
    cache: dict[str, Any] = field(default_factory=dict)
    host: SiteHost | None = None

    def attempt(self, work: Callable[["SiteState"], T]) -> T | PacwireError:
        """The work's result, or a new error that holds no frame or message of the original."""
        where = f"Site {self.entry.name}"
        try:
            return work(self)
        except SiteError as error:
            return InputError(f"{where}: {error}")
        except ImportError as error:
            return InputError(f"{where} lacks the package {error.name}. Install it on its node.")
        except Exception as error:
            return ProtocolError(f"site {self.entry.name}: {without_message(error)}")


Work = Callable[[SiteState], T]


class SiteGroup(ABC):
    """The sites of one sites file, wherever they run."""

    def __init__(self, entries: Sequence[SiteEntry]) -> None:
        self.entries = entries
        self._is_closed = False

    def each(self, work: Sequence[Work[T]]) -> list[T]:
        """Have each site do its own piece of work, and return the results."""
        return self._recovering(partial(self._each, work))

    def run(self, trial: Trial) -> TrialRecord:
        """Run a trial, whose population makes each site's host, and have the sites score it."""
        return self._recovering(partial(self._run, trial))

    def close(self) -> None:
        self._is_closed = True

    def _run(self, trial: Trial) -> TrialRecord:
        self._each([partial(_start_host, make) for make in trial.population.hosts(trial)])
        record = self._run_center(trial.center())
        models = [record.models.get(site) for site in range(len(self.entries))]
        may_use_own = not record.has_unpaid_reads
        scoring = [partial(_score, each and each.classifier, may_use_own) for each in models]
        return replace(record, site_scores=self._each(scoring))

    def _recovering(self, action: Callable[[], T]) -> T:
        if self._is_closed:
            raise InputError(
                "This result was reused from a folder, so it holds no ledger or model, and its "
                "sites are no longer open. Run it again without --out."
            )
        return action()

    @abstractmethod
    def _each(self, work: Sequence[Work[T]]) -> list[T]: ...

    @abstractmethod
    def _run_center(self, center: Center) -> TrialRecord: ...


def _start_host(make: Work[SiteHost], state: SiteState) -> None:
    state.host = make(state)


def _score(model: Any, may_use_own: bool, state: SiteState) -> SiteScore | None:
    host, state.host = state.host, None
    assert host is not None
    return host.score(model, may_use_own)


def run_without_checkpoints(center: Center, transport: Transport) -> TrialRecord:
    """Scoring a checkpoint would take a model to every site, so only the final one is scored."""
    record = replace(center, scorer=CheckpointDropper()).run(transport)
    return replace(record, checkpoints=[])


def unless_failed(outcome: T | BaseException) -> T:
    if isinstance(outcome, BaseException):
        raise outcome
    return outcome


class InProcessSites(SiteGroup):
    def __init__(self, entries: Sequence[SiteEntry]) -> None:
        import psutil

        super().__init__(entries)
        for site in entries:
            if site.node:
                raise InputError(
                    f"Site {site.name} is on the node {site.node!r}, and --backend inprocess would "
                    "open its table here. Give --address, or remove the site's node."
                )
        memory = psutil.virtual_memory().total / len(entries)
        self._states = [SiteState(entry, memory) for entry in entries]

    def close(self) -> None:
        super().close()
        self._states = []

    def _each(self, work: Sequence[Work[T]]) -> list[T]:
        turns = zip(self._states, work, strict=True)
        return [unless_failed(state.attempt(own)) for state, own in turns]

    def _run_center(self, center: Center) -> TrialRecord:
        hosts = [state.host for state in self._states]
        return run_without_checkpoints(center, InProcessTransport(hosts))
