"""A local Ray cluster that stays on this machine and leaves nothing behind."""

import logging
import secrets
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

from pacwire.errors import PacwireError
from pacwire.runtime.ray_patches import loopback, minimal, quiet, ray

OBJECT_STORE_BYTES = 200 * 2**20
# Socket paths may have 107 bytes, and Ray adds nearly 70 to its folder's name.
MAX_TEMP_ROOT_LENGTH = 20
START_ATTEMPTS = 2  # on a busy machine, a node can give up waiting for its own agent
EXIT_WAIT_SECONDS = 10


@contextmanager
def cluster() -> Iterator[None]:
    """Run a local cluster for the block. If the program has started Ray already, use that."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        folder = stack.enter_context(make_short_temp_folder())
        stack.enter_context(loopback())
        stack.enter_context(minimal())
        stack.callback(_stop, folder, signal.getsignal(signal.SIGTERM))
        _start(folder)
        yield


def make_short_temp_folder() -> "tempfile.TemporaryDirectory[str]":
    """A temporary folder whose path is short enough for Ray's sockets."""
    root = tempfile.gettempdir() if len(tempfile.gettempdir()) <= MAX_TEMP_ROOT_LENGTH else "/tmp"
    return tempfile.TemporaryDirectory(prefix="pw", dir=root, ignore_cleanup_errors=True)


def ensure_token() -> None:
    """Create Ray's authentication token if there is none. Ray would do so, but print a message."""
    path = Path.home() / ".ray" / "auth_token"
    with suppress(OSError):  # it exists already, or Ray will say what is wrong
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as private:
            private.write(secrets.token_hex(32))
            private.flush()
            path.hardlink_to(private.name)


def _start(folder: str) -> None:
    ensure_token()

    def start() -> None:
        with uninterrupted(), quiet():
            ray.init(
                address="local",
                include_dashboard=False,
                object_store_memory=OBJECT_STORE_BYTES,
                logging_level=logging.CRITICAL,
                log_to_driver=False,
                _temp_dir=folder,
            )

    with_retries(start, partial(_shut_down, folder))


def with_retries(start: Callable[[], None], clean_up: Callable[[], None]) -> None:
    """Call `start` until it succeeds, cleaning up after each failure."""
    for attempt in range(1, START_ATTEMPTS + 1):
        try:
            start()
            return
        except Exception as error:
            clean_up()
            if attempt == START_ATTEMPTS:
                raise PacwireError(
                    f"Ray did not start in {START_ATTEMPTS} tries, perhaps because the machine is "
                    f"busy: {str(error).rstrip('.')}. --backend inprocess needs no Ray, and gives "
                    "the same results."
                ) from error


def _shut_down(folder: str) -> None:
    with uninterrupted(), kill_leftover_processes(folder):
        ray.shutdown()


@contextmanager
def kill_leftover_processes(folder: str) -> Iterator[None]:
    """After the block, kill every process of the cluster in this folder, and wait for it to end.

    Ray loses track of the processes of a start that failed, and does not wait for the others.
    """
    import psutil

    own = set()
    for process in psutil.process_iter(["cmdline"]):
        if any(f"{folder}/" in word for word in process.info["cmdline"] or ()):
            with suppress(psutil.Error):
                own |= {process, *process.children(recursive=True)}
    try:
        yield
    finally:
        for process in own:
            with suppress(psutil.Error):
                process.kill()
        deadline = time.monotonic() + EXIT_WAIT_SECONDS
        for process in own:
            with suppress(psutil.Error):
                while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
                    time.sleep(0.01)


def _stop(folder: str, on_terminate: Any) -> None:
    _shut_down(folder)
    if threading.current_thread() is threading.main_thread() and on_terminate is not None:
        signal.signal(signal.SIGTERM, on_terminate)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Delay Ctrl-C until the block ends: a half-started or half-stopped Ray leaks processes."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    held: list[int] = []
    previous = signal.signal(signal.SIGINT, lambda number, _: held.append(number))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)
        if held:
            signal.raise_signal(signal.SIGINT)
