"""What a cluster that pacwire did not start must have before trials run on it."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pacwire.errors import PacwireError
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.remote import joined
from pacwire.runtime.versions import library_versions, require_same_versions

WORKER_WAIT_MINUTES = 15  # a cloud takes a few to start a node and install its packages
ANSWER_SECONDS = 20


@contextmanager
def joined_when_ready(address: str) -> Iterator[None]:
    """Use the cluster at this address for the block, once it has CPUs and our libraries."""
    is_new = not ray.is_initialized()
    with joined(address):
        if is_new:
            wait_for_cpus()
            compare_versions()
        yield


def wait_for_cpus() -> None:
    """Return once some node has a CPU. Until then, ask the autoscaler for one, and say so.

    pacwire's actors reserve no CPU. Without this they would all start on a head that was meant to
    stay free, and no autoscaler would see a reason to add a worker.
    """
    if ray.cluster_resources().get("CPU"):
        return
    logging.getLogger("pacwire").warning(
        "The cluster has no CPUs. Waiting up to %d minutes for a worker node to join.",
        WORKER_WAIT_MINUTES,
    )
    demand = ray.remote(num_cpus=1)(lambda: None).remote()
    if not ray.wait([demand], timeout=60 * WORKER_WAIT_MINUTES)[0]:
        ray.cancel(demand)
        raise PacwireError(
            f"The cluster still has no CPUs after {WORKER_WAIT_MINUTES} minutes. Add a node with "
            "`ray start --address HOST:PORT`, or see `ray status` for why the autoscaler adds none."
        )


def compare_versions() -> None:
    """Raise if a node with CPUs has other releases of the libraries than this machine."""
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    ask: Any = ray.remote(num_cpus=0, max_retries=0)(lambda: library_versions())
    address_of = {}
    for node in ray.nodes():
        if node["Alive"] and node["Resources"].get("CPU"):
            there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            address_of[ask.options(scheduling_strategy=there).remote()] = node["NodeManagerAddress"]
    answers, _ = ray.wait(list(address_of), num_returns=len(address_of), timeout=ANSWER_SECONDS)
    for answer in answers:
        with suppress(ray.exceptions.RayError):  # the trial will explain, or avoid that node
            require_same_versions(ray.get(answer), library_versions(), address_of[answer])
