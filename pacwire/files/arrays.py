"""Reads NumPy arrays, from a `.npz` file or from Python. Nothing in a file is ever unpickled."""

import math
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from pacwire.errors import InputError, suggest
from pacwire.files.size_limit import check_numbers
from pacwire.files.uris import as_path

X = "x"
_DAMAGED = (EOFError, ValueError, RuntimeError, NotImplementedError, zlib.error, zipfile.BadZipFile)


@dataclass(frozen=True, eq=False, repr=False)
class Pair:
    """The `(x, y)` that a user gave. Without it, a pair would pass for two sites' tables."""

    x: Any
    y: Any


def as_pair(given: Any) -> Any:
    """A `Pair` if `given` is some examples and their labels, and otherwise `given` itself."""
    if not isinstance(given, list | tuple) or len(given) != 2:
        return given
    x, y = given
    are_labels = not (hasattr(y, "columns") or isinstance(y, str | os.PathLike))
    return Pair(x, y) if hasattr(x, "shape") and are_labels else given


def is_npz(source: Any) -> bool:
    return isinstance(source, str | os.PathLike) and as_path(source).suffix.lower() == ".npz"


def as_array(given: Any, what: str) -> NDArray[Any]:
    """An array, a tensor or a sparse matrix, as a NumPy array. Its size is checked first."""
    check_numbers(what, math.prod(getattr(given, "shape", ())))
    if np.ma.is_masked(given):
        raise InputError(f"{what} has masked entries. Fill them in first, with .filled(np.nan).")
    try:
        return np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{what} cannot be made a NumPy array: {error}") from None


def read_npz(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, NDArray[Any]]:
    """The arrays of these names, in any letter case. The file's other arrays are not opened."""
    try:
        with zipfile.ZipFile(path) as archive:
            stored = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
            arrays = {}
            for name in [*required, *optional]:
                matches = [each for each in [name, *stored] if each in stored]
                if found := next((m for m in matches if m.casefold() == name.casefold()), None):
                    arrays[name] = _read_member(archive, found, f"{path}, array {found!r}")
                elif name in required:
                    raise InputError(f"{path} has no array {name!r}. {_advice(name, stored)}")
            return arrays
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}.") from None
    except _DAMAGED:
        raise InputError(
            f"{path} is not a whole .npz file. Save it with np.savez(file, x=x, y=y)."
        ) from None


def _advice(name: str, stored: Sequence[str]) -> str:
    if name != X and stored:
        return suggest(name, stored)
    has = ", ".join(map(repr, stored[:10])) or "none"
    return f"It has {has}. Save the examples as x, with np.savez(file, x=x, y=y)."


def _read_member(archive: zipfile.ZipFile, name: str, what: str) -> NDArray[Any]:
    """The header is checked first, so that a small file cannot fill the memory."""
    with archive.open(f"{name}.npy") as file:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            raise InputError(
                f"{what} holds Python objects, which could only be read by running a pickle. "
                "Convert it with .astype(float) or .astype(str), and save it again."
            )
        check_numbers(what, math.prod(shape), dtype.itemsize)
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)
