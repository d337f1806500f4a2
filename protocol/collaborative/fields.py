"""The types that a message's fields may have, and their prices.

Each type packs a value into no more information than it charges for, or raises.
"""

import math
import operator
import struct
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from numbers import Real
from typing import Annotated, Any, cast, get_args, get_origin

import numpy as np

from pacwire.learning import Hypothesis
from pacwire.learning.sample import Sample
from pacwire.protocol.collaborative.board import Shared
from pacwire.protocol.collaborative.bulk import (
    CodedRows,
    Encoded,
    array,
    coded_rows,
    declared_dtype,
    encoded,
    is_array,
    model,
    raw_bytes,
    released,
    small_numbers,
)
from pacwire.protocol.collaborative.field_codec import FieldCodec, FieldType, Price, each, total
from pacwire.protocol.collaborative.setting import Setting
from pacwire.protocol.privacy.mechanisms import Released

WORD_BITS = 64
LOWEST_OCTAVE = -28
OCTAVES = 32


def _whole_numbers(low: int, high: int) -> FieldCodec:
    def pack(values: Collection[Any]) -> list[int]:
        numbers = list(map(operator.index, values))
        for extreme in min(numbers, default=low), max(numbers, default=low):
            if not low <= extreme <= high:
                raise ValueError(f"{extreme} is outside {low}..{high}")
        return numbers

    return FieldCodec(pack, None, Price(other_bits=(high - low).bit_length()))


@dataclass(frozen=True)
class UpTo:
    """`Annotated[int, UpTo(M)]` is a whole number in 0..M, at ⌈log2(M + 1)⌉ bits.

    M is a number, or a function of the public `Setting`. It bounds an array's entries too.
    """

    most: int | Callable[[Setting], int]

    def __call__(self, setting: Setting) -> FieldCodec:
        return _whole_numbers(0, _bound(self, setting))


def _bound(field: UpTo, setting: Setting) -> int:
    return operator.index(field.most(setting) if callable(field.most) else field.most)


@dataclass(frozen=True)
class Rounded:
    """`Annotated[float, Rounded(b)]` is a real from 0 to 16, rounded to b bits on a log scale.

    Zero stays zero; anything else is kept between 2⁻²⁸ and 16. At 10 bits the receiver's number is
    within 1.1% of the sender's, and at 64 it is exact. b may be a function of the `Setting`.
    """

    bits: int | Callable[[Setting], int]

    def __call__(self, setting: Setting) -> FieldCodec:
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

        return FieldCodec(each(pack), unpack, Price(other_bits=bits))


@dataclass(frozen=True)
class Signed:
    """`Annotated[float, Signed(b)]` is a real of either sign, rounded to b bits, from 10 to 64.

    Up to 32 these are the leading bits of a float32, and beyond that of a float64.
    """

    bits: int

    def __call__(self, setting: Setting) -> FieldCodec:
        if not 10 <= self.bits <= WORD_BITS:
            raise ValueError(f"Signed takes 10 to {WORD_BITS} bits, not {self.bits}")
        form = struct.Struct(">f" if self.bits <= 32 else ">d")
        dropped = 8 * form.size - self.bits

        def unpack(code: int) -> float:
            return float(form.unpack((code << dropped).to_bytes(form.size))[0])

        def pack(value: Any) -> int:
            with suppress(OverflowError, struct.error):
                code = (int.from_bytes(form.pack(value)) + (1 << dropped >> 1)) >> dropped
                if math.isfinite(value) and math.isfinite(unpack(code)):
                    return code
            raise ValueError(f"{value!r} is not a finite number that fits in {self.bits} bits")

        return FieldCodec(each(pack), unpack, Price(other_bits=self.bits))


def _bit(setting: Setting) -> FieldCodec:
    def pack(value: Any) -> bool:
        if not isinstance(value, bool | np.bool_):
            raise TypeError(f"{value!r} is not True or False")
        return bool(value)

    return FieldCodec(each(pack), None, Price(other_bits=1))


def _integer(setting: Setting) -> FieldCodec:
    checked = _whole_numbers(-(2 ** (WORD_BITS - 1)), 2 ** (WORD_BITS - 1) - 1)

    def pack(values: Collection[Any]) -> list[int]:
        numbers = list(map(operator.index, values))
        try:
            struct.pack(f"{len(numbers)}q", *numbers)  # the same check, in a quarter of the time
        except struct.error:
            return checked.pack(numbers)
        return numbers

    return checked._replace(pack=pack)


def _real(setting: Setting) -> FieldCodec:
    def pack(value: Any) -> float:
        if not isinstance(value, float | Real):
            raise TypeError(f"{value!r} is not a number")
        return float(value)

    return FieldCodec(each(pack), None, Price(other_bits=WORD_BITS))


