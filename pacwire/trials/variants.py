"""A protocol with a name and options of its own, however the user wrote it."""

import itertools
import os
import re
import reprlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from pacwire.errors import InputError
from pacwire.files.toml_values import parse_value, parse_values

_CALL = re.compile(r"(?P<protocol>[^=]+?\.py:\w+|[\w-]+)\s*\((?P<arguments>.*)\)\s*", re.DOTALL)
# KEY=VALUE up to the next comma, unless that is inside quotes or brackets.
_ARGUMENT = re.compile(
    r"""\s*(?P<key>[\w.-]+)\s*=\s*(?P<value>"(?:\\.|[^"\\])*"|'[^']*'|\[[^\]]*\]|[^,="'\[]+?)"""
    r"\s*(?:,\s*|$)"
)
EXAMPLE = 'fedavg(name="Top 1%", update=top-k, kept=0.01)'
MOST_COMBINATIONS = 1000


class Variant:
    """A protocol with its own name and options, for the `protocols` of a run.

    Args:
        protocol: A bundled protocol's name, `FILE.py:FUNCTION`, or a function.
        name: Its name in results, tables and figures. The default shows its options.
        vary: Values to try for some options. It then runs with every combination of them, and
            those runs make one line of the frontier.
        **options: Values that replace the run's `options`, for this protocol only.

    Example:
        >>> protocols = [pacwire.Variant("fedavg", name="Short", rounds=2), "fedavg(rounds=3)"]
        >>> run = pacwire.run("digit-sites", protocols=protocols, backend="inprocess", rivals=False)
        >>> [result.protocol for result in run.results]
        ['Short', 'fedavg(rounds=3)']
    """

    def __init__(
        self,
        protocol: str | Callable[[Any], Any],
        name: str | None = None,
        *,
        vary: Mapping[str, Iterable[Any]] | None = None,
        **options: Any,
    ) -> None:
        if not (isinstance(protocol, str) or callable(protocol)):
            raise InputError(f"A protocol is a name or a function, not {protocol!r}.")
        if name is not None and not (isinstance(name, str) and name.strip()):
            raise InputError(f"A protocol's name must be some text, in quotes, not {name!r}.")
        if not isinstance(vary, Mapping | None):
            raise InputError(f"vary needs a list of values for each option, not {vary!r}.")
        self.protocol = protocol
        self.name = name
        self.options = {key: _plain(value) for key, value in options.items()}
        self.vary = {key: values_to_sweep(key, values) for key, values in (vary or {}).items()}
        for key in self.vary.keys() & self.options.keys():
            raise InputError(f"The option {key} is both set and varied. Choose one.")

    def __repr__(self) -> str:
        given = {"name": self.name, "vary": self.vary}
        arguments = {key: value for key, value in given.items() if value} | self.options
        pairs = (f"{key}={value!r}" for key, value in arguments.items())
        return f"Variant({', '.join([repr(self.protocol), *pairs])})"


def values_to_sweep(key: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise InputError(f"{key} needs a list of values to sweep, not {values!r}.")
    return list(map(_plain, listed))


def combinations_of(variant: Variant) -> Iterator[dict[str, Any]]:
    """Each combination of the varied options. With none varied there is one, which is empty."""
    for count, values in enumerate(itertools.product(*variant.vary.values())):
        if count == MOST_COMBINATIONS:
            raise InputError(f"vary has more than the limit of {count:,} combinations.")
        yield dict(zip(variant.vary, values, strict=True))


def as_variant(given: Any) -> Variant:
    """From a name, a function, a scenario's table, or text such as `fedavg(rounds=3)`."""
    if isinstance(given, Variant):
        return given
    if isinstance(given, str) and (call := _CALL.fullmatch(given)):
        return _from_table(_parse_arguments(call["arguments"]) | {"protocol": call["protocol"]})
    if isinstance(given, str) and re.match(r"[\w-]+\s*\(", given) and ".py:" not in given:
        raise InputError(f"{given!r} has no closing bracket. Write it like {EXAMPLE}.")
    return _from_table(given) if isinstance(given, Mapping) else Variant(given)


def relative_to(folder: Path, given: Any) -> Variant:
    """A scenario file's protocol. The files that it names are beside that scenario."""

    def resolve(value: Any) -> Any:
        return str(folder / value) if isinstance(value, str) and ".py:" in value else value

    variant = as_variant(given)
    vary = {key: list(map(resolve, values)) for key, values in variant.vary.items()}
    options = {key: resolve(value) for key, value in variant.options.items()}
    return Variant(resolve(variant.protocol), variant.name, vary=vary, **options)


def describe_options(options: Mapping[str, Any]) -> str:
    """As "update=top-k, kept=0.01"."""
    return ", ".join(f"{key}={describe_value(value)}" for key, value in options.items())


def _from_table(table: Mapping[str, Any]) -> Variant:
    if "protocol" not in table:
        raise InputError(
            'A protocol with options needs the key protocol, as in { protocol = "fedavg", '
            'name = "Short", rounds = 5 }.'
        )
    return Variant(**table)


def _parse_arguments(text: str) -> dict[str, Any]:
    arguments: dict[str, Any] = {}
    rest = text.strip()
    while rest:
        if not (argument := _ARGUMENT.match(rest)):
            raise InputError(f"Cannot read {rest!r} as KEY=VALUE. Write it like {EXAMPLE}.")
        key, written = argument["key"].removeprefix("options."), argument["value"]
        is_list = written.startswith("[")
        value = parse_values(written[1:-1]) if is_list else parse_value(written)
        if key == "name" and not isinstance(value, str):
            value = written
        table, _, inner = key.rpartition(".")
        own = arguments.setdefault(table, {}) if table else arguments
        if not isinstance(own, dict) or inner in own:
            raise InputError(f"{key} is given twice in {text!r}.")
        own[inner] = value
        rest = rest[argument.end() :]
    return arguments


def _plain(value: Any) -> Any:
    """NumPy's numbers as Python's, which is what the options are checked against."""
    return value.tolist() if hasattr(value, "tolist") else value


def describe_value(value: Any) -> str:
    if isinstance(value, str):
        return os.path.basename(value) if ".py:" in value else value  # noqa: PTH119
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.6g}"
    text = repr(value) if isinstance(value, int | list | dict) else _short.repr(value)
    has_address = text.startswith("<")  # which would differ from one run to the next
    return str(getattr(value, "__name__", type(value).__name__)) if has_address else text


_short = reprlib.Repr()
_short.maxother = 60
