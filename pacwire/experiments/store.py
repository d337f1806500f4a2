"""Finished trials on disk, one JSON file each, written whole or not at all."""

import hashlib
import json
import os
import uuid
from pathlib import Path
from typing import Any

from pacwire.errors import InputError, PacwireError
from pacwire.experiments.results import FORMAT, ROW, Comparison, Result


class Store:
    def __init__(self, out: str | os.PathLike[str]) -> None:
        """Refuses a place that cannot be written, before any work is spent."""
        self._folder = Path(out) / "trials"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            probe = self._folder / f".{uuid.uuid4().hex}"
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise InputError(f"Cannot keep results in {out}: {error.strerror}.") from None

    def save(self, header: dict[str, Any], digest: str, result: Result) -> None:
        settings = {key: value for key, value in header["scenario"].items() if key != "protocols"}
        identity = json.dumps([settings, digest, result.protocol, result.seed], sort_keys=True)
        document = {"format": FORMAT, **header, "result": ROW.dump_python(result, mode="json")}
        partial = self._folder / f".{uuid.uuid4().hex}"
        try:
            partial.write_text(json.dumps(document), encoding="utf-8")
            partial.replace(self._folder / f"{hashlib.sha256(identity.encode()).hexdigest()}.json")
        except OSError as error:
            raise PacwireError(f"Cannot write in {self._folder}: {error.strerror}.") from None


def load(out: str | os.PathLike[str]) -> list[Comparison]:
    """The results kept in a folder: one comparison for each scenario that was run there."""
    groups: dict[str, Comparison] = {}
    for path in sorted(Path(out).glob("trials/*.json")):
        try:
            document = json.loads(path.read_bytes())
            if (version := document.pop("format")) > FORMAT:
                raise InputError(f"{path} has format {version}, which needs a later pacwire.")
            result = ROW.validate_python(document.pop("result"))
            group = json.dumps(document["scenario"] | {"protocols": None}, sort_keys=True)
            groups.setdefault(group, Comparison(**document, results=[])).results.append(result)
        except (ValueError, KeyError, TypeError, AttributeError):
            raise InputError(f"{path} is damaged.") from None
    if not groups:
        raise InputError(f"{out} holds no results.")
    for comparison in groups.values():
        comparison.results.sort(key=lambda result: (result.protocol, result.seed))
    return list(groups.values())
