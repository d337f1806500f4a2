"""Files at URIs such as s3://bucket/path. A URI may hold keys, which must never be shown."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from pacwire.errors import InputError
from pacwire.files.size_limit import scaled
from pacwire.files.text import LARGEST_FILE

# An AWS secret may hold a slash, so the keys run to the @ and not to the first slash.
_KEYS = re.compile(r"(?<=://)[^\s/:@]*:\S*@")
_SECRET_PARAMETER = re.compile(
    r"(?<=[?&])([\w-]*(?:sig|secret|token|password|key|credential)[\w-]*)=[^&\s'\"]*", re.IGNORECASE
)


def is_uri(location: str | os.PathLike[str]) -> bool:
    return "://" in os.fspath(location)


def without_keys(text: str) -> str:
    """The text, with the keys taken out of any URI in it.

    >>> without_keys("Cannot open s3://AKIA123:se/cret@bucket/run?region=eu-west-1&token=abc")
    'Cannot open s3://bucket/run?region=eu-west-1&token=***'
    """
    return _SECRET_PARAMETER.sub(r"\1=***", _KEYS.sub("", text)) if is_uri(text) else text


def as_path(location: str | os.PathLike[str]) -> Path:
    """A path to take names and suffixes from. For a URI, it is the bucket and what follows.

    >>> as_path("s3://AKIA123:secret@bucket/north.csv?region=eu-west-1").as_posix()
    '/bucket/north.csv'
    """
    if not is_uri(location):
        return Path(location)
    return Path("/", without_keys(os.fspath(location)).partition("://")[2].partition("?")[0])


@contextmanager
def local_copy(location: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a path on this machine. A file or folder at a URI is downloaded for the block.

    An `InputError` raised in the block names the URI, and not the copy.
    """
    if not is_uri(location):
        yield Path(location)
        return
    uri = os.fspath(location)
    with tempfile.TemporaryDirectory() as folder:
        copy = _download(uri, Path(folder))
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), without_keys(uri))) from None


def _download(uri: str, folder: Path) -> Path:
    from pyarrow import fs

    name = without_keys(uri)
    try:
        system, path = fs.FileSystem.from_uri(uri)
        found = system.get_file_info(path)
        if found.type == fs.FileType.NotFound:
            raise InputError(f"{name}: No such file or directory.")
        inside = fs.FileSelector(path, recursive=True)
        files = [found] if found.is_file else system.get_file_info(inside)
        if sum(file.size or 0 for file in files) > (limit := scaled(LARGEST_FILE)):
            raise InputError(f"{name} is larger than the limit of {limit // 10**6} MB.")
        copy = folder / PurePosixPath(path).name
        if not found.is_file:
            copy.mkdir()
        fs.copy_files(
            path, str(copy), source_filesystem=system, destination_filesystem=fs.LocalFileSystem()
        )
    except (OSError, ValueError, NotImplementedError) as error:
        raise InputError(f"Cannot read {name}: {cause_of(error)}.") from None
    return copy


def cause_of(error: Exception) -> str:
    """What a file system's error says, fit to be put in a message."""
    return without_keys(str(getattr(error, "strerror", None) or error)).rstrip(".")
