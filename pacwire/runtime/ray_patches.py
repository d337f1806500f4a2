"""All uses of Ray's private names, and of the environment variables that it reads on import.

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

NO_REPORTING = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or, under `uv run`, workers get another environment
}
TOKEN = {"RAY_AUTH_MODE": "token"}  # older releases of Ray leave it off
LOOPBACK = NO_REPORTING | {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"
}  # binds to loopback, on Linux too
# Ray reads these when it is imported. They are then unset, so as not to affect a user's Ray.
with mock.patch.dict(os.environ, LOOPBACK):
    ray: Any = import_module("ray")

# Otherwise a fresh worker's glibc hands each large array back to the system, and a quarter of a
# trial's time goes on page faults.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
# This runs in a subprocess, because Ray's client cannot be given a timeout for connecting. The
# clock starts after the import, which can itself take that long on a busy machine.
LIST_NODES = """
import faulthandler, sys, ray
faulthandler.dump_traceback_later(float(sys.argv[2]), exit=True)
nodes = ray._raylet.GcsClient(sys.argv[1]).get_all_node_info(timeout=3).values()
alive = sorted((not n.is_head_node, n.node_manager_address) for n in nodes if n.state == n.ALIVE)
print("nodes:", *(address for _, address in alive))
"""


@contextmanager
def with_token() -> Iterator[None]:
    """Turn on token authentication for the block, unless the user has chosen a mode.

    Ray caches its configuration, so it is told to read it again on the way in and out.
    """
    try:
        with mock.patch.dict(os.environ, TOKEN | dict(os.environ) | NO_REPORTING):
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
def minimal() -> Iterator[None]:
    """Start no autoscaler or log monitor, and stop at once. This suits a one-command cluster."""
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
    """Allow Ray to use a real network address, to join nodes on other machines."""
    with mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True):
        yield


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the cluster's warnings, which Ray prints whatever its log settings are."""
    with (
        warnings.catch_warnings(action="ignore"),
        mock.patch("ray._private.worker.listen_error_messages"),
    ):
        yield


def find_local_heads() -> list[str]:
    return sorted(ray._private.services.find_gcs_addresses())
