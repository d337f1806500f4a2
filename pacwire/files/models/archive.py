"""A model file as a ZIP archive of one JSON document and NumPy arrays. No code is read from it."""

import hashlib
import io
import json
import os
import zipfile
import zlib
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import IO

import numpy as np
from pydantic import TypeAdapter, ValidationError

from pacwire.errors import InputError
from pacwire.files.models.document import ModelDocument
from pacwire.kernels import Array

FORMAT = 1
FORMAT_KEY = "pacwire_model_format"
DOCUMENT = "model.json"
LARGEST_MODEL = 500 * 10**6  # bytes, packed or unpacked
LARGEST_DOCUMENT = 50 * 10**6
_ZIP_SIGNATURE = b"PK\x03\x04"
_ARCHIVE_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError)
_CONTENT_FAULTS = (ValueError, LookupError, TypeError, ArithmeticError, MemoryError, TokenError)
_ADAPTER = TypeAdapter(ModelDocument)


def pack_model(document: ModelDocument) -> bytes:
    """The file's bytes. The same model always gives the same bytes."""
    arrays: dict[str, bytes] = {}

    def store(array: Array) -> str:
        np.save(buffer := io.BytesIO(), np.ascontiguousarray(array), allow_pickle=False)
        name = f"{hashlib.sha256(buffer.getvalue()).hexdigest()[:16]}.npy"
        arrays[name] = buffer.getvalue()
        return name

    members = {DOCUMENT: _ADAPTER.dump_json(document, context=store)} | arrays
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()


def read_model(path: str | os.PathLike[str]) -> ModelDocument:
    """Read and check a model file. Any fault is an `InputError`."""
    name = os.fspath(path)
    try:
        _require_size(name, Path(path).stat().st_size, LARGEST_MODEL)
        with Path(path).open("rb") as file:
            return unpack_model(file, name)
    except OSError as error:
        raise InputError(f"{name}: {error.strerror}.") from None


def unpack_model(file: IO[bytes], name: str) -> ModelDocument:
    if file.read(len(_ZIP_SIGNATURE)) != _ZIP_SIGNATURE:
        raise _foreign(name)
    try:
        with zipfile.ZipFile(file) as archive:
            return _read_document(archive, name)
    except _ARCHIVE_FAULTS:
        raise InputError(f"{name} is cut off or damaged. Copy it, or save it, again.") from None
    except ValidationError as error:
        first = error.errors()[0]
        fault = f"{'.'.join(map(str, first['loc'][-3:]))}: {first['msg']}"
    except _CONTENT_FAULTS as error:
        fault = str(error)
    raise InputError(f"{name} is not a valid pacwire model ({fault[:200]}).")


def _read_document(archive: zipfile.ZipFile, name: str) -> ModelDocument:
    if DOCUMENT not in archive.namelist():
        raise _foreign(name)
    _require_size(name, sum(member.file_size for member in archive.infolist()), LARGEST_MODEL)
    _require_size(f"{DOCUMENT} in {name}", archive.getinfo(DOCUMENT).file_size, LARGEST_DOCUMENT)

    def read(member: str) -> bytes:
        info = archive.getinfo(member)
        # Only these methods can be unpacked a bounded amount at a time.
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError("it is compressed by an unknown method")
        with archive.open(info) as stream:
            return stream.read(info.file_size + 1)

    @cache
    def fetch(member: str) -> Array:
        array: Array = np.lib.format.read_array(io.BytesIO(read(member)), allow_pickle=False)
        return array

    plain = json.loads(read(DOCUMENT))
    if not isinstance(plain, dict) or type(version := plain.get(FORMAT_KEY)) is not int:
        raise _foreign(name)
    if version != FORMAT:
        raise InputError(
            f"{name} is a model of format {version}, and this version of pacwire reads format "
            f"{FORMAT}. Upgrade pacwire."
        )
    document = _ADAPTER.validate_python(plain, context=fetch)
    document.require_consistent()
    return document


def _require_size(name: str, size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"{name} takes over {limit // 10**6} MB, which is the limit for a model.")


def _foreign(name: str) -> InputError:
    return InputError(f"{name} is not a pacwire model. Make one with tradeoff --save-model.")
