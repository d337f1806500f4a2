"""One run of one protocol: what each side is given, and what the center hands back."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.learning import Hypothesis
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices
from pacwire.players.collaborator import Kept, as_classifier
from pacwire.players.crowd import Crowd, RecordedCrowd
from pacwire.players.sources import Source
from pacwire.protocol import (
    CENTER,
    CrowdNetwork,
    CrowdSetting,
    Halt,
    Ledger,
    Network,
    RecordedNetwork,
    RecordedSetting,
    Setting,
    Shared,
)
from pacwire.protocol.setting import AnySetting
from pacwire.protocol.transport import Transport
from pacwire.randomness import key
from pacwire.runtime.blame import blame
from pacwire.runtime.hosts import CollaboratorHost, CrowdHost, Host

Population = Sequence[Source] | Crowd | RecordedCrowd
_NETWORKS: dict[type, Any] = {
    Setting: Network,
    CrowdSetting: CrowdNetwork,
    RecordedSetting: RecordedNetwork,
}


@dataclass
class Record:
    """What a trial leaves for the referee. A crowd's classifier is kept by `CENTER`."""

    status: str
    ledger: Ledger
    transcript: str
    kept: dict[int, Kept]
    details: dict[str, Any]
    notes: list[str]

    def with_kept(self, at_hosts: Sequence[Mapping[int, Kept]]) -> "Record":
        """Add what players kept themselves. What the protocol returned takes precedence."""
        self.kept = {i: kept for host in at_hosts for i, kept in host.items()} | self.kept
        return self


@dataclass(frozen=True)
class Center:
    """All that the center is given: no source, no target, and not the trial's seed."""

    protocol: Callable[[Any], Any]
    setting: AnySetting
    key: int

    def run(self, transport: Transport) -> Record:
        rng, status, kept = np.random.default_rng(self.key), "ok", {}
        net = _NETWORKS[type(self.setting)](self.setting, transport, rng)
        try:
            with _fewer_collections(self.setting):
                kept = _handed_out(net, self.protocol(net))
        except Halt as halt:
            status = halt.status
            net.note(halt.reason)
            kept = {} if halt.outcome is None else _handed_out(net, halt.outcome)
        except Exception as error:
            raise blame(error, "the center") from error
        transcript = net._transcript.hexdigest()
        return Record(status, net._ledger, transcript, kept, net._details, net._notes)


@contextmanager
def _fewer_collections(setting: AnySetting) -> Iterator[None]:
    """A round makes a few objects for each player. Collecting midway would only trace them all."""
    usual = gc.get_threshold()
    if isinstance(setting, Setting):
        gc.set_threshold(max(usual[0], 10 * setting.k))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@dataclass(frozen=True)
class Trial:
    protocol: Callable[[Any], Any]
    setting: AnySetting
    population: Population
    seed: int

    def center(self) -> Center:
        return Center(self.protocol, self.setting, key(self.seed, "center"))

    def hosts(self, count: int) -> list[Callable[[], Host]]:
        """A maker for each host, holding only that host's collaborators."""
        setting, population = self.setting, self.population
        if not isinstance(setting, Setting):
            assert isinstance(population, Crowd | RecordedCrowd)
            return [partial(CrowdHost, setting, population)] * count
        assert isinstance(population, Sequence)
        shares = [{i: population[i] for i in range(h, setting.k, count)} for h in range(count)]
        return [partial(CollaboratorHost, setting, share, self.seed) for share in shares]


@dataclass(frozen=True, eq=False)
class TaskLabels:
    """A recorded crowd's outcome: a class for each task, or `NO_LABEL`."""

    labels: Indices

    def predict(self, tasks: Indices) -> Any:
        return self.labels[tasks]


def _handed_out(net: Network | CrowdNetwork | RecordedNetwork, returned: Any) -> dict[int, Kept]:
    if isinstance(net, CrowdNetwork):
        return {} if returned is None else {CENTER: Kept(as_classifier(returned), accepted=True)}
    if isinstance(net, RecordedNetwork):
        labels, setting = np.asarray(returned), net.setting
        allowed = np.arange(NO_LABEL, setting.classes)
        if labels.shape != (setting.tasks,) or not np.isin(labels, allowed).all():
            raise ProtocolError("the protocol must return a class number, or -1, for each task")
        return {CENTER: Kept(TaskLabels(labels.astype(np.int64)), accepted=True)}
    if isinstance(returned, Shared):
        returned = dict.fromkeys(net.players, returned)
    handles: Mapping[int, Shared[Hypothesis]] = {} if returned is None else returned
    if not isinstance(handles, Mapping) or not all(
        player in net.players and isinstance(handle, Shared) for player, handle in handles.items()
    ):
        raise ProtocolError(
            "a protocol returns a handle from share, a dict of handles by player, or None if the "
            "players keep their own. Any other classifier would reach them uncharged."
        )
    return {int(i): Kept(as_classifier(net.read(h)), accepted=True) for i, h in handles.items()}
