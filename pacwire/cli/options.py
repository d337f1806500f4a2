"""Options that several commands share."""

import functools
import inspect
import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pacwire.errors import InputError

Encoding = Annotated[str | None, Option(metavar="NAME", help="Of text that is not UTF-8.")]
Separator = Annotated[str | None, Option(metavar="CHAR", help="Between cells; or tab, or space.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document, and nothing else.")]
Seed = Annotated[int, Option(metavar="N", help="The first trial's seed.")]
BackendName = Annotated[
    str, Option(metavar="ray|inprocess", help="Where to run. The results are the same.")
]
Address = Annotated[str | None, Option(metavar="HOST:PORT|auto", help="Use a running Ray cluster.")]


@dataclass
class Trials:
    """What to run, and where."""

    protocols: Annotated[
        list[str] | None,
        Option(
            "--protocol", metavar="NAME", help="Repeatable; a bundled name or FILE.py:FUNCTION."
        ),
    ] = None
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Repeatable; a dotted key and a TOML value."),
    ] = None
    seed: Seed = 0
    trials: Annotated[int | None, Option(metavar="N", help="Trials, on successive seeds.")] = None
    backend: BackendName = "ray"
    hosts: Annotated[
        int | None,
        Option(metavar="N", help="Host actors for each trial. Without it, many trials are tasks."),
    ] = None
    address: Address = None
    out: Annotated[
        str | None, Option(metavar="DIR|URI", help="Keep each finished trial there.")
    ] = None

    def overrides(self) -> dict[str, Any]:
        pairs = map(split_assignment, self.settings or ())
        return {key: parse_value(text) for key, text in pairs}

    def placement(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if value is not None}
        return {k: v for k, v in given.items() if k not in ("protocols", "settings")}

    def arguments(self) -> dict[str, Any]:
        return {"protocols": self.protocols, "settings": self.overrides(), **self.placement()}

    @property
    def title(self) -> str:
        return "Trials on Ray" if self.backend == "ray" else "Trials"


@dataclass
class View:
    """What to show of a comparison."""

    phases: Annotated[bool, Option("--phases", help="Also show the cost of each phase.")] = False
    networks: Annotated[
        list[str] | None,
        Option(
            "--network", metavar="NAME", help="Repeatable; broadcast, star, tree or a graph file."
        ),
    ] = None
    latency: Annotated[float, Option(metavar="SECONDS", help="Of each hop on a network.")] = 0.02
    bandwidth: Annotated[float, Option(metavar="BITS", help="Of each link, a second.")] = 1e7
    log: Annotated[
        Path | None, Option(metavar="FILE", help="A new JSON Lines file for every message.")
    ] = None
    as_json: Json = False


def spread(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer each dataclass parameter as the options that are its fields."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)
    }
    fields = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def gathered(**given: Any) -> None:
        built = {name: groups[name](*map(given.pop, names)) for name, names in fields.items()}
        command(**given, **built)

    flat = [p for name, p in own.items() if name not in groups]
    flat += [p.replace(kind=p.KEYWORD_ONLY) for each in fields.values() for p in each.values()]
    gathered.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    gathered.__annotations__ = {p.name: p.annotation for p in flat}
    return gathered


def split_assignment(assignment: str) -> tuple[str, str]:
    key, equals, text = assignment.partition("=")
    if not (equals and key.strip()):
        raise InputError(f"Expected KEY=VALUE, as in epsilon=0.05, not {assignment!r}.")
    return key.strip(), text.strip()


def parse_value(text: str) -> Any:
    """A TOML value. A bare word is a string, and .05 is a number."""
    try:
        return tomllib.loads("value = " + re.sub(r"(^|[\[, ])(?=\.\d)", r"\g<1>0", text))["value"]
    except tomllib.TOMLDecodeError:
        return text
