"""Scenarios: finding them, overriding their keys, and checking them."""

import os
import tomllib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from pydantic import Field, ValidationError
from pydantic_core import ErrorDetails

from pacwire.center.registry import every_bundled
from pacwire.errors import InputError, suggest
from pacwire.files.size_limit import MEMORY_FOR_USUAL_LIMITS, limits_for_memory
from pacwire.files.text import read_text
from pacwire.protocol.options import ConfigModel, Limits, Options
from pacwire.protocol.privacy.rules import Privacy
from pacwire.trials.variants import relative_to
from pacwire.worlds.crowds import AdversariesWorld, ExpertsWorld, HalfspacesWorld
from pacwire.worlds.custom import CustomWorld
from pacwire.worlds.listed import LongServedioWorld, RivalsWorld
from pacwire.worlds.nested import NestedWorld
from pacwire.worlds.pool import PoolWorld
from pacwire.worlds.recorded import RecordedWorld
from pacwire.worlds.site_files.world import REAL_PRIVACY, SiteFilesWorld
from pacwire.worlds.sites import SitesWorld
from pacwire.worlds.synthetic import BlocksWorld, IntervalsWorld
from pacwire.worlds.tables import DigitsWorld, TableWorld
from pacwire.worlds.world import RunParameters, World

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any]
AnyWorld = (
    BlocksWorld
    | IntervalsWorld
    | NestedWorld
    | LongServedioWorld
    | RivalsWorld
    | DigitsWorld
    | TableWorld
    | CustomWorld
    | SitesWorld
    | SiteFilesWorld
    | ExpertsWorld
    | AdversariesWorld
    | HalfspacesWorld
    | PoolWorld
    | RecordedWorld
)
WORLDS = {get_args(w.model_fields["kind"].annotation)[0]: w for w in get_args(AnyWorld)}
_FILE_KEYS = (
    "path",
    "truth",
    "gold",
    "features",
    "texts",
    "fit",
    "test",
    "like",
    "like_truth",
    "schema_file",
    "model",
)
_BUNDLED = files("pacwire.worlds") / "bundled"


class Scenario(ConfigModel):
    description: str = ""
    protocols: list[Any] = Field(min_length=1)
    epsilon: float = Field(0.1, gt=0, lt=1)
    delta: float = Field(0.1, gt=0, lt=1)
    world: AnyWorld = Field(discriminator="kind")
    options: dict[str, Any] = Field({})  # checked once the protocols are known
    limits: Limits = Limits()
    privacy: Privacy = Privacy()

    def build(self, options: Options) -> World:
        parameters = RunParameters(
            epsilon=self.epsilon,
            delta=self.delta,
            options=options,
            limits=self.limits,
            privacy=self.privacy,
        )
        with limits_for_memory(max(self.limits.memory, MEMORY_FOR_USUAL_LIMITS)):
            return self.world.build(parameters)


def scenarios() -> dict[str, str]:
    """List the bundled scenarios.

    Returns:
        A line that describes each scenario, by its name.

    Example:
        >>> "blocks" in pacwire.scenarios()
        True
    """
    return {name: tomllib.loads(toml_of(name))["description"] for name in bundled_names()}


def toml_of(scenario: str | os.PathLike[str]) -> str:
    """The TOML of a bundled scenario or a file."""
    name = os.fspath(scenario)
    if name in bundled_names():
        return (_BUNDLED / f"{name}.toml").read_text(encoding="utf-8")
    if not Path(name).suffix and not os.path.exists(name):  # noqa: PTH110 (Path.exists can raise)
        raise InputError(f"Unknown scenario {name!r}. {suggest(name, bundled_names())}")
    return read_text(Path(name))


def load_scenario(source: ScenarioSource, settings: Mapping[str, Any]) -> Scenario:
    """The checked scenario, after `settings` has overridden its dotted keys."""
    data = _deep_copy(source) if isinstance(source, Mapping) else _parse(source)
    for key, value in settings.items():
        _assign(data, key, _deep_copy(value))
    world = data.get("world")
    kind = world.get("kind") if isinstance(world, dict) else None
    if str(kind) in WORLDS:
        data.setdefault("epsilon", WORLDS[kind].default_epsilon)
    rules = data.get("privacy")
    if kind == "site-files" and isinstance(rules, dict) and rules.get("epsilon") is not None:
        data["privacy"] = REAL_PRIVACY | rules
    with explained(source, WORLDS.get(str(kind))):
        return Scenario.model_validate(data)


