"""Digests of code, so that a stored trial is reused only if the same code would run again."""

import ast
import hashlib
import inspect
import sys
import uuid
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

from pacwire.errors import InputError
from pacwire.runtime.sources import is_users, own_files
from pacwire.runtime.versions import library_versions

_first_seen: dict[Path, tuple[Any, bytes]] = {}


def fingerprint(code: Iterable[Any]) -> str:
    """A digest of pacwire, its libraries' releases, and the user's files behind these objects."""
    digest = hashlib.sha256(_pacwire_digest() + str(library_versions()).encode())
    seen = set[Path]()
    for each in code:
        if bound := _bound_values(each):
            digest.update(state_of(bound).encode())
        module = _module_of(each)
        if file := _file_of(module):
            digest.update(b"".join(_read_with_imports(file, seen)))
        elif getattr(module, "__name__", "") == "__main__":
            digest.update(_pickled(each))  # typed into a notebook, so there is no file to read
    _require_unchanged(seen)
    return digest.hexdigest()[:16]


def users_text(code: Any) -> bytes:
    """The source of the user's files behind this object, or nothing if it has no file."""
    file = _file_of(_module_of(code))
    return b"".join(_read_with_imports(file, set())) if file else b""


def _module_of(code: Any) -> Any:
    defined = code.func if isinstance(code, partial) else code
    return sys.modules.get(getattr(defined, "__module__", ""))


def _file_of(module: Any) -> Path | None:
    file = getattr(module, "__file__", None)
    return Path(file) if file and Path(file).is_file() else None


def _bound_values(code: Any) -> list[Any]:
    """The values that distinguish two callables defined in the same file."""
    if isinstance(code, partial):
        return [code.args, code.keywords, _bound_values(code.func)]
    if inspect.ismethod(code):
        return [code.__self__]
    if inspect.isfunction(code):
        cells = [cell.cell_contents for cell in code.__closure__ or ()]
        return [code.__code__.co_firstlineno, code.__defaults__, code.__kwdefaults__, cells]
    return [code] if callable(code) else []


def _require_unchanged(paths: set[Path]) -> None:
    """Refuse a file that was edited after it was imported, and has not been reloaded.

    Otherwise the old code's results would be stored under the digest of the new code. A reload
    is recognised by the module's new `__spec__`.
    """
    for module in list(sys.modules.values()) if paths else ():
        own = getattr(module, "__dict__", {})
        if (spec := own.get("__spec__")) and (path := Path(own.get("__file__") or "")) in paths:
            old_spec, old_source = _first_seen.get(path, (None, b""))
            source = path.read_bytes()
            if old_spec is spec and old_source != source:
                raise InputError(f"{path} changed after it was imported. Reload it, or restart.")
            _first_seen[path] = spec, source


def state_of(objects: Iterable[Any]) -> str:
    """A digest of the values that a user's objects hold."""
    from pickle import PicklingError

    import joblib

    try:
        return str(joblib.hash(list(objects)))
    except (PicklingError, AttributeError, TypeError):  # a lambda, or a class inside a function
        return hashlib.sha256(_pickled(list(objects))).hexdigest()


def _pickled(value: Any) -> bytes:
    """Code that cannot be pickled gets a fresh digest each time, and so is never reused."""
    from pacwire.runtime.shipping import pack

    try:
        return pack(value)
    except InputError:
        return uuid.uuid4().bytes


@cache
def _pacwire_digest() -> bytes:
    code = (path for _, path in sorted(own_files().items()) if path.suffix == ".py")
    return hashlib.sha256(b"".join(path.read_bytes() for path in code)).digest()


def _read_with_imports(path: Path, seen: set[Path]) -> Iterator[bytes]:
    """Yield the source of a user's file, and of the user's files that it imports, once each."""
    if path in seen or path.suffix != ".py" or not is_users(str(path)):
        return
    seen.add(path)
    yield (source := path.read_bytes())
    for node in ast.walk(ast.parse(source)):
        for name in _imported_names(node):
            stem = path.parent.joinpath(*name.split("."))
            loaded = getattr(sys.modules.get(name), "__file__", None)
            for file in filter(None, [f"{stem}.py", stem / "__init__.py", loaded]):
                yield from _read_with_imports(Path(file), seen) if Path(file).is_file() else ()


def _imported_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [node.module or "", *(f"{node.module or ''}.{alias.name}" for alias in node.names)]
    return []
