"""Each protocol's trials, summarised. Every table, figure and sentence is made from these."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

from pacwire.results.header import Results
from pacwire.results.result import COMPLETE, Result, completed
from pacwire.results.units import cost_of


@dataclass(frozen=True)
class ProtocolSummary:
    """One protocol's `results`, in order of seed. A rival was not asked for."""

    protocol: str
    results: list[Result]
    is_rival: bool = False

    @cached_property
    def averaged(self) -> list[Result]:
        """The trials that means are taken over."""
        return completed(self.results)

    def mean(self, value_of: Callable[[Result], float | None]) -> float | None:
        """The mean over the trials that have the value, or None if none has."""
        return mean_of(map(value_of, self.averaged))

    def cost(self, unit: str) -> float | None:
        return self.mean(lambda result: cost_of(result, unit))

    @property
    def trials(self) -> int:
        return len(self.results)

    @property
    def successes(self) -> int:
        return sum(result.success for result in self.results)

    def misses_epsilon(self, delta: float) -> bool:
        """Whether more than a share δ of the trials missed ε."""
        return self.trials - self.successes > delta * self.trials + 1e-9

    @property
    def worst_error(self) -> float | None:
        return max((r.worst_error for r in self.results if r.worst_error is not None), default=None)

    @property
    def other_statuses(self) -> list[str]:
        """The statuses other than `ok`."""
        return sorted({result.status for result in self.results} - {"ok"})

    @property
    def ran_to_the_end(self) -> bool:
        return all(result.status in COMPLETE for result in self.results)

    @property
    def most_load(self) -> int:
        """The most labels that one worker gave in any trial."""
        return max(max(result.load.values(), default=0) for result in self.results)


def summarise(run: Results, *, with_rivals: bool = False) -> list[ProtocolSummary]:
    """A summary for each protocol, in the order that they were asked for."""
    summaries = [ProtocolSummary(*each) for each in _by_protocol(run.results).items()]
    rivals = _by_protocol(run.rivals if with_rivals else ())
    return summaries + [ProtocolSummary(*each, is_rival=True) for each in rivals.items()]


def mean_over_seeds(run: Results, value_of: Callable[[Result], Any]) -> float | None:
    """The mean of something that is the same for every protocol on a seed."""
    by_seed = {r.seed: value for r in run.results if (value := value_of(r)) is not None}
    return mean_of(by_seed.values())


def mean_of(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _by_protocol(results: Iterable[Result]) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.protocol, []).append(result)
    return groups
