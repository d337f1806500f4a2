"""The broadcast board: posted replies, and what everybody can compute from them.

The center and each host keep their own copy, built from the same entries in the same order.
"""

import inspect
import random
from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from pacwire.errors import ProtocolError
from pacwire.protocol.frozen import state_digest
from pacwire.protocol.ledger import Amount

T_co = TypeVar("T_co", covariant=True)


@dataclass(frozen=True, slots=True)
class Shared(Generic[T_co]):
    """A handle to a value that every party can compute from the board. It costs no bits."""

    _index: int


@dataclass(frozen=True, eq=False)
class Post:
    """One round's replies, as the bytes that were charged, with the `bits` of each."""

    kind: type | None
    players: Sequence[int]
    payloads: Sequence[bytes]
    bits: Amount = 0
    phase: str = ""


@dataclass(frozen=True)
class Deferred:
    """A function, and the board entries that are its arguments."""

    function: Callable[..., Any]
    inputs: tuple[int, ...]


# Code is posted too, so that each class or function reaches a host once.
BoardEntry = Post | Deferred | Callable[..., Any]


class Replies(Mapping[int, T_co]):
    """One round's replies by player, in player order. Pass it to `Network.share`."""

    def __init__(self, post: Post, decoded: dict[int, T_co], number: int = 0) -> None:
        self._post = post
        self._round = number
        self._decoded = decoded
        self._handle: Shared[Mapping[int, T_co]] | None = None

    def __getitem__(self, player: int) -> T_co:
        return self._decoded[player]

    def __iter__(self) -> Iterator[int]:
        return iter(self._decoded)

    def __len__(self) -> int:
        return len(self._decoded)

    def items(self) -> ItemsView[int, T_co]:
        """Each player and its reply."""
        return self._decoded.items()

    def values(self) -> ValuesView[T_co]:
        """The replies."""
        return self._decoded.values()


class Change(NamedTuple):
    changer: str
    maker: str

    def error(self) -> ProtocolError:
        return ProtocolError(
            f"{self.changer} changed the shared value that {self.maker} made. Others read that "
            "same object, so the change would travel free. Change a copy, or send a message."
        )


class Board:
    """A value that a user's function made is watched, since all who read it get the same object."""

    def __init__(self, setting: object, decode: Callable[[Post], dict[int, Any]]) -> None:
        self.entries: list[BoardEntry] = []
        self.used_global_randomness: set[str] = set()
        self._setting = setting
        self._decode = decode
        self._values: dict[int, Any] = {}
        self._states: dict[int, bytes] = {}
        self._recently_read: set[int] = set()
        self._changes: dict[int, Change] = {}

    def add(self, entry: BoardEntry) -> int:
        self.entries.append(entry)
        return len(self.entries) - 1

    def read(self, handle: Shared[T_co]) -> T_co:
        """The handle's value, computed at most once on this copy of the board."""
        if not isinstance(handle, Shared):
            raise ProtocolError(f"read takes a handle from share, not {type(handle).__name__}")
        # A stack and not recursion: boosting chains hundreds of handles.
        pending = [handle._index]
        while handle._index not in self._values:
            deferred = self.entries[pending[-1]]
            if not isinstance(deferred, Deferred):
                raise ProtocolError("this handle did not come from share")
            missing = [i for i in deferred.inputs if self._is_pending(i)]
            if missing:
                pending += missing
            elif (index := pending.pop()) not in self._values:
                self._compute(index, deferred)
        self._recently_read.add(handle._index)
        value: T_co = self._values[handle._index]
        return value

    def changed(self, *, recently: bool = False) -> Change | None:
        """The first value that was changed. `recently` looks only at those just read."""
        watched = self._recently_read & self._states.keys() if recently else self._states
        for i in watched:
            if state_digest(self._values[i]) != self._states[i]:
                self._changes.setdefault(i, Change("a player", self._name(i)))
        self._recently_read.clear()
        return self._changes[min(self._changes)] if self._changes else None

    def without_values(self) -> "Board":
        """The same entries, with nothing computed yet."""
        board = Board(self._setting, self._decode)
        board.entries = self.entries
        return board

    def _compute(self, index: int, deferred: Deferred) -> None:
        inputs = list(map(self._get, deferred.inputs))
        if is_bundled_function(deferred.function):
            self._values[index] = deferred.function(self._setting, *inputs)
            return
        before = {i: state_digest(self._values[i]) for i in deferred.inputs if i in self._values}
        random_state = _global_random_state()
        value = deferred.function(self._setting, *inputs)
        if _global_random_state() != random_state:
            self.used_global_randomness.add(self._name(index))
        for i, state in before.items():
            if state_digest(self._values[i]) != state:
                self._changes[i] = Change(f"the shared function {self._name(index)}", self._name(i))
                raise self._changes[i].error()
        self._values[index] = value
        self._states[index] = state_digest(value)

    def _name(self, index: int) -> str:
        return cast(Deferred, self.entries[index]).function.__name__

    def _is_pending(self, index: int) -> bool:
        return isinstance(self.entries[index], Deferred) and index not in self._values

    def _get(self, index: int) -> Any:
        entry = self.entries[index]
        if isinstance(entry, Post):
            return MappingProxyType(self._decode(entry))
        return self._values[index]


def place_on_board(handle: Shared[Any]) -> int:
    return handle._index


def is_bundled_function(function: Callable[..., Any]) -> bool:
    """Watching costs time, and a test watches the bundled protocols once for all."""
    return function.__module__.startswith("pacwire.center.")


def _global_random_state() -> tuple[Any, ...]:
    state: Any = np.random.get_state()
    return state[1][0], state[2], random.getstate()


def require_plain(code: object, role: str) -> None:
    """Refuse code that could carry one of the center's values to the players uncharged."""
    is_code = inspect.isfunction(code) or inspect.isclass(code)
    if not is_code or "<locals>" in getattr(code, "__qualname__", ""):
        raise ProtocolError(
            f"{role} must be defined at the top level of a module, and "
            f"{getattr(code, '__name__', type(code).__name__)} is not: a closure could carry "
            "values that nobody paid for. Put them in a message's fields."
        )
