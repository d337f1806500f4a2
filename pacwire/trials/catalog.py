"""Finding protocols by name, and describing the bundled ones."""

import inspect
import json
import os
import reprlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from pacwire.center.registry import ProtocolSpec, spec_of
from pacwire.errors import InputError, suggest
from pacwire.files.text import read_text
from pacwire.runtime.user_code import load_function
from pacwire.trials.families import FAMILIES, Family
from pacwire.trials.scenario import WORLDS, bundled_names, scenarios, toml_of

ProtocolSource = str | Callable[[Any], Any]


def protocols() -> dict[str, str]:
    """List the bundled protocols.

    Returns:
        A line of description for each protocol's name.

    Example:
        >>> pacwire.protocols()["personalized-boosting"]
        'for collaborators: personalized learning by boosting, which sends few examples...'
    """
    return {
        name: f"for {' or '.join(f.parties for f, _ in uses)}: {uses[0][1].summary}"
        for name, uses in _by_name().items()
    }


def _by_name() -> dict[str, list[tuple[Family, ProtocolSpec]]]:
    """The protocols that have each name. Several families have a `local`, for example."""
    uses: dict[str, list[tuple[Family, ProtocolSpec]]] = {}
    for family in FAMILIES.values():
        for name, entry in family.protocols.items():
            uses.setdefault(name, []).append((family, entry))
    return uses


def name_of(protocol: ProtocolSource) -> str:
    if not callable(protocol):
        return str(protocol)
    return spec_of(protocol).name or str(getattr(protocol, "__name__", "custom"))


def with_arguments(protocol: ProtocolSource) -> str:
    """The protocol's name and, for a partial function, the arguments that are bound to it."""
    if not isinstance(protocol, partial):
        return name_of(protocol)

    def shown(value: Any) -> str:
        return str(getattr(value, "__name__", None) or reprlib.repr(value))

    named = (f"{name}={shown(value)}" for name, value in protocol.keywords.items())
    return f"{name_of(protocol.func)}({', '.join([*map(shown, protocol.args), *named])})"


def find(protocol: ProtocolSource, family: Family) -> ProtocolSpec:
    """Resolve a function, the name of one of this family's protocols, or FILE.py:FUNCTION."""
    if callable(protocol):
        return spec_of(protocol)
    name = str(protocol)
    if name in family.protocols:
        return family.protocols[name]
    if ":" in name or name.endswith(".py"):
        return spec_of(load_function(name))
    for other, _ in _by_name().get(name, ()):
        raise InputError(
            f"{name!r} is a protocol for {other.parties}, and this world has {family.parties}. "
            f"Choose from {', '.join(family.protocols)}."
        )
    raise InputError(f"Unknown protocol {name!r}. {suggest(name, protocols())}")


def show(scenario: str | os.PathLike[str]) -> str:
    """Describe a scenario or a protocol, as `pacwire show` does.

    Args:
        scenario: The name of a bundled scenario or protocol, the path of a TOML file, or
            `FILE.py:FUNCTION` for a protocol of your own.

    Returns:
        A scenario's TOML. For a protocol, its assumptions and options, and then its source file.

    Example:
        >>> print(pacwire.show("blocks"))
        description = ...
        >>> "def personalize(" in pacwire.show("personalized")
        True
    """
    name = os.fspath(scenario)
    if name in _by_name():
        families: dict[ProtocolSpec, list[Family]] = {}
        for family, entry in _by_name()[name]:
            families.setdefault(entry, []).append(family)
        return "\n".join(_describe(name, own, entry) for entry, own in families.items())
    if ".py:" in name:
        return _describe(name, [], spec_of(load_function(name)))
    if not (Path(name).suffix or name in bundled_names() or os.path.exists(name)):  # noqa: PTH110
        hint = suggest(name, [*bundled_names(), *_by_name()])
        raise InputError(f"Unknown scenario or protocol {name!r}. {hint}")
    return toml_of(scenario)


def listing() -> Iterator[str]:
    """The lines of `pacwire list`."""
    sections = {"Scenarios": scenarios()}
    for family in FAMILIES.values():
        sections[f"Protocols for {_worlds_of(family)}"] = {
            name: f"{entry.summary} [{', '.join(_options_of(entry, family)) or 'no options'}]"
            for name, entry in family.protocols_in(family.folders[0]).items()
        }
        for folder in family.folders[1:]:
            also = f"every protocol for {FAMILIES[folder].parties}"
            sections[f"Protocols for {_worlds_of(family)}"]["and"] = also
    width = max(len(name) for lines in sections.values() for name in lines)
    for title, lines in sections.items():
        yield title
        yield from (f"  {name:{width}}  {line}" for name, line in lines.items())
        yield ""
    yield "Options are in brackets. `pacwire show NAME` describes a scenario or a protocol."


def _worlds_of(family: Family) -> str:
    kinds = [kind for kind, world in WORLDS.items() if FAMILIES[world.family] is family]
    return f"{family.parties} (world.kind {', '.join(kinds)})"


def _options_of(entry: ProtocolSpec, family: Family | None) -> dict[str, FieldInfo]:
    classes = [entry.options, family.options if family else None]
    return {name: field for each in classes if each for name, field in each.model_fields.items()}


def _describe(name: str, families: list[Family], entry: ProtocolSpec) -> str:
    lines = [f"{name}: {entry.summary}" if entry.summary else name]
    if families:
        lines.append(f"For {', or '.join(map(_worlds_of, families))}.")
    if entry.assumes:
        lines += ["", "It assumes that:", *(f"  {each.statement}" for each in entry.assumes)]
    lines += ["", *_option_lines(_options_of(entry, next(iter(families), None)))]
    return "\n".join([*lines, "", _source_of(entry)])


def _option_lines(options: dict[str, FieldInfo]) -> Iterator[str]:
    yield "Options, with their defaults:" if options else "It declares no options."
    settings = [f"options.{key} = {_default(field)}" for key, field in options.items()]
    for setting, option in zip(settings, options.values(), strict=True):
        meaning = option.description or ""
        if get_origin(option.annotation) is Literal:
            meaning += f" ({', '.join(map(str, get_args(option.annotation)))})"
        yield f"  {setting:{max(map(len, settings))}}  {meaning}".rstrip()


def _source_of(entry: ProtocolSpec) -> str:
    """The whole file that defines a protocol. It opens with the source, guarantee and cost."""
    function = entry.function.func if isinstance(entry.function, partial) else entry.function
    try:
        path = Path(inspect.getfile(inspect.unwrap(function)))
    except TypeError:  # a callable object
        path = Path(inspect.getfile(type(function)))
    shown = "/".join(path.parts[-3:]) if entry.is_bundled else path.name
    return f"Its file, {shown}:\n\n{read_text(path)}"


def _default(option: FieldInfo) -> str:
    default = None if option.is_required() else option.get_default(call_default_factory=True)
    return "unset" if default is None else json.dumps(default, default=str)
