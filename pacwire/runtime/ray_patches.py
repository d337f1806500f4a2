"""Every use of a private name in Ray, and of the settings that it reads on import.

Left to its defaults, Ray finds its address by connecting to 8.8.8.8, and its API server asks cloud
metadata addresses even with usage statistics off. Import Ray through this module only.
"""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any
from unittest import mock

__all__ = ["ray"]

QUIET = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` builds workers another environment
}
TOKEN = {"RAY_AUTH_MODE": "token"}  # older releases leave it off
LOOPBACK = QUIET | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}  # binds to loopback, on Linux too
# Ray reads these when it is imported. They are not left set: a user's own Ray is not ours to steer.
with mock.patch.dict(os.environ, LOOPBACK):
    ray: Any = import_module("ray")

# Otherwise a fresh worker's glibc hands each large array back to the system, and a quarter of a
# trial's time goes on page faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
# For a process of its own, because Ray's client cannot be told to give up.
LIST_NODES = """
import sys, ray
nodes = ray._raylet.GcsClient(sys.argv[1]).get_all_node_info(timeout=3).values()
alive = sorted((not n.is_head_node, n.node_manager_address) for n in nodes if n.state == n.ALIVE)
print("nodes:", *(address for _, address in alive))
"""


@contextmanager
def with_token() -> Iterator[None]:
    """Token authentication, unless the user chose a mode. Ray reads it once, so it must reread."""
    try:
        with mock.patch.dict(os.environ, TOKEN | dict(os.environ) | QUIET):
            ray._raylet.Config.initialize("")
            yield
    finally:
        ray._raylet.Config.initialize("")


@contextmanager
def loopback() -> Iterator[None]:
    """Nodes started in this block bind to loopback, even if Ray was imported before us."""
    with (
        with_token(),
        mock.patch.dict(os.environ, KEEP_FREED_MEMORY | dict(os.environ) | LOOPBACK),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


@contextmanager
def lean() -> Iterator[None]:
    """For a cluster that lasts one command: no autoscaler, no log relay, and no slow goodbye."""
    node = import_module("ray._private.node").Node
    kill_all = node.kill_all_processes

    def kill_at_once(self: Any, **how: Any) -> None:
        kill_all(self, **how | {"allow_graceful": False})

    with (
        mock.patch.object(node, "start_monitor"),
        mock.patch.object(node, "start_log_monitor"),
        mock.patch.object(node, "kill_all_processes", kill_at_once),
    ):
        yield


@contextmanager
def beyond_loopback() -> Iterator[None]:
    """For joining a cluster whose nodes are on other machines."""
    with mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True):
        yield


@contextmanager
def hushed() -> Iterator[None]:
    """Ray prints the cluster's complaints on standard output, whatever its log settings."""
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch("ray._private.worker.listen_error_messages"),
    ):
        yield


def heads_on_this_machine() -> list[str]:
    return sorted(ray._private.services.find_gcs_addresses())
