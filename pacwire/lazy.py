"""Exports that are imported on first use, so that commands and Ray workers start quickly."""

from collections.abc import Callable, Collection, Mapping
from importlib import import_module


def exports(
    package: str, homes: Mapping[str, str], subpackages: Collection[str] = ()
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `homes` gives each module's names, spaced apart."""
    home = {name: module for module, names in homes.items() for name in names.split()}

    def find(name: str) -> object:
        if name in home:
            return getattr(import_module(f"pacwire.{home[name]}"), name)
        if name in subpackages:
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted([*home, *subpackages, *vars(import_module(package))])
