"""A folder of results, on disk or at a URI such as s3://bucket/path."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pacwire.errors import InputError, PacwireError
from pacwire.files.writing import Location, partial_name, remove_abandoned, write_whole

PERMISSIONS = "pacwire must be allowed to list, read, write and delete there."


class Unreadable(InputError):
    """A file exists but cannot be read. It may be intact, so it must not be overwritten."""


class Folder:
    """Reads and writes files by their relative names. A file appears complete or not at all."""

    def __init__(self, location: Location) -> None:
        from pyarrow import fs

        self.name = os.fspath(location)
        with self._report_errors(InputError, "open"):
            if "://" in self.name:
                self._system, self._root = fs.FileSystem.from_uri(self.name)
            else:
                self._system = fs.LocalFileSystem()
                self._root = str(Path(location).absolute())

    def place(self, name: str) -> str:
        """A file's full path or URI, for use in messages."""
        base, mark, query = self.name.partition("?") if "://" in self.name else (self.name, "", "")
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
            with self._system.open_input_stream(f"{self._root}/{name}") as stream:
                return bytes(stream.read())
        except FileNotFoundError:
            return None
        except OSError as error:
            cause = str(error.strerror or error).rstrip(".")
            raise Unreadable(f"Cannot read {self.place(name)}: {cause}. {PERMISSIONS}") from None

    def write(self, name: str, data: bytes) -> None:
        with self._report_errors(PacwireError, f"write {name} in"):
            self._write(name, data)

    def _write(self, name: str, data: bytes) -> None:
        path = f"{self._root}/{name}"
        if self._is_local:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            write_whole({Path(path): data})
            return
        # An object store shows a file only once its upload is complete.
        with self._system.open_output_stream(path) as stream:
            stream.write(data)

    @property
    def _is_local(self) -> bool:
        return bool(self._system.type_name == "local")

    @contextmanager
    def _report_errors(self, kind: type[PacwireError], action: str) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError, NotImplementedError) as error:
            cause = getattr(error, "strerror", None) or error
            raise kind(f"Cannot {action} {self.name}: {cause}.") from None
