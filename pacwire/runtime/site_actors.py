"""Sites on Ray: an actor for each, on the node that holds its table.

A site whose actor dies gets a new one on the same node, and the work is done again. It is never
moved to another node, where its path could name another file and its privacy record would be lost.
"""

import os
import sys
import zlib
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import cycle
from typing import Any, TypeVar

from pacwire.errors import InputError, PacwireError, some_of
from pacwire.files.sites_file import SiteEntry
from pacwire.protocol.transport import HostLost
from pacwire.runtime.actors import (
    ATTEMPTS,
    HostActor,
    RayTransport,
    explain_worker_failure,
    start_actor,
)
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.shipping import pack, unpack
from pacwire.runtime.sites import (
    SiteGroup,
    SiteState,
    Work,
    run_without_checkpoints,
    unless_failed,
)
from pacwire.runtime.trial import Center, TrialRecord

T = TypeVar("T")
NODE_LABEL = "site"
PING_SECONDS = 2


class SiteActor(HostActor):
    def __init__(self, entry: SiteEntry, memory: float) -> None:
        self._state = SiteState(entry, memory)
        # Ray collects what its workers print, and a warning or a stray print could quote rows.
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115, PTH123 (for its lifetime)

    def do(self, work: bytes) -> bytes:
        outcome = self._state.attempt(_unzip(work))
        self.hold(self._state.host)
        return _zip(outcome)


class SitesCenterActor:
    def run(self, center: bytes, sites: Sequence[Any]) -> bytes:
        try:
            return pack(run_without_checkpoints(unpack(center), RayTransport(sites)))
        except (PacwireError, HostLost) as failure:
            return pack(failure)


def _zip(value: Any) -> bytes:
    return zlib.compress(pack(value))


def _unzip(zipped: bytes) -> Any:
    return unpack(zlib.decompress(zipped))


class SiteActors(SiteGroup):
    """The center runs on the driver's node, so that it is at no site unless the user is."""

    def __init__(self, entries: Sequence[SiteEntry]) -> None:
        super().__init__(entries)
        nodes = {node["NodeID"]: node for node in ray.nodes() if node["Alive"]}
        self._driver_node = ray.get_runtime_context().get_node_id()
        self._nodes = place_sites(entries, list(nodes.values()), self._driver_node)
        sharing = Counter(self._nodes)
        self._memory = [nodes[node]["Resources"]["memory"] / sharing[node] for node in self._nodes]
        self._center: Any = None
        self._actors: list[Any] = [None] * len(entries)

    def close(self) -> None:
        super().close()
        for actor in filter(None, [self._center, *self._actors]):
            ray.kill(actor)

    def _each(self, work: Sequence[Work[T]]) -> list[T]:
        """The first error is raised as soon as it comes, while other sites may still be reading."""
        for site, actor in enumerate(self._actors):
            self._actors[site] = actor or start_actor(
                SiteActor, self._nodes[site], self.entries[site], self._memory[site]
            )
        pending = [a.do.remote(_zip(own)) for a, own in zip(self._actors, work, strict=True)]
        results: dict[Any, T] = {}
        while waiting := [each for each in pending if each not in results]:
            [[finished], _] = ray.wait(waiting)
            results[finished] = unless_failed(_unzip(ray.get(finished)))
        return [results[each] for each in pending]

    def _run_center(self, center: Center) -> TrialRecord:
        self._center = self._center or start_actor(SitesCenterActor, self._driver_node)
        record: TrialRecord = unpack(ray.get(self._center.run.remote(pack(center), self._actors)))
        return unless_failed(record)

    def _recovering(self, action: Callable[[], T]) -> T:
        lost: list[int] = []
        for _ in range(ATTEMPTS):
            try:
                return super()._recovering(action)
            except ray.exceptions.RayTaskError as error:
                raise explain_worker_failure(error) from None
            except (HostLost, ray.exceptions.RayError):
                lost = self._drop_lost_actors()
                self._require_nodes(lost)
        who = (
            f"site {', '.join(self.entries[site].name for site in lost)}" if lost else "the center"
        )
        raise PacwireError(
            f"The Ray process of {who} died in each of {ATTEMPTS} attempts. Check that its node is "
            "up, and whether its memory is running out."
        )

    def _drop_lost_actors(self) -> list[int]:
        """Returns the sites whose actors died. One that is only busy keeps its table."""
        if self._center:
            ray.kill(self._center)
            self._center = None
        pings = [actor.__ray_ready__.remote() for actor in self._actors]
        ray.wait(pings, num_returns=len(pings), timeout=PING_SECONDS)
        lost = [site for site, ping in enumerate(pings) if _has_failed(ping)]
        for site in lost:
            ray.kill(self._actors[site])
            self._actors[site] = None
        return lost

    def _require_nodes(self, sites: Sequence[int]) -> None:
        alive = {node["NodeID"] for node in ray.nodes() if node["Alive"]}
        for site in sites:
            if self._nodes[site] not in alive:
                raise PacwireError(
                    f"The node of site {self.entries[site].name} has left the cluster. A site is "
                    "never moved: start its node again, and run again."
                )


def _has_failed(call: Any) -> bool:
    try:
        ray.get(call, timeout=0)
    except ray.exceptions.GetTimeoutError:
        return False
    except ray.exceptions.RayError:
        return True
    return False


def place_sites(entries: Sequence[SiteEntry], nodes: Sequence[Any], driver_node: str) -> list[str]:
    """Each site's node id. A site that names none is never put on another site's node.

    Its path is on the driver's node. A URI can be read anywhere, so those sites are spread out.
    """
    unlabelled = [n for n in nodes if NODE_LABEL not in n["Labels"] and n["Resources"].get("CPU")]
    spare = cycle(sorted(node["NodeID"] for node in unlabelled) or [driver_node])

    def place(site: SiteEntry) -> str:
        if site.node:
            return _labelled_node(site, nodes)
        return str(next(spare)) if site.has_uri else driver_node

    return list(map(place, entries))


def _labelled_node(site: SiteEntry, nodes: Sequence[Any]) -> str:
    found = [node["NodeID"] for node in nodes if node["Labels"].get(NODE_LABEL) == site.node]
    if len(found) == 1:
        return str(found[0])
    needs = f"Site {site.name} needs the Ray node with the label {NODE_LABEL}={site.node}"
    if found:
        raise InputError(f"{needs}, and {len(found)} nodes have it. Give it to one only.")
    labels = sorted({node["Labels"][NODE_LABEL] for node in nodes if NODE_LABEL in node["Labels"]})
    others = f"The cluster has {some_of(labels, 20)}." if labels else "Is --address missing?"
    raise InputError(
        f"{needs}, and there is none. Start it with ray start --labels {NODE_LABEL}={site.node}. "
        f"{others}"
    )
