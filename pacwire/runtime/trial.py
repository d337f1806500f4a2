"""One run of one protocol: what each side is given, and what the center hands back."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.players.collaborator import FinalModel
from pacwire.protocol import (
    Halt,
    Ledger,
)
from pacwire.protocol.channel import (
    Channel,
    Checkpoint,
    LimitReached,
    checkpoints_of,
    shrink_checkpoints,
    trial_log_of,
)
from pacwire.protocol.frozen import ReadOnly, array_names
from pacwire.protocol.setting import BaseSetting
from pacwire.protocol.transport import Transport
from pacwire.randomness import key
from pacwire.runtime.checkpoints import CheckpointDropper, CheckpointScorer
from pacwire.runtime.error_context import error_context
from pacwire.runtime.hosts import Host


class TrialAdapter(NamedTuple):
    """How one kind of party is run.

    `network(setting, transport, rng)` is the center's end, `hosts(setting, population, seed,
    count)` gives a maker for each host, and `final_models(net, returned)` says who ends with what.
    `checkpoint_models` does so for a checkpoint, which only the evaluator sees.
    """

    network: Callable[[Any, Transport, np.random.Generator], Channel]
    hosts: Callable[[Any, Any, int, int], list[Callable[[], Host]]]
    final_models: Callable[[Any, Any], dict[int, FinalModel]]
    checkpoint_models: Callable[[Any, Any], dict[int, FinalModel]]


@dataclass
class TrialRecord:
    """What a trial leaves for the evaluator. A crowd's classifier is kept by `CENTER`.

    Each checkpoint's outcome is a dict of models, as `models` is.
    """

    status: str
    ledger: Ledger
    transcript: str
    models: dict[int, FinalModel]
    details: dict[str, Any]
    notes: list[str]
    has_unpaid_reads: bool
    checkpoints: list[Checkpoint]
    site_scores: list[Any] | None = None  # where the sites keep their own test rows
    scoring_seconds: float = 0.0  # spent on checkpoints while the trial ran

    def with_players_models(self, at_hosts: Sequence[Mapping[int, FinalModel]]) -> "TrialRecord":
        """Add what players kept themselves. What the protocol returned takes precedence."""
        if not self.has_unpaid_reads:
            self.models = {i: model for host in at_hosts for i, model in host.items()} | self.models
        return self


@dataclass(frozen=True)
class Center:
    """All that the center is given: no source, no target, and not the trial's seed."""

    protocol: Callable[[Any], Any]
    adapter: TrialAdapter
    setting: BaseSetting
    key: int
    scorer: CheckpointDropper | None = None

    def run(self, transport: Transport) -> TrialRecord:
        read_only = ReadOnly(self.setting)
        net = self.adapter.network(read_only.setting, transport, np.random.default_rng(self.key))
        shrink_checkpoints(net, self.scorer)
        with error_context("the center", list(array_names(self.setting))):
            status, models = self._play(net)
            checkpoints = [
                each._replace(outcome=self._checkpoint_models(net, each.outcome))
                for each in checkpoints_of(net)
            ]
            read_only.require_unchanged()
        return TrialRecord(
            status=status,
            models=models,
            checkpoints=checkpoints,
            scoring_seconds=self.scorer.seconds if self.scorer else 0.0,
            **trial_log_of(net)._asdict(),
        )

    def _checkpoint_models(self, net: Channel, h: Any) -> dict[int, FinalModel]:
        try:
            return self.adapter.checkpoint_models(net, h)
        except ProtocolError as error:
            raise ProtocolError(
                f"net.checkpoint was given {type(h).__name__}, and takes what a protocol may "
                f"return: {error}"
            ) from None

    def _play(self, net: Channel) -> tuple[str, dict[int, FinalModel]]:
        try:
            with _fewer_collections(self.setting):
                return "ok", self.adapter.final_models(net, self.protocol(net))
        except Halt as halt:
            net.note(halt.reason)
            return halt.status, self._models_after(halt, net)

    def _models_after(self, halt: Halt, net: Channel) -> dict[int, FinalModel]:
        """The outcome that came with the halt or, at a limit, the last checkpoint."""
        with suppress(LimitReached):  # it cannot be delivered within the limit
            if halt.outcome is not None:
                return self.adapter.final_models(net, halt.outcome)
            if halt.status == "budget-spent" and checkpoints_of(net):
                with suppress(ProtocolError):  # only the center holds it
                    return self.adapter.final_models(net, checkpoints_of(net)[-1].outcome)
        return {}


@contextmanager
def _fewer_collections(setting: BaseSetting) -> Iterator[None]:
    """A round makes a few objects for each player. Collecting midway would only trace them all."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 10 * setting.parties))
    try:
        yield
    finally:
        gc.set_threshold(*usual)


@dataclass(frozen=True)
class Trial:
    protocol: Callable[[Any], Any]
    adapter: TrialAdapter
    setting: BaseSetting
    population: Any
    seed: int
    scorer: Callable[[], CheckpointScorer] | None = None

    def center(self) -> Center:
        scorer = self.scorer() if self.scorer else None
        return Center(self.protocol, self.adapter, self.setting, key(self.seed, "center"), scorer)

    def hosts(self, count: int) -> list[Callable[[], Host]]:
        return self.adapter.hosts(self.setting, self.population, self.seed, count)
