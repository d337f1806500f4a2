"""Several Ray nodes on this machine, on loopback, for trying what a real cluster would run."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any
from unittest import mock

from pacwire.errors import InputError
from pacwire.runtime.cluster import OBJECT_STORE_BYTES, ensure_token, short_folder, uninterrupted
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
    with ExitStack() as stack:
        stack.enter_context(loopback())
        stack.enter_context(
            mock.patch.dict(os.environ, RAY_TMPDIR=stack.enter_context(short_folder()))
        )
        stack.enter_context(mock.patch.object(logging.getLogger("ray"), "level", logging.CRITICAL))
        started = Cluster()
        stack.callback(_stop, started)
        for node in range(nodes):
            head: Any = (
                {} if node else {"include_dashboard": False, "_system_config": _HEALTH_CHECKS}
            )
            with uninterrupted(), warnings.catch_warnings(action="ignore"):
                started.add_node(**size, **head)
        yield started


def _stop(started: Any) -> None:
    with uninterrupted():
        started.shutdown()
