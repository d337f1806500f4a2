"""Replacing the files that pacwire wrote earlier, and never a user's."""

import hashlib
import itertools
import json
from pathlib import PurePosixPath

from pacwire.files.folder import Folder

MANIFEST = ".pacwire-files.json"
MANIFEST_FORMAT = 1


class OwnFiles:
    """The files that a report writes into a folder.

    A manifest in the folder holds a digest of each file that pacwire wrote. Any other file, and
    any that was edited since, belongs to the user and is never replaced.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self._digests = self._read_manifest()
        self._queued: dict[str, bytes] = {}

    def add(self, wanted: str, content: bytes) -> str:
        """Queue a file and return its name, which is not `wanted` if the user has such a file."""
        path = PurePosixPath(wanted)
        others = (str(path.with_stem(f"{path.stem}.pacwire-{n}")) for n in itertools.count(1))
        name = next(filter(self._is_free, itertools.chain([wanted], others)))
        if name != wanted:
            self.notes.append(f"{self.folder.place(wanted)} is yours, so the new file is {name}.")
        self._queued[name] = content
        return name

    def write(self) -> None:
        """Write the queued files."""
        # Until the end the manifest lists both the old and the new digests, so that after an
        # interruption either version is still recognised.
        new = {name: [_digest(content)] for name, content in self._queued.items()}
        self._write_manifest({name: self._digests.get(name, []) + new[name] for name in new})
        for name, content in self._queued.items():
            self.folder.write(name, content)
        self._write_manifest(new)

    def _is_free(self, name: str) -> bool:
        content = self.folder.read(name)
        return content is None or _digest(content) in self._digests.get(name, ())

    def _read_manifest(self) -> dict[str, list[str]]:
        try:
            return dict(json.loads(self.folder.read(MANIFEST) or b"{}")["files"])
        except (ValueError, KeyError, TypeError):
            return {}

    def _write_manifest(self, changes: dict[str, list[str]]) -> None:
        document = {"format": MANIFEST_FORMAT, "files": self._digests | changes}
        self.folder.write(MANIFEST, json.dumps(document).encode())


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
