"""Options that several commands share."""

import re
import tomllib
from typing import Annotated, Any

from typer import Option

from pacwire.errors import InputError

Protocols = Annotated[
    list[str] | None,
    Option("--protocol", metavar="NAME", help="Repeatable; replaces the scenario's list."),
]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Repeatable; a dotted key and a TOML value."),
]
Seed = Annotated[int, Option(metavar="N", help="The first trial's seed.")]
Trials = Annotated[int, Option(metavar="N", help="Trials for each protocol, on successive seeds.")]
Backend = Annotated[
    str, Option(metavar="ray|inprocess", help="Where to run. The results are the same.")
]
Hosts = Annotated[
    int | None,
    Option(metavar="N", help="Host actors for each trial. Without it, several trials are tasks."),
]
Out = Annotated[str | None, Option(metavar="DIR", help="Keep each finished trial there.")]
Phases = Annotated[bool, Option("--phases", help="Also show the cost of each phase.")]
Json = Annotated[bool, Option("--json", help="Print one JSON document, and nothing else.")]


def parse_settings(assignments: list[str] | None) -> dict[str, Any]:
    pairs = map(split_assignment, assignments or ())
    return {key: parse_value(text) for key, text in pairs}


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
