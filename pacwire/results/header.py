"""What a run's results have in common, and what makes two runs the same point."""

import hashlib
import json
from dataclasses import dataclass, field
from typing import Any

from pacwire.results.result import Result

TABLES = ("world", "options", "limits", "privacy")


@dataclass(frozen=True, kw_only=True)
class Header:
    scenario: dict[str, Any]
    known: dict[str, Any]
    baseline: dict[str, Any]
    notes: list[str]
    inputs: str
    read: str = field(default="", compare=False)
    columns: list[dict[str, Any]] = field(default_factory=list, repr=False, compare=False)
    chosen: dict[str, Any] | None = field(default=None, repr=False, compare=False)

    @property
    def point(self) -> str:
        """A digest of the inputs, and of the settings that are not at their defaults."""
        return digest_of([self.chosen, self.inputs])


@dataclass(frozen=True, kw_only=True)
class Results(Header):
    """`rivals` are trials of protocols that were not asked for, and ran to be compared with."""

    results: list[Result]
    rivals: list[Result] = field(default_factory=list)

    def of(self, protocol: str) -> list[Result]:
        """One protocol's results, in order of seed."""
        return [result for result in self.results if result.protocol == protocol]


def differences(scenario: dict[str, Any], defaults: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """The settings that identify a point. Leaving defaults out lets a later release add keys."""
    return {"epsilon": scenario["epsilon"], "delta": scenario["delta"]} | {
        f"{table}.{key}": value
        for table in TABLES
        for key, value in scenario.get(table, {}).items()
        if value != defaults[table].get(key)
    }


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
