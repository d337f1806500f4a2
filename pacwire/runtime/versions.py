"""The releases of the libraries on which a trial's result depends."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from socket import gethostname
from typing import Any, TypeVar

from pacwire.errors import InputError

LIBRARIES = ("constriction", "numba", "numpy", "opendp", "pandas", "scikit-learn", "scipy", "torch")

Output = TypeVar("Output")


@cache
def library_versions() -> dict[str, str]:
    """The release of each that is installed, without a build's label such as "+cpu"."""
    found = {}
    for name in LIBRARIES:
        with suppress(PackageNotFoundError):
            found[name] = version(name).partition("+")[0]
    return found


def require_same_versions(theirs: Mapping[str, str], ours: Mapping[str, str], node: str) -> None:
    """Raise if a node has another release than ours. One that it lacks may never be needed."""
    if different := [name for name in ours if theirs.get(name, ours[name]) != ours[name]]:
        found = " and ".join(f"{name} {theirs[name]}" for name in different)
        wanted = " ".join(f"{name}=={ours[name]}" for name in different)
        raise InputError(
            f"The node {node} has {found}, unlike this machine, so its results could differ. "
            f"Run this there: pip install {wanted}"
        )


def on_same_versions(function: Callable[..., Output]) -> Callable[..., Output]:
    """The function, made to refuse a node whose releases differ from this machine's."""
    return partial(_check_and_call, library_versions(), function)


def _check_and_call(ours: dict[str, str], function: Callable[..., Output], *args: Any) -> Output:
    require_same_versions(library_versions(), ours, gethostname())
    return function(*args)
