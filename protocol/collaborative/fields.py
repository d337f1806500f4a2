"""The types that a message's fields may have, and their prices.

Each type packs a value into no more information than it charges for, or raises.
"""

import math
import operator
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, NamedTuple, Protocol, get_args, get_origin

import numpy as np

from pacwire.learning.sample import Sample
from pacwire.protocol.collaborative.board import Shared
from pacwire.protocol.collaborative.setting import Setting

WORD_BITS = 64
LOWEST_OCTAVE = -28
OCTAVES = 32


class Price(NamedTuple):
    examples: int = 0
    other_bits: int = 0


class Wire(NamedTuple):
    """A field type in one setting. A price that varies is read from the packed value.

    `pack` takes a column of values at once; `unpack` and `price` take one packed value.
    """

    pack: Callable[[Collection[Any]], list[Any]]
    unpack: Callable[[Any], Any] | None
    price: Price | Callable[[Any], Price]

    def price_of(self, packed: Any) -> Price:
        return self.price(packed) if callable(self.price) else self.price


class FieldType(Protocol):
    def __call__(self, setting: Setting, /) -> Wire: ...


def total(prices: list[Price]) -> Price:
    return Price(*map(sum, zip(*prices, strict=True)))


def _each(pack: Callable[[Any], Any]) -> Callable[[Collection[Any]], list[Any]]:
    return lambda values: list(map(pack, values))


def _whole_numbers(low: int, high: int) -> Wire:
    def pack(values: Collection[Any]) -> list[int]:
        numbers = list(map(operator.index, values))
        for extreme in min(numbers, default=low), max(numbers, default=low):
            if not low <= extreme <= high:
                raise ValueError(f"{extreme} is outside {low}..{high}")
        return numbers

    return Wire(pack, None, Price(other_bits=(high - low).bit_length()))


@dataclass(frozen=True)
class UpTo:
    """`Annotated[int, UpTo(M)]` is a whole number in 0..M, at ⌈log2(M + 1)⌉ bits.

    M is a number, or a function of the public `Setting`.
    """

    most: int | Callable[[Setting], int]

    def __call__(self, setting: Setting) -> Wire:
        most = operator.index(self.most(setting) if callable(self.most) else self.most)
        return _whole_numbers(0, most)


@dataclass(frozen=True)
class Rounded:
    """`Annotated[float, Rounded(b)]` is a real from 0 to 16, rounded to b bits on a log scale.

    Zero stays zero; anything else is kept between 2⁻²⁸ and 16. At 10 bits the receiver's number is
    within 1.1% of the sender's, and at 64 it is exact. b may be a function of the `Setting`.
    """

    bits: int | Callable[[Setting], int]

    def __call__(self, setting: Setting) -> Wire:
        bits = operator.index(self.bits(setting) if callable(self.bits) else self.bits)
        if not 2 <= bits <= WORD_BITS:
            raise ValueError(f"Rounded takes 2 to {WORD_BITS} bits, not {bits}")
        if bits == WORD_BITS:
            return _real(setting)
        steps = 2**bits - 2

        def pack(value: Any) -> int:
            if not 0 <= value < math.inf:
                raise ValueError(f"{value} is not a finite number of 0 or more")
            if not value:
                return 0
            step = round((math.log2(value) - LOWEST_OCTAVE) / OCTAVES * steps)
            return 1 + min(max(step, 0), steps)

        def unpack(code: int) -> float:
            return math.exp2(LOWEST_OCTAVE + OCTAVES * (code - 1) / steps) if code else 0.0

        return Wire(_each(pack), unpack, Price(other_bits=bits))


def _bit(setting: Setting) -> Wire:
    def pack(value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{value!r} is not True or False")
        return bool(value)

    return Wire(_each(pack), None, Price(other_bits=1))


def _integer(setting: Setting) -> Wire:
    return _whole_numbers(-(2 ** (WORD_BITS - 1)), 2 ** (WORD_BITS - 1) - 1)


def _real(setting: Setting) -> Wire:
    def pack(value: Any) -> float:
        if not isinstance(value, float | Real):
            raise TypeError(f"{value!r} is not a number")
        return float(value)

    return Wire(_each(pack), None, Price(other_bits=WORD_BITS))


def _examples(setting: Setting) -> Wire:
    def pack(sample: Any) -> tuple[int, bytes, bytes]:
        if not isinstance(sample, Sample):
            raise TypeError(f"{type(sample).__name__} is not a Sample")
        return len(sample), setting.space.pack(sample.points), setting.labels.pack(sample.labels)

    def unpack(packed: Any) -> Sample:
        count, points, labels = packed
        return Sample(setting.space.unpack(points), setting.labels.unpack(labels, count))

    return Wire(_each(pack), unpack, lambda packed: Price(examples=packed[0]))


def handle(setting: Setting) -> Wire:
    def pack(value: Any) -> int:
        if not isinstance(value, Shared):
            raise TypeError(f"{type(value).__name__} is not a handle from share")
        return operator.index(value._index)

    return Wire(_each(pack), Shared, Price())


@dataclass(frozen=True)
class _Many:
    item: FieldType

    def __call__(self, setting: Setting) -> Wire:
        item = self.item(setting)
        if item.price == Price():
            raise ValueError("a tuple of items that cost nothing would carry its length for free")

        def pack(values: Any) -> list[Any]:
            # A generator would run here, after its player's draws had been counted.
            if not isinstance(values, Collection):
                raise TypeError(f"{type(values).__name__} is not a tuple")
            return item.pack(values)

        return Wire(
            _each(pack),
            lambda packed: tuple(map(item.unpack, packed) if item.unpack else packed),
            lambda packed: total([item.price_of(each) for each in packed]),
        )


_PLAIN: dict[Any, FieldType] = {
    bool: _bit,
    int: _integer,
    float: _real,
    Sample: _examples,
    Shared: handle,
}
PRICED = (
    "bool, int, float, Annotated[int, UpTo(M)], Annotated[float, Rounded(b)], Sample, Shared and "
    "tuple[T, ...]"
)


def field_type(annotation: Any) -> FieldType | None:
    """How a field with this annotation travels, or None if it has no price."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        fits = (arguments[0], type(arguments[1])) in ((int, UpTo), (float, Rounded))
        return arguments[1] if fits else None
    if origin is tuple and arguments[1:] == (...,):
        item = field_type(arguments[0])
        return None if item is None or item is handle else _Many(item)
    return _PLAIN.get(origin or annotation)
