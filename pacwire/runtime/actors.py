"""Running a trial on Ray: one actor for the center, and host actors that each hold many players.

Actors are never restarted, because a restarted host would have lost its players' state and would
answer wrongly. Instead the whole trial runs again on fresh actors. Trials are deterministic, so
the second run has the same cost and result.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from pacwire.errors import InputError, PacwireError
from pacwire.protocol.transport import HostLost
from pacwire.runtime.link import Encoded, Link
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.shipping import Parcel, Shipper, pack, unpack
from pacwire.runtime.trial import Trial, TrialRecord

ATTEMPTS = 3
PING_SECONDS = 1


class HostActor:
    """The process in which one host and its players live."""

    def load(self, maker: Parcel) -> None:
        self.hold(maker.open()())

    def hold(self, host: Any) -> None:
        self._host = host
        self._calls = 0
        self._link = Link()

    def serve(self, encoded: Encoded) -> Encoded:
        """Answer the center's call. Its number reveals a call that was lost or repeated."""
        number, call = self._link.decode(encoded)
        if number != self._calls:
            raise PacwireError(f"a host got call {number} when it expected call {self._calls}")
        self._calls += 1
        return self._link.encode(self._host.serve(call))

    def final_models(self) -> bytes:
        """The players' final models, or the error that arose in collecting them."""
        try:
            return pack(self._host.final_models())
        except PacwireError as failure:
            return pack(failure)


class RayTransport:
    """Carries the center's calls to the host actors, all of one round in parallel."""

    def __init__(self, actors: Sequence[Any]) -> None:
        self.hosts = len(actors)
        self._actors = actors
        self._calls = [0] * len(actors)
        self._links = [Link() for _ in actors]

    def exchange(self, calls: Mapping[int, Any]) -> dict[int, Any]:
        pending = []
        for host, call in calls.items():
            encoded = self._links[host].encode((self._calls[host], call))
            pending.append(self._actors[host].serve.remote(encoded))
            self._calls[host] += 1
        try:
            answers = zip(calls, ray.get(pending), strict=True)
            return {host: self._links[host].decode(answer) for host, answer in answers}
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayError:
            raise HostLost from None


class CenterActor:
    def run(self, center: bytes, hosts: Sequence[Any]) -> bytes:
        """Run the protocol. An error is returned, not raised, to keep Ray's frames out of it."""
        try:
            return pack(unpack(center).run(RayTransport(hosts)))
        except (PacwireError, HostLost) as failure:
            return pack(failure)


def start_actor(kind: type, node: str, *arguments: Any) -> Any:
    """An actor on this node and no other.

    No CPU is reserved: the center mostly waits, and reserving could deadlock. Task events are off,
    because Ray would report every call to the head.
    """
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    there = NodeAffinitySchedulingStrategy(node, soft=False)
    remote: Any = ray.remote(num_cpus=0, scheduling_strategy=there, enable_task_events=False)
    return remote(kind).remote(*arguments)


def working_nodes() -> list[str]:
    """The ids of the live nodes that have CPUs or, if none has any, of all live nodes."""
    alive = [node for node in ray.nodes() if node["Alive"]]
    with_cpus = [node for node in alive if node["Resources"].get("CPU")]
    return [node["NodeID"] for node in with_cpus or alive]


def explain_worker_failure(error: Any) -> PacwireError:
    if isinstance(error.cause, ImportError):
        return InputError(f"A Ray worker lacks a package: {error.cause}. Install it on every node.")
    return PacwireError(f"A Ray worker failed: {error.cause!r}")


class ActorGroup:
    """The actors for trials that run one after another, spread evenly over the nodes."""

    def __init__(self, hosts: int) -> None:
        self._size = hosts
        self._actors: list[Any] = []
        self._nodes: list[str] = []
        self._shipper = Shipper()

    def run(self, trial: Trial) -> TrialRecord:
        # Ray can list a dead node as alive for half a minute, so a retry avoids such nodes.
        avoided: set[str] = set()
        for _ in range(ATTEMPTS):
            try:
                return self._attempt(trial, avoided)
            except ray.exceptions.RayTaskError as error:
                raise explain_worker_failure(error) from error
            except (HostLost, ray.exceptions.RayError):
                avoided |= self._find_unresponsive_nodes()
                self.close()
        raise PacwireError(
            f"A Ray process died in each of {ATTEMPTS} attempts at the trial. "
            "Check whether memory is running out."
        )

    def close(self) -> None:
        while self._actors:
            ray.kill(self._actors.pop())

    def _find_unresponsive_nodes(self) -> set[str]:
        pings = [actor.__ray_ready__.remote() for actor in self._actors]
        silent = set()
        ray.wait(pings, num_returns=len(pings), timeout=PING_SECONDS)
        for node, ping in zip(self._nodes, pings, strict=True):
            try:
                ray.get(ping, timeout=0)
            except ray.exceptions.RayError:
                silent.add(node)
        return silent

    def _start(self, avoided: set[str]) -> None:
        nodes = [node for node in working_nodes() if node not in avoided] or working_nodes()
        kinds = [CenterActor] + [HostActor] * self._size
        self._nodes = [nodes[place % len(nodes)] for place in range(len(kinds))]
        for kind, node in zip(kinds, self._nodes, strict=True):
            self._actors.append(start_actor(kind, node))

    def _attempt(self, trial: Trial, avoided: set[str]) -> TrialRecord:
        if not self._actors:
            self._start(avoided)
        center, *hosts = self._actors
        makers = self._shipper.parcels(trial.hosts(self._size))
        ray.get([host.load.remote(make) for host, make in zip(hosts, makers, strict=True)])
        record: TrialRecord = _unpack_or_raise(
            ray.get(center.run.remote(pack(trial.center()), hosts))
        )
        final_models = ray.get([host.final_models.remote() for host in hosts])
        return record.with_players_models(list(map(_unpack_or_raise, final_models)))


def _unpack_or_raise(packed: bytes) -> Any:
    if isinstance(outcome := unpack(packed), BaseException):
        raise outcome
    return outcome
