"""Loads `FILE.py:FUNCTION` as Python would run the file, with its neighbours importable."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

from pacwire.errors import InputError, suggest
from pacwire.files.text import read_bytes
from pacwire.runtime.error_context import add_context


def load_object(reference: str, role: str) -> Any:
    """Run the user's file and return what it names: a protocol, a model or a compressor."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"Name your {role} as FILE.py:FUNCTION, not {reference!r}.")
    module = _run_file(Path(file))
    if (found := getattr(module, name, None)) is None:
        own = [
            n for n, f in vars(module).items() if getattr(f, "__module__", "") == module.__name__
        ]
        hint = suggest(name, own) if own else "It defines no functions."
        raise InputError(f"{file} has no function {name!r}. {hint}")
    return found


def load_function(reference: str) -> Callable[[Any], Any]:
    """The user's protocol, which must take one argument."""
    function = load_object(reference, "protocol")
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise InputError(f"{reference} must take one argument, the network.") from None
    found: Callable[[Any], Any] = function
    return found


def _run_file(path: Path) -> ModuleType:
    source = read_bytes(path)
    path = path.resolve()
    # Named by its contents, so that it shadows nothing, and an edit is seen by a running program.
    name = "pacwire_user_" + hashlib.sha256(bytes(path) + source).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            with mock.patch.object(sys, "path", [str(path.parent), *sys.path]):
                exec(compile(source, path, "exec", dont_inherit=True), vars(module))
        except Exception as error:
            del sys.modules[name]
            if isinstance(error, ModuleNotFoundError) and error.name == "torch":
                raise InputError(
                    f"{path.name} needs PyTorch: pip install 'pacwire[torch]'."
                ) from None
            raise InputError(str(add_context(error, f"Cannot load {path.name}"))) from None
    return sys.modules[name]
