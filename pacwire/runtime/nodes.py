"""Several Ray nodes on this machine, on loopback, for trying what a real cluster would run."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from pacwire.errors import InputError
from pacwire.runtime.cluster import (
    OBJECT_STORE_BYTES,
    ending_processes_of,
    ensure_token,
    short_folder,
    uninterrupted,
    with_retries,
)
from pacwire.runtime.ray_patches import loopback

MOST_NODES = 16
# With Ray's defaults a dead node is listed as alive for half a minute.
_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 1000,
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 3000,
    "health_check_failure_threshold": 3,
}


@contextmanager
def local_cluster(nodes: int = 3) -> Iterator[str]:
    """Run a cluster of this many nodes for the block, and give its address."""
    with local_nodes(nodes) as started:
        yield started.address


@contextmanager
def local_nodes(nodes: int) -> Iterator[Any]:
    if not 1 <= nodes <= MOST_NODES:
        raise InputError(f"nodes must be from 1 to {MOST_NODES}, not {nodes}.")
    from ray.cluster_utils import Cluster

    ensure_token()
    size: dict[str, Any] = {"num_cpus": max(1, (os.cpu_count() or 1) // nodes)}
    size["object_store_memory"] = OBJECT_STORE_BYTES
    head: dict[str, Any] = {"include_dashboard": False, "_system_config": _HEALTH_CHECKS}
    clusters: list[Any] = []

    def start() -> None:
        clusters.append(Cluster())
        for node in range(nodes):
            with uninterrupted(), warnings.catch_warnings(action="ignore"):
                clusters[0].add_node(**size, **({} if node else head))

    def stop() -> None:
        with uninterrupted(), ending_processes_of(folder):
            if clusters:
                clusters.pop().shutdown()

    with ExitStack() as stack:
        stack.enter_context(loopback())
        folder = stack.enter_context(short_folder())
        stack.enter_context(mock.patch.dict(os.environ, RAY_TMPDIR=folder))
        stack.enter_context(mock.patch.object(logging.getLogger("ray"), "level", logging.CRITICAL))
        stack.callback(stop)
        with_retries(start, stop)
        yield clusters[0]