def _examples(setting: Setting) -> FieldCodec:
    def pack(sample: Any) -> tuple[int, bytes, bytes]:
        if not isinstance(sample, Sample):
            raise TypeError(f"{type(sample).__name__} is not a Sample")
        return len(sample), setting.space.pack(sample.points), setting.labels.pack(sample.labels)

    def unpack(packed: Any) -> Sample:
        count, points, labels = packed
        return Sample(setting.space.unpack(points), setting.labels.unpack(labels, count))

    return FieldCodec(each(pack), unpack, lambda packed: Price(examples=packed[0]))


def shared(setting: Setting) -> FieldCodec:
    def pack(value: Any) -> int:
        if not isinstance(value, Shared):
            raise TypeError(f"{type(value).__name__} is not a handle from share")
        return operator.index(value._index)

    return FieldCodec(each(pack), Shared, Price())


@dataclass(frozen=True)
class _Many:
    item: FieldType

    def __call__(self, setting: Setting) -> FieldCodec:
        item = self.item(setting)
        if item.price == Price():
            raise ValueError("a tuple of items that cost nothing would carry its length for free")

        def pack(values: Any) -> list[Any]:
            # A generator would run here, after its player's draws had been counted.
            if not isinstance(values, Collection):
                raise TypeError(f"{type(values).__name__} is not a tuple")
            return item.pack(values)

        return FieldCodec(
            each(pack),
            lambda packed: tuple(map(item.unpack, packed) if item.unpack else packed),
            lambda packed: total([item.price_of(one) for one in packed]),
        )


_PLAIN: dict[Any, FieldType] = {
    bool: _bit,
    int: _integer,
    float: _real,
    Sample: _examples,
    Shared: shared,
    bytes: raw_bytes,
    Hypothesis: model,
    CodedRows: coded_rows,
    Released: released,
    Encoded: encoded,
}
_CONTENTS: dict[Any, str] = {
    _examples: "rows",
    coded_rows: "rows",
    model: "models",
    released: "noisy sums",
}
PRICED = (
    "bool, int, float, bytes, Annotated[int, UpTo(M)], Annotated[float, Rounded(b)], "
    "Annotated[float, Signed(b)], NDArray[dtype], Sample, CodedRows, Hypothesis, Released, Shared, "
    "another message, and tuple[T, ...]"
)


@dataclass(frozen=True)
class _Nested:
    """A message inside another, such as a model with a `predict` of its own."""

    kind: type
    parts: Mapping[str, FieldType]

    def __call__(self, setting: Setting) -> FieldCodec:
        codecs = {name: part(setting) for name, part in self.parts.items()}

        def pack(value: Any) -> list[Any]:
            if type(value) is not self.kind:
                raise TypeError(f"{type(value).__name__} is not a {self.kind.__name__}")
            return [codec.pack([getattr(value, name)])[0] for name, codec in codecs.items()]

        def unpack(packed: list[Any]) -> Any:
            parts = zip(codecs.values(), packed, strict=True)
            return self.kind(*(codec.unpack(raw) if codec.unpack else raw for codec, raw in parts))

        def price(packed: list[Any]) -> Price:
            return total([w.price_of(raw) for w, raw in zip(codecs.values(), packed, strict=True)])

        return FieldCodec(each(pack), unpack, price)


def contents_of(field_types: Iterable[FieldType]) -> list[str]:
    """The rows, models and noisy sums among these fields, at any depth."""
    found = []
    for each_type in field_types:
        if isinstance(each_type, _Many):
            found += contents_of([each_type.item])
        elif isinstance(each_type, _Nested):
            found += contents_of(each_type.parts.values())
        elif each_type in _CONTENTS:
            found.append(_CONTENTS[each_type])
    return list(dict.fromkeys(found))


def field_type(annotation: Any) -> FieldType | None:
    """How a field with this annotation travels, or None if it has no price."""
    origin = get_origin(annotation)
    arguments = get_args(annotation)
    if origin is Annotated:
        kind, rule = arguments[:2]
        if is_array(kind) and isinstance(rule, UpTo):
            return lambda setting: small_numbers(_bound(rule, setting))
        fits = (kind, type(rule)) in ((int, UpTo), (float, Rounded), (float, Signed))
        return cast(FieldType, rule) if fits else None
    if origin is tuple and arguments[1:] == (...,):
        item = field_type(arguments[0])
        return None if item is None or item is shared else _Many(item)
    if is_array(annotation):
        return lambda setting: array(declared_dtype(annotation))
    if layout := getattr(annotation, "__dict__", {}).get("__layout__"):
        parts = layout.fields
        return _Nested(annotation, parts) if parts and shared not in parts.values() else None
    return _PLAIN.get(origin or annotation)
