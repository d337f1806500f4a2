"""How a protocol declares itself, and how the bundled ones are found."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from typing import Any, Literal, TypeVar, get_args

from pacwire import center
from pacwire.center.assumptions import Assumption
from pacwire.center.forecast import Forecast
from pacwire.protocol import ProtocolOptions

Aim = Literal["worst", "mixture", "minimax", "workers", "labels", "excess"]
Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass(frozen=True)
class ProtocolSpec:
    """A protocol and what it declared. With no `options`, it declared none and may read any."""

    function: Callable[[Any], Any]
    name: str | None = None
    options: type[ProtocolOptions] | None = None
    forecast: Callable[[Any], Forecast] | None = None
    assumes: Sequence[Assumption] = ()
    aim: Aim = "worst"
    baseline: bool = False
    private: bool = False

    @property
    def summary(self) -> str:
        line = (inspect.getdoc(self.function) or "").partition("\n")[0]
        return line[:1].lower() + line[1:].removesuffix(".")

    @property
    def networks(self) -> tuple[Any, ...]:
        """The kinds of network that the function's annotation accepts."""
        annotation = inspect.get_annotations(self.function).get("net")
        return get_args(annotation) or (annotation,)

    @property
    def is_bundled(self) -> bool:
        return getattr(self.function, "__module__", "").startswith(f"{center.__name__}.")


def register(
    name: str,
    *,
    options: type[ProtocolOptions] = ProtocolOptions,
    forecast: Callable[[Any], Forecast] | None = None,
    assumes: Sequence[Assumption] = (),
    aim: Aim = "worst",
    baseline: bool = False,
    private: bool = False,
) -> Callable[[Function], Function]:
    """Declare a protocol's name, options and assumptions.

    The first line of the function's docstring describes the protocol in `pacwire show`.

    Args:
        name: The protocol's name in results.
        options: A subclass of `ProtocolOptions`, with a typed field for each option.
        forecast: A function from the setting to the expected cost. It is checked against the
            limits before a run, and shown beside the measured cost.
        assumes: What the protocol takes for granted. A broken assumption earns a note.
        aim: What it is judged by: the `worst` player's error, or the `mixture`'s.
        baseline: Whether other protocols are compared with it.
        private: Whether it is written for a privacy budget. It then cannot run without one.

    Returns:
        A decorator, which returns the function itself.

    Example:
        >>> from pacwire.protocol import ProtocolOptions
        >>> class Asking(ProtocolOptions):
        ...     count: int = 100
        >>> @pacwire.register("ask-one", options=Asking)
        ... def ask_one(net):
        ...     net.label(0, net.draw(Asking.of(net.setting).count))
        >>> settings = {"options.count": 7}
        >>> run = pacwire.run("experts", protocols=ask_one, settings=settings, backend="inprocess")
        >>> run.of("ask-one")[0].cost.labels
        7
    """

    def declare(function: Function) -> Function:
        vars(function)["declared"] = name, options, forecast, tuple(assumes), aim, baseline, private
        return function

    return declare


def spec_of(function: Callable[[Any], Any]) -> ProtocolSpec:
    declaring = function.func if isinstance(function, partial) else function
    return ProtocolSpec(function, *getattr(declaring, "declared", ()))


@cache
def bundled(folder: str) -> dict[str, ProtocolSpec]:
    """The protocols that the files of one folder register, with the baselines first."""
    package = import_module(f"{center.__name__}.{folder}")
    files = [each.name for each in pkgutil.iter_modules(package.__path__) if not each.ispkg]
    modules = [import_module(f"{package.__name__}.{file}") for file in files]
    specs = [
        spec_of(function)
        for module in modules
        for _, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and hasattr(function, "declared")
    ]
    return {str(spec.name): spec for spec in sorted(specs, key=lambda e: not e.baseline)}


def every_bundled() -> Iterator[ProtocolSpec]:
    for folder in pkgutil.iter_modules(center.__path__):
        if folder.ispkg:
            yield from bundled(folder.name).values()
