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
from pacwire.runtime.ray_patches import hushed, lean, loopback, ray

OBJECT_STORE_BYTES = 200 * 2**20
# Socket paths may have 107 bytes, and Ray adds nearly 70 to its folder's name.
LONGEST_TEMP_ROOT = 20
START_ATTEMPTS = 2  # on a busy machine, a node can give up waiting for its own agent
SECONDS_TO_DIE = 10


@contextmanager
def cluster() -> Iterator[None]:
    """Run a local cluster for the block. If the program has started Ray already, use that."""
    if ray.is_initialized():
        yield
        return
    with ExitStack() as stack:
        folder = stack.enter_context(short_folder())
        stack.enter_context(loopback())
        stack.enter_context(lean())
        stack.callback(_stop, folder, signal.getsignal(signal.SIGTERM))
        _start(folder)
        yield


def short_folder() -> "tempfile.TemporaryDirectory[str]":
    root = tempfile.gettempdir() if len(tempfile.gettempdir()) <= LONGEST_TEMP_ROOT else "/tmp"
    return tempfile.TemporaryDirectory(prefix="pw", dir=root, ignore_cleanup_errors=True)


def ensure_token() -> None:
    """Make the token that Ray would make on its first start, without its line on the terminal."""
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
        with uninterrupted(), hushed():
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
    with uninterrupted(), ending_processes_of(folder):
        ray.shutdown()


@contextmanager
def ending_processes_of(folder: str) -> Iterator[None]:
    """After the block, no process of the cluster in this folder is left.

    Ray forgets those of a start that failed, and does not wait for the others.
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
        deadline = time.monotonic() + SECONDS_TO_DIE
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
    """Hold Ctrl-C until the block ends: a half-started or half-stopped cluster leaks processes."""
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
