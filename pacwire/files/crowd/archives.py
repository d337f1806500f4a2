"""Unpacks doccano's export, which is a zip archive with a file for each worker."""

import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.size_limit import scaled
from pacwire.files.table import TableSource
from pacwire.files.text import ARCHIVE_ERRORS, LARGEST_FILE

DOCCANO_COLUMN = b"Comments"


@contextmanager
def with_workers_files(sources: Sequence[TableSource]) -> Iterator[Sequence[TableSource]]:
    """The sources or, if they are one such archive, its files. Errors name the archive."""
    if len(sources) != 1 or not (files := _workers_files(sources[0])):
        yield sources
        return
    with tempfile.TemporaryDirectory() as folder:
        for name, content in files.items():
            Path(folder, name).write_bytes(content)
        try:
            yield [Path(folder, name) for name in files]
        except InputError as error:
            raise InputError(str(error).replace(folder, str(sources[0]))) from None


def _workers_files(source: TableSource) -> dict[str, bytes]:
    """Empty for any other source. An archive's files need not be workers: one may be the truth."""
    if isinstance(source, pd.DataFrame) or Path(source).suffix.lower() != ".zip":
        return {}
    with suppress(OSError, *ARCHIVE_ERRORS), zipfile.ZipFile(source) as archive:
        members = [
            each
            for each in archive.infolist()
            if each.file_size and not Path(each.filename).name.startswith(".")
        ]
        if len(members) > 1 and sum(each.file_size for each in members) <= scaled(LARGEST_FILE):
            files = {Path(each.filename).name: archive.read(each) for each in members}
            are_doccanos = all(DOCCANO_COLUMN in content for content in files.values())
            if are_doccanos and len(files) == len(members):
                return files
    return {}
