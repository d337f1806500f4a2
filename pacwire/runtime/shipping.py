"""Moves a trial's objects between processes, with the user's own code, which workers lack.

Nothing here is a message or a stored result. Pickling in one piece also copies arrays out of Ray's
shared memory, which goes away with the cluster.
"""

import copyreg
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from pacwire.errors import InputError
from pacwire.runtime.ray_patches import ray
from pacwire.runtime.sources import is_users

cloudpickle: Any = ray.cloudpickle


def _reduce_cache(cache: "cached_property[Any]") -> Any:
    """In Python 3.11 it holds a lock, which would stop a user's class from being shipped."""
    return cached_property, (cache.func,), {"attrname": cache.attrname}


copyreg.pickle(cached_property, _reduce_cache)


def pack(value: Any) -> bytes:
    try:
        packed: bytes = cloudpickle.dumps(value)
    except (TypeError, cloudpickle.pickle.PicklingError) as error:
        raise InputError(
            f"Your code refers to something that cannot be sent to Ray ({error}). "
            "Create it inside a function, or use the inprocess backend."
        ) from None
    return packed


def unpack(packed: bytes) -> Any:
    return cloudpickle.loads(packed)


@contextmanager
def by_value(code: Iterable[object]) -> Iterator[None]:
    """Ship the user's modules that define this code, and those beside them, and not their names."""
    files = {getattr(sys.modules.get(getattr(c, "__module__", "")), "__file__", None) for c in code}
    folders = {_import_root(Path(file)) for file in files if file and is_users(file)}
    modules = [
        module
        for name, module in list(sys.modules.items())
        if folders
        and (file := vars(module).get("__file__") if hasattr(module, "__dict__") else None)
        and file.endswith(".py")
        and name == module.__name__
        and is_users(file)
        and _import_root(Path(file)) in folders
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _import_root(file: Path) -> Path:
    return next(folder for folder in file.parents if not (folder / "__init__.py").exists())
