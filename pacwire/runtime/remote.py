"""Joining a running Ray cluster. Its nodes need Ray and our dependencies, and get the rest."""

import ipaddress
import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.resources import files
from pathlib import Path
from unittest import mock
from urllib.parse import urlsplit

from pacwire.errors import InputError, PacwireError
from pacwire.runtime.cluster import LOOPBACK, loopback, ray

CONNECT_SECONDS = 3
ANSWER_SECONDS = 10
# In a process of its own, because Ray's client cannot be told to give up.
_ASK = "import sys, ray; ray._raylet.GcsClient(sys.argv[1]).get_all_node_info(timeout=3)"


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Use the cluster at HOST:PORT, or `auto`, for the block. If Ray is connected, use that."""
    if ray.is_initialized():
        yield
        return
    address = _find() if address == "auto" else address
    address, own_ip = _reach(address)
    with ExitStack() as stack:
        if ipaddress.ip_address(own_ip).is_loopback:
            stack.enter_context(loopback())
        else:
            stack.enter_context(mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", True))
        stack.enter_context(mock.patch.dict(os.environ, _settings()))
        _require_answer(address)
        package = _copy_package(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(ray.shutdown)
        _connect(address, own_ip, package)
        yield


def _settings() -> dict[str, str]:
    quiet = {name: value for name, value in LOOPBACK.items() if "CLUSTER" not in name}
    return quiet | {"RAY_AUTH_MODE": os.environ.get("RAY_AUTH_MODE", "token")}


def _find() -> str:
    if (given := os.environ.get("RAY_ADDRESS", "auto")) != "auto":
        return given
    if len(found := sorted(ray._private.services.find_gcs_addresses())) != 1:
        raise InputError(f"Found {len(found)} Ray clusters on this machine. Give HOST:PORT.")
    return str(found[0])


def _reach(address: str) -> tuple[str, str]:
    """The head's numeric address, and ours on the way to it. Ray would find ours via 8.8.8.8."""
    try:
        parts = urlsplit(f"//{address}")
        if "://" in address or not (parts.hostname and parts.port):
            raise ValueError(address)
    except ValueError:
        raise InputError(
            f"The address must be the head's HOST:PORT, or auto, not {address!r}. From outside "
            "the cluster, use `ray job submit -- pacwire ... --address auto`."
        ) from None
    try:
        with socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS) as link:
            head, own = link.getpeername()[0], link.getsockname()[0]
    except OSError as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address}: {error.strerror or error}."
        ) from None
    return f"[{head}]:{parts.port}" if ":" in head else f"{head}:{parts.port}", own


def _require_answer(address: str) -> None:
    try:
        command = [sys.executable, "-P", "-c", _ASK, address]
        asked = subprocess.run(command, capture_output=True, text=True, timeout=ANSWER_SECONDS)
        complaint = asked.returncode and (asked.stdout + asked.stderr).lower()
    except subprocess.TimeoutExpired:
        complaint = "silence"
    if complaint and ("authenticat" in complaint or "token" in complaint):
        raise InputError(
            f"The cluster at {address} needs its token, and ours is wrong or missing. Put it in "
            "~/.ray/auth_token or RAY_AUTH_TOKEN. If it has none, set RAY_AUTH_MODE=disabled."
        )
    if complaint:
        raise InputError(f"{address} does not answer as a Ray head. Ray's own port is 6379.")


def _copy_package(folder: Path) -> Path:
    """This very pacwire, so that the nodes cannot run another version."""
    apart = "center", "players", "protocol"
    skipped = shutil.ignore_patterns("__pycache__", *apart)
    for name in "pacwire", *(f"pacwire.{part}" for part in apart):
        shutil.copytree(str(files(name)), folder.joinpath(*name.split(".")), ignore=skipped)
    return folder / "pacwire"


def _connect(address: str, own_ip: str, package: Path) -> None:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            mock.patch("ray._private.worker.listen_error_messages"),
        ):
            ray.init(
                address,
                runtime_env={"py_modules": [str(package)]},
                logging_level=logging.CRITICAL,
                log_to_driver=False,
                _node_ip_address=own_ip,
            )
    except Exception as error:
        raise PacwireError(
            f"Cannot join the cluster at {address}: {error} Run pacwire on one of its nodes, "
            "with the same versions of Ray and Python."
        ) from error
