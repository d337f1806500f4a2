"""The center's copy of the board and a host's, and how entries pass from one to the other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from pacwire.protocol.collaborative.board import (
    NOT_COMPUTED,
    Board,
    BoardEntry,
    Deferred,
    LiveEntry,
    Post,
    Shared,
)


class CenterBoard(Board):
    """`entries` lists everything that was ever added, with posts stripped of their payloads."""

    def __init__(
        self, setting: object, decode: Callable[[Post], dict[int, Any]], hosts: int
    ) -> None:
        super().__init__(setting, decode)
        self.entries: list[BoardEntry] = []
        self._unsent: list[dict[int, BoardEntry]] = [{} for _ in range(hosts)]
        self._unreported: list[list[int]] = [[] for _ in range(hosts)]

    def add(self, entry: BoardEntry) -> Shared[Any]:
        index = len(self.entries)
        handle = self._place(index, entry) if isinstance(entry, Post | Deferred) else Shared(index)
        self.entries.append(replace(entry, payloads=()) if isinstance(entry, Post) else entry)
        for unsent in self._unsent:
            unsent[index] = entry
        return handle

    def drop_unreachable(self) -> None:
        """Forget what was freed before it could be sent, unless a later entry needs it."""
        if not (freed := self._take_freed()):
            return
        for unsent, unreported in zip(self._unsent, self._unreported, strict=True):
            needed: set[int] = set()
            for index, entry in reversed(list(unsent.items())):
                if index in needed or index in self._nodes or callable(entry):
                    needed.update(entry.inputs if isinstance(entry, Deferred) else ())
                else:
                    del unsent[index]
            unreported += freed

    def news_for(self, host: int) -> tuple[dict[int, BoardEntry], list[int]]:
        """The entries that this host has not had, and those that the center has since freed."""
        news = self._unsent[host], self._unreported[host]
        self._unsent[host], self._unreported[host] = {}, []
        return news

    def forget_values(self) -> None:
        """Whatever a user's code could have changed will be computed afresh."""
        for node in list(self._nodes.values()):
            if node.may_be_recomputed:
                node.value = NOT_COMPUTED
        self._watched.clear()
        self._changes.clear()

    def _after_computing(self, node: LiveEntry, *, is_bundled: bool) -> None:
        node.may_be_recomputed = not is_bundled or any(i.may_be_recomputed for i in node.inputs)
        if not node.may_be_recomputed:
            node.inputs = []


class HostBoard(Board):
    """It keeps an entry until the center has freed it, and no player here holds a handle to it."""

    def __init__(self, setting: object, decode: Callable[[Post], dict[int, Any]]) -> None:
        super().__init__(setting, decode)
        self.code: dict[int, Callable[..., Any]] = {}
        self._held_by_center: dict[int, Shared[Any]] = {}

    def receive(self, entries: Mapping[int, BoardEntry], freed: Sequence[int]) -> None:
        for index, entry in entries.items():
            if isinstance(entry, Post | Deferred):
                self._held_by_center[index] = self._place(index, entry)
            else:
                self.code[index] = entry
        for index in freed:
            self._held_by_center.pop(index, None)
        self._take_freed()

    def _stop_watching(self, index: int, arrays: Sequence[NDArray[Any]]) -> None:
        """Players may have kept these arrays, so a later change must still fail."""
        super()._stop_watching(index, arrays)
        for each in arrays:
            each.flags.writeable = False
