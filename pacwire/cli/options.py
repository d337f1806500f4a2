"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pacwire.errors import InputError
from pacwire.files.toml_values import parse_value

Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's text encoding, such as cp1250.")
]
Separator = Annotated[
    str | None,
    Option(metavar="CHAR", help="The character between cells, or the word tab or space."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON document, and nothing else.")]
Seed = Annotated[int, Option(metavar="N", help="The first trial's seed.")]
BackendName = Annotated[
    str,
    Option(
        metavar="ray|inprocess", help="Run on Ray, or in this process. The results are the same."
    ),
]
Address = Annotated[str | None, Option(metavar="HOST:PORT|auto", help="Use a running Ray cluster.")]


@dataclass
class Trials:
    """What to run, and where."""

    protocols: Annotated[
        list[str] | None,
        Option(
            "--protocol",
            metavar="NAME",
            help="A bundled protocol, or your own as FILE.py:FUNCTION. Give it its own name and "
            "options as 'fedavg(name=Short, rounds=5)'. Repeatable.",
        ),
    ] = None
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="KEY=VALUE",
            help="Change a setting, as in world.noise=0.1. Repeatable.",
        ),
    ] = None
    seed: Seed = 0
    trials: Annotated[
        int | None, Option(metavar="N", help="Repeat the run on N successive seeds.")
    ] = None
    backend: BackendName = "ray"
    hosts: Annotated[
        int | None,
        Option(metavar="N", help="Spread each trial's players over N Ray actors."),
    ] = None
    address: Address = None
    out: Annotated[
        str | None,
        Option(
            metavar="DIR|URI", help="Keep each finished trial there, and reuse any already kept."
        ),
    ] = None
    rivals: Annotated[
        bool,
        Option(help="On a table at several sites, also run local and send-all to compare with."),
    ] = True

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
            "--network",
            metavar="NAME",
            help="Also show the cost on broadcast, star, tree or a graph file. Repeatable.",
        ),
    ] = None
    latency: Annotated[
        float, Option(metavar="SECONDS", help="The delay of each hop, for --network.")
    ] = 0.02
    bandwidth: Annotated[
        float, Option(metavar="BITS", help="Each link's bits per second, for --network.")
    ] = 1e7
    log: Annotated[
        Path | None, Option(metavar="FILE", help="Write every message to this new JSON Lines file.")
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
