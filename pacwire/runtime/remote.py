"""Joining a running Ray cluster. Its nodes need pacwire's dependencies, but not pacwire itself."""

import ipaddress
import logging
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

from pacwire.errors import InputError, PacwireError
from pacwire.runtime.ray_patches import (
    LIST_NODES,
    beyond_loopback,
    find_local_heads,
    loopback,
    quiet,
    ray,
    with_token,
)
from pacwire.runtime.sources import own_files

CONNECT_SECONDS = 3
ANSWER_SECONDS = 10


@contextmanager
def joined(address: str) -> Iterator[None]:
    """Use the cluster at HOST:PORT, or `auto`, for the block. If Ray is connected, use that."""
    if ray.is_initialized():
        yield
        return
    address = _find_head() if address == "auto" else address
    address, own_ip = _resolve_addresses(address)
    with ExitStack() as stack:
        stack.enter_context(with_token())
        address, own_ip = resolve_node_addresses(address, own_ip, _list_nodes(address))
        if _is_loopback(own_ip):
            stack.enter_context(loopback())
        else:
            stack.enter_context(beyond_loopback())
        package = _copy_package(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        stack.callback(ray.shutdown)
        _connect(address, own_ip, package)
        yield


def _is_loopback(host: str) -> bool:
    return ipaddress.ip_address(socket.getaddrinfo(host, None)[0][4][0]).is_loopback


def _find_head() -> str:
    if (given := os.environ.get("RAY_ADDRESS", "auto")) != "auto":
        return given
    if len(found := find_local_heads()) != 1:
        raise InputError(f"Found {len(found)} Ray clusters on this machine. Give HOST:PORT.")
    return str(found[0])


def _resolve_addresses(address: str) -> tuple[str, str]:
    """Return the head's numeric address, and our own IP address on the route to it.

    Ray would find ours by opening a socket to 8.8.8.8.
    """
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
            head = link.getpeername()[0]
            own = link.getsockname()[0]
    except OSError as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address}: {error.strerror or error}."
        ) from None
    return f"[{head}]:{parts.port}" if ":" in head else f"{head}:{parts.port}", own


def _list_nodes(address: str) -> list[str]:
    """The addresses of the live nodes, with the head's first."""
    command = [sys.executable, "-P", "-c", LIST_NODES, address, str(ANSWER_SECONDS)]
    asked = subprocess.run(command, capture_output=True, text=True)
    failure = f"failed: {asked.stdout}{asked.stderr}".lower() if asked.returncode else ""
    if "authenticat" in failure or "token" in failure:
        raise InputError(
            f"The cluster at {address} needs its token, and ours is wrong or missing. Put it in "
            "~/.ray/auth_token or RAY_AUTH_TOKEN. If it has none, set RAY_AUTH_MODE=disabled."
        )
    if failure:
        raise InputError(f"{address} does not answer as a Ray head. Ray's default port is 6379.")
    return asked.stdout.rpartition("nodes:")[2].splitlines()[0].split()


def resolve_node_addresses(address: str, own_ip: str, nodes: list[str]) -> tuple[str, str]:
    """Return the head's address and our own as the cluster's nodes know them.

    When the head is reached through localhost, the cluster may list it under another address.
    """
    if own_ip in nodes or not _is_loopback(own_ip):
        return address, own_ip
    if not (here := next(filter(_is_this_machine, nodes), None)):
        raise InputError(
            f"{address} answers, but none of its nodes is this machine. Through a tunnel, use "
            "`ray job submit -- pacwire ... --address auto`."
        )
    head = f"[{nodes[0]}]" if ":" in nodes[0] else nodes[0]
    return f"{head}:{address.rpartition(':')[2]}", here


def _is_this_machine(host: str) -> bool:
    try:
        with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            probe.bind((host, 0))
    except OSError:
        return False
    return True


def _copy_package(folder: Path) -> Path:
    """Copy the running pacwire for shipping, so that the nodes cannot run another version."""
    package = folder / "pacwire"
    for name, path in own_files().items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, package / name)
    return package


def _connect(address: str, own_ip: str, package: Path) -> None:
    try:
        with quiet():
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
