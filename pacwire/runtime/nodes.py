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
    ensure_token,
    kill_leftover_processes,
    make_short_temp_folder,
    uninterrupted,
    with_retries,
)
from pacwire.runtime.ray_patches import loopback

MAX_NODES = 16
# With Ray's defaults a dead node is listed as alive for half a minute.
_HEALTH_CHECKS = {
    "health_check_initial_delay_ms": 1000,
    "health_check_period_ms": 1000,
    "health_check_timeout_ms": 3000,
    "health_check_failure_threshold": 3,
}


@contextmanager
def local_cluster(nodes: int = 3) -> Iterator[str]:
    """Run a Ray cluster of several nodes on this machine, for the duration of a `with` block.

    Use it to check that a protocol works across nodes before you move to a real cluster. The nodes
    listen on the loopback interface only.

    Args:
        nodes: The number of nodes, from 1 to 16.

    Yields:
        The cluster's address, as `HOST:PORT`, to pass as `address` to `run` or `sweep`.

    Example:
        >>> with pacwire.local_cluster(2) as address:
        ...     comparison = pacwire.run("blocks", protocols="local", hosts=2, address=address)
        >>> comparison.results[0].success
        True
    """
    with local_nodes(nodes) as started:
        yield started.address


@contextmanager
def local_nodes(nodes: int) -> Iterator[Any]:
    """Like `local_cluster`, but yield Ray's `Cluster` object, with which nodes can be removed."""
    if not 1 <= nodes <= MAX_NODES:
        raise InputError(f"nodes must be from 1 to {MAX_NODES}, not {nodes}.")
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
        with uninterrupted(), kill_leftover_processes(folder):
            if clusters:
                clusters.pop().shutdown()

    with ExitStack() as stack:
        stack.enter_context(loopback())
        folder = stack.enter_context(make_short_temp_folder())
        stack.enter_context(mock.patch.dict(os.environ, RAY_TMPDIR=folder))
        stack.enter_context(mock.patch.object(logging.getLogger("ray"), "level", logging.CRITICAL))
        stack.callback(stop)
        with_retries(start, stop)
        yield clusters[0]
