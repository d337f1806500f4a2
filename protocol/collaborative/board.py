"""The broadcast board: posted replies, and what everybody can compute from them.

The center and each host keep their own copy. A handle holds its entry, and an entry holds those
that it is computed from until it has its value. So Python itself frees whatever no handle can
reach. The center tells each host which entries it has let go.
"""

import inspect
import random
from collections.abc import Callable, ItemsView, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any, Generic, NamedTuple, TypeVar, cast
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import ProtocolError
from pacwire.protocol.frozen import arrays_in, state_digest
from pacwire.protocol.ledger import CENTER, Amount

T_co = TypeVar("T_co", covariant=True)
BUNDLED_MODULES = ("pacwire.center.", "pacwire.protocol.compression.")
MOST_BYTES_WATCHED = 2**15  # in a value that no handle reaches any more
NOT_COMPUTED = object()


@dataclass(frozen=True, slots=True)
class Shared(Generic[T_co]):
    """A handle to a value that every party can compute from the board. It costs no bits."""

    _index: int
    _node: "LiveEntry | None" = field(default=None, compare=False, repr=False)

    def __deepcopy__(self, memo: Any) -> "Shared[T_co]":
        return self

    def __copy__(self) -> "Shared[T_co]":
        return self

    def __reduce__(self) -> Any:
        return Shared, (self._index,)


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


class LiveEntry:
    """An entry that a handle can still reach. When it is freed, it adds its index to `freed`."""

    def __init__(
        self, index: int, entry: Post | Deferred, inputs: list["LiveEntry"], freed: list[int]
    ) -> None:
        self.index = index
        self.entry = entry
        self.inputs = inputs
        self.value: Any = NOT_COMPUTED
        self.may_be_recomputed = False
        self._freed = freed

    def __del__(self) -> None:
        self._freed.append(self.index)

    @property
    def is_pending(self) -> bool:
        return isinstance(self.entry, Deferred) and self.value is NOT_COMPUTED

    @property
    def name(self) -> str:
        return cast(Deferred, self.entry).function.__name__


class _Watched(NamedTuple):
    value: Any
    state: bytes
    maker: str


class Board:
    """A value that a user's function made is watched, since all who read it get the same object."""

    def __init__(self, setting: object, decode: Callable[[Post], dict[int, Any]]) -> None:
        self.used_global_randomness: set[str] = set()
        self._setting = setting
        self._decode = decode
        self._nodes: WeakValueDictionary[int, LiveEntry] = WeakValueDictionary()
        self._freed: list[int] = []
        self._watched: dict[int, _Watched] = {}
        self._recently_read: set[int] = set()
        self._changes: dict[int, Change] = {}

    def handle(self, index: int) -> Shared[Any]:
        """A handle that keeps the entry at this place."""
        return Shared(index, self._nodes.get(index))

    def read(self, handle: Shared[T_co]) -> T_co:
        """The handle's value, computed at most once on this copy of the board."""
        if not isinstance(handle, Shared):
            raise ProtocolError(f"read takes a handle from share, not {type(handle).__name__}")
        node = self._nodes.get(handle._index)
        if node is None or not isinstance(node.entry, Deferred):
            raise ProtocolError("this handle did not come from share")
        # A stack and not recursion: boosting chains hundreds of handles.
        pending = [node]
        while node.is_pending:
            if missing := [each for each in pending[-1].inputs if each.is_pending]:
                pending += missing
            elif (ready := pending.pop()).is_pending:
                self._compute(ready)
        self._recently_read.add(handle._index)
        return cast(T_co, node.value)

    def changed(self, *, recently: bool = False) -> Change | None:
        """The first value that was changed. `recently` looks only at those just read."""
        for index in self._recently_read & self._watched.keys() if recently else self._watched:
            self._check(index)
        self._recently_read.clear()
        return self._changes[min(self._changes)] if self._changes else None

    def _place(self, index: int, entry: Post | Deferred) -> Shared[Any]:
        inputs = [self._nodes.get(i) for i in (entry.inputs if isinstance(entry, Deferred) else ())]
        if None in inputs:
            raise ProtocolError("this handle did not come from share")
        node = self._nodes[index] = LiveEntry(
            index, entry, cast(list[LiveEntry], inputs), self._freed
        )
        return Shared(index, node)

    def _check(self, index: int) -> None:
        value, state, maker = self._watched[index]
        if state_digest(value) != state:
            self._changes.setdefault(index, Change("a player", maker))

    def _take_freed(self) -> list[int]:
        """The entries freed since the last call. A large value gets a last check and is dropped."""
        freed = [self._freed.pop() for _ in range(len(self._freed))]
        for index in self._watched.keys() & freed:
            arrays = arrays_in(self._watched[index].value)
            if sum(each.nbytes for each in arrays) > MOST_BYTES_WATCHED:
                self._check(index)
                self._stop_watching(index, arrays)
        return freed

    def _stop_watching(self, index: int, arrays: Sequence[NDArray[Any]]) -> None:
        del self._watched[index]

    def _compute(self, node: LiveEntry) -> None:
        function = cast(Deferred, node.entry).function
        inputs = list(map(self._value_of, node.inputs))
        # A post is as much the user's as its class of message is.
        source = node.inputs[0].entry if function is the_centers_post else None
        if is_bundled := is_bundled_function(getattr(source, "kind", function)):
            node.value = function(self._setting, *inputs)
        else:
            node.value = self._compute_watched(node, function, inputs)
        self._after_computing(node, is_bundled=is_bundled)

    def _compute_watched(
        self, node: LiveEntry, function: Callable[..., Any], inputs: list[Any]
    ) -> Any:
        computed = [each for each in node.inputs if isinstance(each.entry, Deferred)]
        before = [state_digest(each.value) for each in computed]
        random_state = _global_random_state()
        value = function(self._setting, *inputs)
        if _global_random_state() != random_state:
            self.used_global_randomness.add(node.name)
        for each, state in zip(computed, before, strict=True):
            if state_digest(each.value) != state:
                self._changes[each.index] = Change(f"the shared function {node.name}", each.name)
                raise self._changes[each.index].error()
        self._watched[node.index] = _Watched(value, state_digest(value), node.name)
        return value

    def _after_computing(self, node: LiveEntry, *, is_bundled: bool) -> None:
        node.inputs = []

    def _value_of(self, node: LiveEntry) -> Any:
        if isinstance(node.entry, Post):
            return MappingProxyType(self._decode(node.entry))
        return node.value


def the_centers_post(setting: object, posted: Mapping[int, T_co]) -> T_co:
    return posted[CENTER]


def place_on_board(handle: Shared[Any]) -> int:
    return handle._index


def is_bundled_function(function: Callable[..., Any]) -> bool:
    """Watching costs time, and a test watches the bundled protocols once for all."""
    return function.__module__.startswith(BUNDLED_MODULES)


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
