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

from pacwire.center.registry import ProtocolSpec, entry_of
from pacwire.errors import InputError, suggest
from pacwire.runtime.user_code import load_function
from pacwire.trials.families import FAMILIES, Family
from pacwire.trials.scenario import WORLDS, bundled_names, scenarios, toml_of

ProtocolSource = str | Callable[[Any], Any]


def protocols() -> dict[str, str]:
    """The bundled protocols, each with a line that describes it."""
    return {
        name: f"for {' or '.join(f.parties for f, _ in uses)}: {uses[0][1].summary}"
        for name, uses in _by_name().items()
    }


def _by_name() -> dict[str, list[tuple[Family, ProtocolSpec]]]:
    uses: dict[str, list[tuple[Family, ProtocolSpec]]] = {}
    for family in FAMILIES.values():
        for name, entry in family.protocols.items():
            uses.setdefault(name, []).append((family, entry))
    return uses


def name_of(protocol: ProtocolSource) -> str:
    if not callable(protocol):
        return str(protocol)
    return entry_of(protocol).name or str(getattr(protocol, "__name__", "custom"))


def with_arguments(protocol: ProtocolSource) -> str:
    if not isinstance(protocol, partial):
        return name_of(protocol)

    def shown(value: Any) -> str:
        return str(getattr(value, "__name__", None) or reprlib.repr(value))

    named = (f"{name}={shown(value)}" for name, value in protocol.keywords.items())
    return f"{name_of(protocol.func)}({', '.join([*map(shown, protocol.args), *named])})"


def find(protocol: ProtocolSource, family: Family) -> ProtocolSpec:
    if callable(protocol):
        return entry_of(protocol)
    name = str(protocol)
    if name in family.protocols:
        return family.protocols[name]
    if ":" in name or name.endswith(".py"):
        return entry_of(load_function(name))
    for other, _ in _by_name().get(name, ()):
        raise InputError(
            f"{name!r} is a protocol for {other.parties}, and this world has {family.parties}. "
            f"Choose from {', '.join(family.protocols)}."
        )
    raise InputError(f"Unknown protocol {name!r}. {suggest(name, protocols())}")


def show(scenario: str | os.PathLike[str]) -> str:
    """The TOML of a bundled scenario or a file. For a protocol, its options and assumptions."""
    name = os.fspath(scenario)
    if name in _by_name():
        families: dict[ProtocolSpec, list[Family]] = {}
        for family, entry in _by_name()[name]:
            families.setdefault(entry, []).append(family)
        return "\n".join(_described(name, own, entry) for entry, own in families.items())
    if ".py:" in name:
        return _described(name, [], entry_of(load_function(name)))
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
    yield "Options are in brackets. `pacwire show NAME` says more of a scenario or a protocol."


def _worlds_of(family: Family) -> str:
    kinds = [kind for kind, world in WORLDS.items() if FAMILIES[world.family] is family]
    return f"{family.parties} (world.kind {', '.join(kinds)})"


def _options_of(entry: ProtocolSpec, family: Family | None) -> dict[str, FieldInfo]:
    classes = [entry.options, family.options if family else None]
    return {name: field for each in classes if each for name, field in each.model_fields.items()}


def _described(name: str, families: list[Family], entry: ProtocolSpec) -> str:
    family = next(iter(families), None)
    lines = [f"{name}: {entry.summary}" if entry.summary else name]
    if family:
        lines += [
            f"For {', or '.join(map(_worlds_of, families))}.",
            "",
            str(inspect.getdoc(inspect.getmodule(entry.function))),
        ]
    if entry.assumes:
        lines += ["", "It assumes that:"]
        lines += [f"  {each.statement}" for each in entry.assumes]
    options = _options_of(entry, family)
    lines += ["", "Options, with their defaults:" if options else "It declares no options."]
    settings = [f"options.{key} = {_default(field)}" for key, field in options.items()]
    for setting, option in zip(settings, options.values(), strict=True):
        choices = get_args(option.annotation) if get_origin(option.annotation) is Literal else ()
        meaning = option.description or ""
        if choices:
            meaning += f" ({', '.join(map(str, choices))})"
        lines.append(f"  {setting:{max(map(len, settings))}}  {meaning}".rstrip())
    return "\n".join(lines) + "\n"


def _default(option: FieldInfo) -> str:
    default = None if option.is_required() else option.get_default(call_default_factory=True)
    return "unset" if default is None else json.dumps(default, default=str)
