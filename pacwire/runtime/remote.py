"""Joining a running Ray cluster. Its nodes need Ray and our dependencies, and get the rest."""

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
    heads_on_this_machine,
    hushed,
    loopback,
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
    address = _find() if address == "auto" else address
    address, own_ip = _reach(address)
    with ExitStack() as stack:
        stack.enter_context(with_token())
        address, own_ip = as_nodes_know_them(address, own_ip, _nodes_of(address))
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


def _find() -> str:
    if (given := os.environ.get("RAY_ADDRESS", "auto")) != "auto":
        return given
    if len(found := heads_on_this_machine()) != 1:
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
            head = link.getpeername()[0]
            own = link.getsockname()[0]
    except OSError as error:
        raise InputError(
            f"Cannot reach a Ray cluster at {address}: {error.strerror or error}."
        ) from None
    return f"[{head}]:{parts.port}" if ":" in head else f"{head}:{parts.port}", own


def _nodes_of(address: str) -> list[str]:
    """The addresses of the live nodes, with the head's first."""
    try:
        command = [sys.executable, "-P", "-c", LIST_NODES, address]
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
    return asked.stdout.rpartition("nodes:")[2].splitlines()[0].split()


def as_nodes_know_them(address: str, own_ip: str, nodes: list[str]) -> tuple[str, str]:
    """A head reached by localhost may know itself, and this machine, by another address."""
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
    """This very pacwire, so that the nodes cannot run another version."""
    package = folder / "pacwire"
    for name, path in own_files().items():
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, package / name)
    return package


def _connect(address: str, own_ip: str, package: Path) -> None:
    try:
        with hushed():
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
