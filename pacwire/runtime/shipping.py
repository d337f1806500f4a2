"""Sending a trial's objects to Ray's processes, together with the user's code, which they lack.

These pickles are neither protocol messages nor stored results. Pickling an object in one piece
also copies its arrays out of Ray's shared memory, which disappears with the cluster.
"""

import copyreg
import hashlib
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from pickle import PickleBuffer
from typing import Any, NamedTuple

from pacwire.errors import InputError
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.sources import is_users

cloudpickle: Any = ray.cloudpickle
SMALLEST_SHARED_ARRAY = 2**14  # bytes


def _reduce_cache(cache: "cached_property[Any]") -> Any:
    """Pickle a `cached_property` without the lock that it holds in Python 3.11."""
    return cached_property, (cache.func,), {"attrname": cache.attrname}


copyreg.pickle(cached_property, _reduce_cache)


def pack(value: Any, is_kept_inside: Callable[[PickleBuffer], bool] | None = None) -> bytes:
    try:
        packed: bytes = cloudpickle.dumps(value, protocol=5, buffer_callback=is_kept_inside)
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise InputError(
            f"Your code refers to something that cannot be sent to Ray ({error}). "
            "Create it inside a function, or use the inprocess backend."
        ) from None
    return packed


def unpack(packed: bytes) -> Any:
    return cloudpickle.loads(packed)


class Parcel(NamedTuple):
    """A pickle, and references to the large arrays that were left out of it."""

    pickled: bytes
    arrays: list[Any]

    def open(self) -> Any:
        copies = [bytearray(each) for each in ray.get(self.arrays)] if self.arrays else []
        return cloudpickle.loads(self.pickled, buffers=copies)


class Shipper:
    """Packs values so that an array which several of them hold reaches each node only once.

    Each distinct array is one object in Ray's store, and a node keeps the objects it has fetched.
    """

    def __init__(self) -> None:
        self._stored: dict[bytes, Any] = {}

    def parcels(self, values: Iterable[Any]) -> list[Parcel]:
        """A parcel for each value. Arrays that only the previous call needed are released."""
        earlier, self._stored = self._stored, {}
        return [self._parcel(value, earlier) for value in values]

    def _parcel(self, value: Any, earlier: Mapping[bytes, Any]) -> Parcel:
        arrays = []

        def is_kept_inside(buffer: PickleBuffer) -> bool:
            if (content := buffer.raw()).nbytes < SMALLEST_SHARED_ARRAY:
                return True
            digest = hashlib.sha256(content).digest()
            if digest not in self._stored:
                self._stored[digest] = earlier.get(digest) or ray.put(content.tobytes())
            arrays.append(self._stored[digest])
            return False

        return Parcel(pack(value, is_kept_inside), arrays)


@contextmanager
def by_value(code: Iterable[object]) -> Iterator[None]:
    """Inside the block, pickle the user's modules by their contents, not by their names.

    This covers the modules that define `code`, and the user's other modules in the same folders.
    """
    files = {getattr(sys.modules.get(getattr(c, "__module__", "")), "__file__", None) for c in code}
    folders = {_import_root(Path(file)) for file in files if file and is_users(file)}
    modules = list(_users_modules_in(folders)) if folders else []
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _users_modules_in(folders: set[Path]) -> Iterator[Any]:
    for name, module in list(sys.modules.items()):
        # Not getattr(module, "__file__"), which would make a lazy module import itself.
        file = getattr(module, "__dict__", {}).get("__file__") or ""
        is_users_source = file.endswith(".py") and name == module.__name__ and is_users(file)
        if is_users_source and _import_root(Path(file)) in folders:
            yield module


def _import_root(file: Path) -> Path:
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())
