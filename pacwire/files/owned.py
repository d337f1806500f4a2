"""Rewriting our own files in a folder, and never a user's."""

import hashlib
import itertools
import json
from collections.abc import Callable
from pathlib import PurePosixPath

from pacwire.files.folder import Folder

MANIFEST = ".pacwire-files.json"
MANIFEST_FORMAT = 1


class OwnFiles:
    """A manifest holds a digest of each file that we wrote, so one that was edited is the user's.

    `wrote_before(name, content)` knows the files of the first release, which kept no manifest.
    """

    def __init__(self, folder: Folder, wrote_before: Callable[[str, bytes], bool]) -> None:
        self.folder = folder
        self.notes: list[str] = []
        self._wrote_before = wrote_before
        self._digests = self._read_manifest()
        self._waiting: dict[str, bytes] = {}

    def add(self, wanted: str, content: bytes) -> str:
        """Returns the name that the file will have: another, if a user's file has this one."""
        path = PurePosixPath(wanted)
        others = (str(path.with_stem(f"{path.stem}.pacwire-{n}")) for n in itertools.count(1))
        name = next(filter(self._is_free, itertools.chain([wanted], others)))
        if name != wanted:
            self.notes.append(f"{self.folder.place(wanted)} is yours, so ours is {name}.")
        self._waiting[name] = content
        return name

    def write(self) -> None:
        """The manifest goes first, and lists old and new, so that an interruption loses no file."""
        new = {name: [_digest(content)] for name, content in self._waiting.items()}
        self._write_manifest({name: self._digests.get(name, []) + new[name] for name in new})
        for name, content in self._waiting.items():
            self.folder.write(name, content)
        self._write_manifest(new)

    def _is_free(self, name: str) -> bool:
        content = self.folder.read(name)
        if content is None:
            return True
        if name not in self._digests and self._wrote_before(name, content):
            self._digests[name] = [_digest(content)]
        return _digest(content) in self._digests.get(name, ())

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