@contextmanager
def explained(
    source: ScenarioSource, world: type[ConfigModel] | None, table: tuple[str, ...] = ()
) -> Iterator[None]:
    """Turns pydantic's complaints about a scenario, or one `table` of it, into one sentence."""
    try:
        yield
    except ValidationError as error:
        # A misspelt key also makes the right one missing, and the misspelling is the cause.
        first = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
        first["loc"] = (*table, *first["loc"])
        raise InputError(place_of(source) + _explain(first, world)) from None


def place_of(source: ScenarioSource) -> str:
    return "" if isinstance(source, Mapping) else f"{os.fspath(source)}: "


def bundled_names() -> list[str]:
    return sorted(f.name[:-5] for f in _BUNDLED.iterdir() if f.name.endswith(".toml"))


def _parse(source: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        data = tomllib.loads(toml_of(source))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{os.fspath(source)} is not a TOML scenario: {error}.") from None
    # Paths in a scenario file are relative to that file.
    if isinstance(world := data.get("world"), dict):
        _resolve_paths(world, Path(source).parent)
    if isinstance(names := data.get("protocols"), list):
        data["protocols"] = [relative_to(Path(source).parent, each) for each in names]
    return data


def _resolve_paths(table: dict[str, Any], folder: Path) -> None:
    for key, value in table.items():
        if isinstance(value, dict):
            _resolve_paths(value, folder)
        elif isinstance(value, str) and key.removeprefix("test_") in _FILE_KEYS:
            table[key] = str(folder / value)
        elif isinstance(value, list) and key == "path":
            table[key] = [str(folder / str(each)) for each in value]


def _deep_copy(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _deep_copy(each) for key, each in value.items()}
    return list(value) if isinstance(value, tuple) else value


def _assign(data: dict[str, Any], key: str, value: Any) -> None:
    *tables, last = key.split(".")
    for table in tables:
        data = data.setdefault(table, {})
        if not isinstance(data, dict):
            raise InputError(f"Cannot set {key}: {table} is not a table.")
    data[last] = value


def _explain(error: ErrorDetails, world: type[ConfigModel] | None) -> str:
    path = [str(part) for part in error["loc"] if isinstance(part, str)]
    if path[:1] == ["world"]:
        del path[1:2]  # pydantic adds the kind
    key = ".".join(path[:2])
    given = error["input"]
    if error["type"] == "extra_forbidden" and len(path) > 2:
        return f"{key} has no key {path[-1]!r}. Choose from uniform, beta and fit."
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key {key!r}. {nearest_key(path, world)}"
        case "missing":
            return f"{key} is missing."
        case "union_tag_not_found":
            return f"world.kind is missing. Choose from {', '.join(WORLDS)}."
        case "union_tag_invalid":
            return f"unknown world.kind {given['kind']!r}. {suggest(str(given['kind']), WORLDS)}"
        case "dict_type" | "model_type" | "model_attributes_type":
            return f"{key} should be a table, not {given!r}."
    return f"{key} {error['msg'].removeprefix('Input ').removeprefix('List ')}, not {given!r}."


def nearest_key(
    path: list[str], world: type[ConfigModel] | None, options: Iterable[str] = ()
) -> str:
    """A sentence that suggests a key. `options` are those that a user's protocols declare."""
    declared: list[type[ConfigModel]] = [
        Options,
        *(e.options for e in every_bundled() if e.options),
    ]
    tables = {
        "": list(Scenario.model_fields),
        "world.": list(world.model_fields) if world else [],
        "options.": [*options, *(n for each in declared for n in each.model_fields)],
        "limits.": list(Limits.model_fields),
        "privacy.": list(Privacy.model_fields),
    }
    if misplaced := [table for table, keys in tables.items() if path[-1] in keys]:
        return f"Did you mean {misplaced[0] + path[-1]!r}?"
    return suggest(path[-1], tables["" if len(path) == 1 else f"{path[0]}."])
