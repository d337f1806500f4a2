"""What two parties could both reach is frozen or, where it cannot be, watched for changes."""

import copy
import dataclasses
import hashlib
import io
import pickle
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np
from numpy.typing import NDArray

from pacwire.errors import ProtocolError
from pacwire.protocol.setting import BaseSetting

S = TypeVar("S", bound=BaseSetting)


class _Frozen:
    name: str

    def refuse(self, *arguments: Any, **named: Any) -> NoReturn:
        raise ProtocolError(
            f"{self.name} cannot be changed: other parties and trials read it too. Change a copy, "
            "or use me.memory."
        )


class FrozenDict(_Frozen, dict[Any, Any]):
    __setitem__ = __delitem__ = __ior__ = _Frozen.refuse
    clear = pop = popitem = update = _Frozen.refuse

    def setdefault(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else self.refuse()

    def __reduce__(self) -> Any:
        return dict, (dict(self),)  # a copy is the copier's own


class FrozenList(_Frozen, list[Any]):
    __setitem__ = __delitem__ = __iadd__ = __imul__ = _Frozen.refuse
    append = clear = extend = insert = pop = remove = reverse = sort = _Frozen.refuse

    def __reduce__(self) -> Any:
        return list, (list(self),)


def frozen(value: Any, name: str) -> Any:
    """Dicts and lists, at any depth, that refuse a change and say what they are."""
    held: FrozenDict | FrozenList
    if isinstance(value, dict):
        held = FrozenDict({key: frozen(each, f"{name}.{key}") for key, each in value.items()})
    elif isinstance(value, list):
        held = FrozenList(frozen(each, name) for each in value)
    else:
        return value
    held.name = name
    return held


class ReadOnly(Generic[S]):
    """One party's own copy of a setting, with read-only arrays and options."""

    def __init__(self, setting: S) -> None:
        fields = {f.name: _copied(getattr(setting, f.name)) for f in dataclasses.fields(setting)}
        options = {name: frozen(value, f"options.{name}") for name, value in fields["options"]}
        fields["options"] = setting.options.model_copy(update=options)
        self.setting = replace(setting, **fields)
        self._states = {name: state_digest(value) for name, value in fields.items()}

    def require_unchanged(self) -> None:
        for name, state in self._states.items():
            if state_digest(getattr(self.setting, name)) != state:
                raise ProtocolError(
                    f"setting.{name} was changed. Every party holds the setting, so a change "
                    "would travel free. Change a copy."
                )


def array_names(value: Any, name: str = "setting") -> Iterator[str]:
    """The arrays in a setting, as a protocol would spell them."""
    if isinstance(value, np.ndarray):
        yield name
    elif dataclasses.is_dataclass(value):
        for each in dataclasses.fields(value):
            yield from array_names(getattr(value, each.name), f"{name}.{each.name}")


def _copied(value: Any) -> Any:
    copies: dict[int, Any] = {}
    with suppress(
        TypeError, pickle.PicklingError
    ):  # it holds a lock or a file, and is only watched
        value = copy.deepcopy(value, copies)
    for each in copies.values():
        if isinstance(each, np.ndarray):
            each.flags.writeable = False
    return value


def state_digest(value: Any) -> bytes:
    """It differs, within one process, once anything in the value has changed."""
    digest = hashlib.blake2b(digest_size=16)
    _StatePickler(SimpleNamespace(write=digest.update), protocol=5).dump(value)
    return digest.digest()


def arrays_in(value: Any) -> list[NDArray[Any]]:
    """The NumPy arrays that a value holds, at any depth."""
    finder = _ArrayFinder(io.BytesIO(), protocol=5)
    finder.arrays = []
    finder.dump(value)
    return finder.arrays


class _StatePickler(pickle.Pickler):
    """What it writes is hashed, and never read back."""

    def reducer_override(self, value: Any) -> Any:
        if value is int:
            return NotImplemented
        if isinstance(value, type | FunctionType | ModuleType) or _counts_its_calls(value):
            return int, (id(value),)
        try:
            reduced = value.__reduce_ex__(5)
        except Exception:
            return int, (id(value),)
        if isinstance(reduced, str):
            return int, (id(value),)
        state = reduced[2] if len(reduced) > 2 else None
        if isinstance(state, dict):
            state = {k: v for k, v in state.items() if not _is_cache(value, k)} or None
        contents = [list(each or ()) for each in reduced[3:5]]
        return int, (id(type(value)),), (reduced[1], state, contents)


class _ArrayFinder(_StatePickler):
    arrays: list[NDArray[Any]]

    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, np.ndarray):
            return super().reducer_override(value)
        self.arrays.append(value)
        return int, ()


def _is_cache(value: Any, name: Any) -> bool:
    return isinstance(getattr(type(value), str(name), None), cached_property)


def _counts_its_calls(value: Any) -> bool:
    """scikit-learn's search trees tally their queries, which changes no prediction."""
    return hasattr(type(value), "get_n_calls")
