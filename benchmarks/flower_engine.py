"""Flower's simulation engine, with its Ray kept on loopback. Import this before flwr."""

import os
import tempfile
from unittest import mock

OFF = "FLWR_TELEMETRY_ENABLED RAY_USAGE_STATS_ENABLED RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"
os.environ |= dict.fromkeys([*OFF.split(), "RAY_ENABLE_UV_RUN_RUNTIME_ENV"], "0")
os.environ |= {"FLWR_DISABLE_UPDATE_CHECK": "1", "FLWR_LOG_LEVEL": "ERROR"}
os.environ["RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO"] = "0"
# The allocator settings that pacwire gives its own workers.
os.environ |= {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def simulate(server, client, clients):
    """Run a Flower app with one Ray actor for each core."""
    from flwr.simulation import run_simulation

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        ray = {
            "address": "local",
            "_temp_dir": folder,
            "object_store_memory": 200 * 2**20,
            "log_to_driver": False,
        }
        each = {"num_cpus": 1, "num_gpus": 0}
        run_simulation(
            server, client, clients, backend_config={"init_args": ray, "client_resources": each}
        )
