"""Finished trials, one JSON file each. docs/results.md gives the format."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pydantic import TypeAdapter

from pacwire.errors import InputError
from pacwire.experiments.results import FORMAT, ROW, Comparison, Result
from pacwire.files.folder import Folder, Location

if TYPE_CHECKING:
    from pacwire.experiments.experiment import Experiment


@dataclass(frozen=True, kw_only=True)
class Stored:
    format: int
    saved: str
    code: str
    inputs: str
    scenario: dict[str, Any]
    known: dict[str, Any]
    baseline: dict[str, Any]
    notes: list[str]
    result: Result

    @property
    def point(self) -> str:
        return point_of(self.scenario, self.inputs)


_FILE = TypeAdapter(Stored)


class Store:
    """`damaged` gathers a sentence for each file that could not be read."""

    def __init__(self, location: Location) -> None:
        self.folder, self.damaged = Folder(location), list[str]()
        self._names = set(self.folder.names("trials", ".json"))

    def require_writable(self) -> "Store":
        self.folder.require_writable("trials")
        return self

    def save(self, experiment: "Experiment", result: Result) -> None:
        document: dict[str, Any] = {"format": FORMAT, "saved": datetime.now(UTC).isoformat()}
        document |= {"code": experiment.code[result.protocol], **experiment.header}
        document["result"] = ROW.dump_python(result, mode="json")
        text = json.dumps(document | {"checksum": _digest(document)})
        self.folder.write(_name(experiment, result.protocol, result.seed), text.encode())

    def finished(self, experiment: "Experiment", protocol: str, seed: int) -> Result | None:
        """The stored result, unless it is missing, damaged or a failure."""
        name = _name(experiment, protocol, seed)
        stored = self._read(name, "was run again") if name in self._names else None
        return stored.result if stored and stored.result.status != "failed" else None

    def comparisons(self) -> list[Comparison]:
        """Everything in the folder: a comparison for each setting and content of the inputs."""
        points: dict[str, list[Stored]] = {}
        for name in sorted(self._names):
            if stored := self._read(name, "was left out"):
                points.setdefault(stored.point, []).append(stored)
        return [_comparison(trials) for _, trials in sorted(points.items())]

    def _read(self, name: str, consequence: str) -> Stored | None:
        try:
            document = json.loads(self.folder.read(name))
            if (version := document["format"]) > FORMAT:
                place = self.folder.place(name)
                raise InputError(f"{place} has format {version}, which needs a later pacwire.")
            if document.pop("checksum") == _digest(document):
                return _FILE.validate_python(document)
        except (OSError, ValueError, KeyError, TypeError):
            pass
        self.damaged.append(f"{self.folder.place(name)} is damaged, and {consequence}.")
        return None


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def point_of(scenario: dict[str, Any], inputs: str) -> str:
    return _digest([scenario | {"protocols": None, "description": None}, inputs])


def _name(experiment: "Experiment", protocol: str, seed: int) -> str:
    return f"trials/{_digest([experiment.point, experiment.code[protocol], protocol, seed])}.json"


def _comparison(trials: Iterable[Stored]) -> Comparison:
    """Trials run by other code than a protocol's latest are kept apart, under another name."""
    by_age = sorted(trials, key=lambda stored: stored.saved)
    latest, last = {stored.result.protocol: stored.code for stored in by_age}, by_age[-1]
    results = [
        stored.result
        if stored.code == latest[stored.result.protocol]
        else replace(stored.result, protocol=f"{stored.result.protocol} (code {stored.code[:6]})")
        for stored in by_age
    ]
    place = {name: i for i, name in enumerate(last.scenario["protocols"])}
    results.sort(key=lambda r: (place.get(r.protocol, len(place)), r.protocol, r.seed))
    header = {name: getattr(last, name) for name in ("known", "baseline", "notes", "inputs")}
    scenario = last.scenario | {"protocols": list(dict.fromkeys(r.protocol for r in results))}
    return Comparison(scenario=scenario, **header, results=results)
