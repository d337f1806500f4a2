"""Finished trials, one JSON file each. docs/results.md gives the format."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, fields, replace
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter

from pacwire.errors import InputError
from pacwire.files.folder import Folder, Unreadable
from pacwire.files.writing import Location
from pacwire.results import format_1, format_2
from pacwire.results.comparison import Comparison
from pacwire.results.header import Header, digest_of
from pacwire.results.result import ROW, Result

STORED_FORMAT = 3


@dataclass(frozen=True, kw_only=True)
class Stored(Header):
    format: int
    saved: str
    code: str
    result: Result

    @property
    def is_rival(self) -> bool:
        """Whether the trial ran only to be compared with."""
        return self.result.protocol not in self.scenario["protocols"]


_FILE = TypeAdapter(Stored)


class Store:
    """`damaged` gathers a sentence for each file that could not be used."""

    def __init__(self, location: Location) -> None:
        self.folder = Folder(location)
        self.damaged = list[str]()
        self._names = set(self.folder.names("trials", ".json"))

    def require_writable(self) -> "Store":
        self.folder.require_writable("trials")
        return self

    def save(self, header: Header, code: str, result: Result) -> None:
        """`code` is a digest of the code that ran the trial."""
        document = {"format": STORED_FORMAT, "saved": datetime.now(UTC).isoformat(), "code": code}
        document |= vars(header) | {"result": ROW.dump_python(result, mode="json")}
        text = json.dumps(document | {"checksum": digest_of(document)})
        self.folder.write(_name(header, code, result.protocol, result.seed), text.encode())

    def finished(self, header: Header, code: str, protocol: str, seed: int) -> Result | None:
        """The stored result, unless it is missing, damaged or a failure. It must be readable."""
        name = _name(header, code, protocol, seed)
        stored = self._read(name, "was run again") if name in self._names else None
        if not stored or stored.result.status == "failed":
            return None
        if stored.is_rival and protocol in header.scenario["protocols"]:
            self.save(header, code, stored.result)  # now as one that was asked for
        elif stored.result.variant:
            self.save(header, code, stored.result)  # the name stands for these options again
        return stored.result

    def comparisons(self) -> list[Comparison]:
        """Everything in the folder: a comparison for each setting and content of the inputs."""
        trials = []
        for name in sorted(self._names):
            try:
                trials.append(self._read(name, "was left out"))
            except Unreadable as error:
                self.damaged.append(f"{error} It was left out.")
        points: dict[str, dict[tuple[str, str, int], Stored]] = {}
        # A trial counts once, however many copies of its file there are.
        for stored in sorted(filter(None, trials), key=lambda stored: stored.saved):
            trial = stored.code, stored.result.protocol, stored.result.seed
            points.setdefault(stored.point, {})[trial] = stored
        return [
            _comparison(own.values())
            for _, own in sorted(points.items())
            if not all(stored.is_rival for stored in own.values())
        ]

    def _read(self, name: str, consequence: str) -> Stored | None:
        if (content := self.folder.read(name)) is None:
            return None
        try:
            document = json.loads(content)
            if (version := document["format"]) > STORED_FORMAT:
                place = self.folder.place(name)
                raise InputError(f"{place} has format {version}, which needs a later pacwire.")
            if document.pop("checksum") == digest_of(document):
                return _FILE.validate_python(_migrated(document, version))
        except (ValueError, KeyError, TypeError):
            pass
        self.damaged.append(f"{self.folder.place(name)} is damaged, and {consequence}.")
        return None


def _migrated(document: dict[str, Any], version: int) -> dict[str, Any]:
    if version < 2:
        document = format_1.migrate(document)
    return format_2.migrate(document) if version < 3 else document


def _name(header: Header, code: str, protocol: str, seed: int) -> str:
    return f"trials/{digest_of([header.point, code, protocol, seed])}.json"


def _set_apart(stored: Stored) -> Result:
    result, tag = stored.result, f" (code {stored.code[:6]})"
    variant = result.variant and result.variant.copy()
    if variant:
        variant["series"] += tag
    return replace(result, protocol=result.protocol + tag, variant=variant)


def _comparison(trials: Iterable[Stored]) -> Comparison:
    """Trials run by other code than a protocol's latest are kept apart, under another name."""
    by_age = sorted(trials, key=lambda stored: stored.saved)
    latest = {stored.result.protocol: stored.code for stored in by_age}
    last = by_age[-1]
    asked_for = {stored.result.protocol for stored in by_age if not stored.is_rival}
    results: list[Result] = []
    rivals: list[Result] = []
    for stored in by_age:
        name = stored.result.protocol
        if stored.code == latest[name]:
            (results if name in asked_for else rivals).append(stored.result)
        elif not stored.is_rival:
            results.append(_set_apart(stored))
    place = {name: i for i, name in enumerate(last.scenario["protocols"])}
    for group in results, rivals:
        group.sort(key=lambda r: (place.get(r.protocol, len(place)), r.protocol, r.seed))
    header = {each.name: getattr(last, each.name) for each in fields(Header)}
    protocols = list(dict.fromkeys(result.protocol for result in results))
    header["scenario"] = last.scenario | {"protocols": protocols}
    if any(result.cost.link_bits is None for result in results):
        header["notes"] = [*last.notes, format_2.NO_LINK_BITS]
    return Comparison(**header, results=results, rivals=rivals)
