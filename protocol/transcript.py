"""The SHA-256 hash of everything that was sent and drawn, as one stream of msgpack arrays."""

import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import msgpack


class Transcript:
    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._background = ThreadPoolExecutor(1)
        self._queued: list[Future[None]] = []

    def add(self, *event: Any, large: bool = False) -> None:
        """A `large` event is hashed on another core, while the center decodes it."""
        if large or (self._queued and self._queued[-1].done()):
            self._catch_up()
        packed = msgpack.Packer(autoreset=False)
        packed.pack(event)
        if large or self._queued:
            self._queued.append(self._background.submit(self._update, packed))
        else:
            self._update(packed)

    def hexdigest(self) -> str:
        self._catch_up()
        return self._hash.hexdigest()

    def _catch_up(self) -> None:
        while self._queued:
            self._queued.pop().result()

    def _update(self, packed: Any) -> None:
        self._hash.update(packed.getbuffer())
