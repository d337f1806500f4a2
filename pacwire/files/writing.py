"""Writing files to disk atomically: a file appears complete or not at all."""

import errno
import os
import platform
import re
import tempfile
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pacwire.errors import InputError

Location = str | os.PathLike[str]
Content = bytes | Iterable[bytes]

_PARTIAL = re.compile(r"\.pacwire-(?P<machine>\w+)-(?P<pid>\d+)-[0-9a-f]{32}")
# Another machine's partial file counts as abandoned once it has been idle for this long.
ABANDONED_SECONDS = 60


def _machine() -> str:
    return f"{zlib.crc32(platform.node().encode()):x}"


def partial_name() -> str:
    """A name for a file that is still being written. It identifies the writing process."""
    return f".pacwire-{_machine()}-{os.getpid()}-{uuid.uuid4().hex}"


def write_whole(files: Mapping[Path, Content]) -> None:
    """Write all of the files under temporary names, and only then move them into place."""
    partials = {path: path.with_name(partial_name()) for path in files}
    try:
        for path, content in files.items():
            with partials[path].open("wb") as file:
                file.writelines([content] if isinstance(content, bytes) else content)
                file.flush()
                os.fsync(file.fileno())
        for path, written in partials.items():
            written.replace(path)
    finally:
        for written in partials.values():
            with suppress(OSError):
                written.unlink()


def write_new(files: Mapping[Any, Content], replaces: Callable[[Path], bool] | None = None) -> None:
    """Write files that a user named. One that exists is an error, unless `replaces` allows it."""
    paths = {Path(name): content for name, content in files.items()}
    for path in paths:
        with report_write_errors(path):
            if not (replaces and path.is_file() and replaces(path)):
                require_new(path)
    with report_write_errors(", ".join(map(str, paths))):
        for folder in {path.parent for path in paths}:
            remove_abandoned(folder)
        write_whole(paths)


def remove_abandoned(folder: Path) -> None:
    """Delete the partial files left by killed processes, but not those still being written."""
    import psutil

    for path in folder.glob(".*"):
        if named := _PARTIAL.fullmatch(path.name):
            with suppress(OSError):
                if named["machine"] == _machine():
                    abandoned = not psutil.pid_exists(int(named["pid"]))
                else:
                    abandoned = time.time() - path.stat().st_mtime > ABANDONED_SECONDS
                if abandoned:
                    path.unlink()


@contextmanager
def report_write_errors(place: Location) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {place}: {error.strerror or error}.") from None


def require_new_folder(folder: Location, names: Iterable[str]) -> None:
    """Create the folder, and check that each of the named files can be newly written in it."""
    with report_write_errors(folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        require_new(Path(folder) / name)


def require_new_csv(path: Location) -> None:
    if Path(path).suffix.lower() in (".gml", ".graphml", ".json", ".parquet", ".xls", ".xlsx"):
        raise InputError(f"{path} would be written as CSV, so name it .csv.")
    require_new(path)


def require_new(path: Location) -> None:
    """Check, before any work is done, that `path` can be written and would replace nothing."""
    try:
        if os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        tempfile.TemporaryFile(dir=Path(path).parent).close()
        with suppress(FileNotFoundError):
            Path(path).lstat()  # raises if the name is too long
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another name.") from None
