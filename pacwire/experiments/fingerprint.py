"""Digests of code, so that a stored trial is reused only if the same code would run again."""

import ast
import hashlib
import sys
import uuid
from collections.abc import Iterable, Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from pacwire.errors import InputError
from pacwire.runtime.blame import is_users

_SHAPE_A_RESULT = ("center", "players", "protocol", "learning", "experiments.worlds")


def fingerprint(code: Iterable[Any]) -> str:
    """Covers the simulator, the user's files that define these objects, and what those import."""
    digest, seen = hashlib.sha256(_simulator()), set[Path]()
    for each in code:
        module = sys.modules.get(getattr(each, "__module__", ""))
        file = getattr(module, "__file__", None)
        if file and Path(file).is_file():
            digest.update(b"".join(_sources(Path(file), seen)))
        elif getattr(module, "__name__", "") == "__main__":
            digest.update(_pickled(each))  # typed into a notebook, so there is no file to read
    return digest.hexdigest()[:16]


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
def _simulator() -> bytes:
    folders = [Path(str(files(f"pacwire.{package}"))) for package in _SHAPE_A_RESULT]
    paths = [path for folder in folders for path in sorted(folder.rglob("*.py"))]
    paths.append(Path(__file__).with_name("referee.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def _sources(path: Path, seen: set[Path]) -> Iterator[bytes]:
    if path in seen or path.suffix != ".py" or not is_users(str(path)):
        return
    seen.add(path)
    yield (source := path.read_bytes())
    for node in ast.walk(ast.parse(source)):
        for name in _imported(node):
            stem = path.parent.joinpath(*name.split("."))
            loaded = getattr(sys.modules.get(name), "__file__", None)
            for file in filter(None, [f"{stem}.py", stem / "__init__.py", loaded]):
                yield from _sources(Path(file), seen) if Path(file).is_file() else ()


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        return [node.module or "", *(f"{node.module or ''}.{alias.name}" for alias in node.names)]
    return []
