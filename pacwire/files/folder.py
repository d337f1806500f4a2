"""A folder of results, on disk or at a URI such as s3://bucket/path."""

import logging
import mimetypes
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from pacwire.errors import InputError, PacwireError
from pacwire.files.uris import cause_of, is_uri, without_keys
from pacwire.files.writing import Location, partial_name, remove_abandoned, write_whole

PERMISSIONS = "pacwire must be allowed to list, read, write and delete there."
OUTAGE_MINUTES = 10
RETRY_SECONDS = 5
# Arrow's names for the errors of S3 that pass by themselves.
_OUTAGE = re.compile(
    "NETWORK_CONNECTION|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|REQUEST_TIMEOUT|SLOW_DOWN|THROTTLING"
    r"|HTTP status 5\d\d"
)

Outcome = TypeVar("Outcome")


class Unreadable(InputError):
    """A file exists but cannot be read. It may be intact, so it must not be overwritten."""


class Folder:
    """Reads and writes files by their relative names. A file appears complete or not at all.

    `name` is the location without any keys, for messages. Reading and writing wait out an outage
    of S3. Listing does not: it comes first, and a wrong address should be reported at once.
    """

    def __init__(self, location: Location) -> None:
        self._location = os.fspath(location)
        self.name = without_keys(self._location)
        with self._report_errors(InputError, "open"):
            self._system, self._root = _open_file_system(self._location)

    def place(self, name: str) -> str:
        """A file's full path or URI, for use in messages."""
        return without_keys(self.location_of(name))

    def location_of(self, name: str) -> str:
        """A full path or URI that can be opened. It may hold keys, so do not show it."""
        whole = self._location
        base, mark, query = whole.partition("?") if is_uri(whole) else (whole, "", "")
        return f"{base.rstrip('/')}/{name}{mark}{query}"

    def require_writable(self, subfolder: str) -> None:
        """Check that files can be written and deleted, and clear away abandoned partial files."""
        with self._report_errors(InputError, "keep results in"):
            self._write(probe := f"{subfolder}/{partial_name()}", b"")
            self._system.delete_file(f"{self._root}/{probe}")
            if self._is_local:
                remove_abandoned(Path(self._root))
                remove_abandoned(Path(self._root, subfolder))

    def names(self, subfolder: str, suffix: str) -> list[str]:
        """The sorted names of the files in a subfolder that have this suffix and are not hidden."""
        from pyarrow.fs import FileSelector

        with self._report_errors(InputError, "read"):
            selector = FileSelector(f"{self._root}/{subfolder}", allow_not_found=True)
            found = [info.base_name for info in self._system.get_file_info(selector)]
        own = (name for name in found if name.endswith(suffix) and not name.startswith("."))
        return sorted(f"{subfolder}/{name}" for name in own)

    def read(self, name: str) -> bytes | None:
        """Return a file's contents, or None if there is no such file."""
        try:
            return self._outlast_outage(lambda: self._read(name))
        except FileNotFoundError:
            return None
        except OSError as error:
            raise Unreadable(
                f"Cannot read {self.place(name)}: {cause_of(error)}. {PERMISSIONS}"
            ) from None

    def write(self, name: str, data: bytes) -> None:
        with self._report_errors(PacwireError, f"write {name} in"):
            self._outlast_outage(lambda: self._write(name, data))

    def _read(self, name: str) -> bytes:
        with self._system.open_input_stream(f"{self._root}/{name}", compression=None) as stream:
            return bytes(stream.read())

    def _write(self, name: str, data: bytes) -> None:
        path = f"{self._root}/{name}"
        if self._is_local:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_whole({Path(path): data})
            return
        # With its type, a browser shows report.html instead of downloading it.
        metadata = {"Content-Type": mimetypes.guess_type(name)[0] or "application/octet-stream"}
        # An object store shows a file only once its upload is complete.
        with self._system.open_output_stream(path, compression=None, metadata=metadata) as stream:
            stream.write(data)

    def _outlast_outage(self, action: Callable[[], Outcome]) -> Outcome:
        deadline = time.monotonic() + 60 * OUTAGE_MINUTES
        has_warned = False
        while True:
            try:
                return action()
            except OSError as error:
                if not _OUTAGE.search(str(error)) or time.monotonic() > deadline:
                    raise
            if not has_warned:
                logging.getLogger("pacwire").warning(
                    "%s does not answer. Trying again for %d minutes.", self.name, OUTAGE_MINUTES
                )
                has_warned = True
            time.sleep(RETRY_SECONDS)

    @property
    def _is_local(self) -> bool:
        return bool(self._system.type_name == "local")

    @contextmanager
    def _report_errors(self, kind: type[PacwireError], action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, NotImplementedError) as error:
            raise kind(f"Cannot {action} {self.name}: {cause_of(error)}.") from None


def _open_file_system(location: str) -> tuple[Any, str]:
    """Arrow's file system for this location, and the location's path in it."""
    from pyarrow import fs

    if not is_uri(location):
        return fs.LocalFileSystem(), str(Path(location).absolute())
    if location.startswith("s3://"):
        # Send a small file in one request. By default it takes three, and a kill between them
        # leaves an unfinished upload, which is hidden and billed.
        location += f"{'&' if '?' in location else '?'}allow_delayed_open=true"
    system, root = fs.FileSystem.from_uri(location)
    return system, root
