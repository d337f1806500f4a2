"""The fields that carry models and coded rows. Each is priced by its real packed size."""

import math
import operator
from dataclasses import dataclass
from typing import Any, get_args, get_origin

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.exp_golomb import decode_integers, encode_integers
from pacwire.learning.labels import BINARY, pack_bits, unpack_bits
from pacwire.protocol.collaborative.field_codec import FieldCodec, Price, each
from pacwire.protocol.collaborative.setting import Setting
from pacwire.protocol.privacy.mechanisms import Released

# The types and shapes of a code's parts are free, as a message's length is, so they must be few.
MOST_PARTS = 8
MOST_DIMENSIONS = 4
BOOLEAN = np.dtype(np.bool_).str


@dataclass(frozen=True)
class CodedRows:
    """`count` examples in a code of the protocol's own. They count as sent, at 8 bits a byte."""

    count: int
    code: bytes


@dataclass(frozen=True)
class Encoded:
    """What a compressor gave: bytes, an array or a number, or a tuple of a few of those."""

    code: Any


def is_array(annotation: Any) -> bool:
    origin = get_origin(annotation) or annotation
    return origin is np.ndarray or origin is NDArray


def declared_dtype(annotation: Any) -> np.dtype[Any] | None:
    """The T of `NDArray[T]`, if it is one type and not a kind."""
    scalar = (get_args(annotation) or [Any])[-1]
    scalar = (get_args(scalar) or [scalar])[0] if get_origin(scalar) is np.dtype else scalar
    return np.dtype(scalar) if scalar in np.sctypeDict.values() else None


def array(declared: np.dtype[Any] | None, *, writable: bool = True) -> FieldCodec:
    """An entry costs its dtype's width, and a Boolean one bit. Only reals may be rounded to fit."""

    def pack(value: Any) -> tuple[str, tuple[int, ...], Any]:
        given = np.asarray(value)
        if given.dtype.kind in "OVT":
            raise TypeError(f"an array of {given.dtype} has no price")
        sent = given
        if declared is not None and given.dtype != declared:
            with np.errstate(all="ignore"):
                sent = given.astype(declared)
            kept = (
                np.isfinite(sent) == np.isfinite(given)
                if sent.dtype.kind in "fc"
                else sent == given
            )
            if not np.all(kept):
                raise ValueError(f"some entries do not fit in {sent.dtype}")
        flat = np.packbits(sent) if sent.dtype.kind == "b" else sent.ravel().view(np.uint8)
        return sent.dtype.str, sent.shape, flat.data

    def unpack(packed: Any) -> NDArray[Any]:
        dtype, shape, data = packed
        if dtype == BOOLEAN:
            return BINARY.unpack(data, math.prod(shape)).reshape(shape)
        received = np.frombuffer(data, dtype).reshape(shape)
        return received.copy() if writable else received

    return FieldCodec(each(pack), unpack, lambda packed: Price(0, _array_bits(packed)))


def _array_bits(packed: Any) -> int:
    dtype, shape, data = packed
    return int(math.prod(shape)) if dtype == BOOLEAN else 8 * len(data)


def small_numbers(most: int) -> FieldCodec:
    bits = most.bit_length()
    if not 1 <= bits < 64:
        raise ValueError(f"an array's UpTo must be from 1 to 2⁶³ − 1, not {most}")

    def pack(value: Any) -> tuple[tuple[int, ...], bytes]:
        given = np.asarray(value)
        if (
            given.dtype.kind not in "biu"
            or not 0 <= given.min(initial=0) <= given.max(initial=0) <= most
        ):
            raise ValueError(f"its entries must be whole numbers in 0..{most}")
        return given.shape, pack_bits(given.ravel(), bits)

    def unpack(packed: Any) -> NDArray[Any]:
        shape, data = packed
        return unpack_bits(data, bits, math.prod(shape)).astype(np.int64, copy=False).reshape(shape)

    return FieldCodec(
        each(pack), unpack, lambda packed: Price(other_bits=bits * math.prod(packed[0]))
    )


def _bytes(value: Any) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise TypeError(f"{type(value).__name__} is not bytes")
    return bytes(value)


def raw_bytes(setting: Setting) -> FieldCodec:
    return FieldCodec(each(_bytes), None, lambda packed: Price(other_bits=8 * len(packed)))


def encoded(setting: object = None) -> FieldCodec:
    """Each part costs what an array of it would. Arrays arrive read-only, which saves a copy."""
    arrays = array(None, writable=False)

    def pack_part(part: Any) -> Any:
        if isinstance(part, bytes | bytearray):
            return bytes(part)
        values = np.asarray(part)
        if values.dtype.kind not in "biufc" or values.ndim > MOST_DIMENSIONS:
            raise TypeError(
                f"encode must return bytes, numbers or arrays of at most {MOST_DIMENSIONS} "
                f"dimensions, alone or in a tuple, and not {part!r:.60}"
            )
        # An empty array costs nothing, so its shape must not carry numbers.
        return arrays.pack([values if values.size else values.ravel()])[0]

    def pack(value: Encoded) -> tuple[bool, list[Any]]:
        parts = value.code if (is_tuple := isinstance(value.code, tuple)) else (value.code,)
        if len(parts) > MOST_PARTS:
            raise ValueError(f"encode may return at most {MOST_PARTS} parts: concatenate them")
        return is_tuple, list(map(pack_part, parts))

    def unpack_part(part: Any) -> Any:
        assert arrays.unpack
        return part if isinstance(part, bytes) else arrays.unpack(part)[()]

    def unpack(packed: Any) -> Encoded:
        is_tuple, parts = packed
        return Encoded(tuple(map(unpack_part, parts)) if is_tuple else unpack_part(parts[0]))

    def bits(part: Any) -> int:
        return 8 * len(part) if isinstance(part, bytes) else _array_bits(part)

    return FieldCodec(each(pack), unpack, lambda packed: Price(0, sum(map(bits, packed[1]))))


def coded_rows(setting: Setting) -> FieldCodec:
    def pack(rows: Any) -> tuple[int, bytes]:
        if not isinstance(rows, CodedRows) or operator.index(rows.count) < 0:
            raise TypeError(f"{type(rows).__name__} is not CodedRows, with a count of 0 or more")
        return operator.index(rows.count), _bytes(rows.code)

    def price(packed: Any) -> Price:
        return Price(coded_examples=packed[0], coded_bits=8 * len(packed[1]))

    return FieldCodec(each(pack), lambda packed: CodedRows(*packed), price)


def released(setting: Setting) -> FieldCodec:
    """Noisy sums are mostly small, so they travel in an exponential Golomb code."""

    def pack(value: Any) -> tuple[tuple[int, ...], int, bytes]:
        if not isinstance(value, Released):
            raise TypeError(f"{type(value).__name__} is not a value from me.release")
        bits = encode_integers(value.steps)
        return value.steps.shape, len(bits), pack_bits(bits, 1)

    def unpack(packed: Any) -> Released:
        shape, length, data = packed
        steps = decode_integers(unpack_bits(data, 1, length), math.prod(shape))
        return Released(np.asarray(steps, np.int64).reshape(shape))

    def price(packed: Any) -> Price:
        return Price(other_bits=packed[1])

    return FieldCodec(each(pack), unpack, price)


def model(setting: Setting) -> FieldCodec:
    hypotheses: Any = setting.hypotheses
    if not all(hasattr(hypotheses, name) for name in ("pack", "unpack", "bits")):
        raise ValueError(f"{type(hypotheses).__name__} needs pack, unpack and bits to send a model")
    return FieldCodec(
        each(lambda h: _bytes(hypotheses.pack(h))),
        hypotheses.unpack,
        lambda packed: Price(other_bits=hypotheses.bits(packed)),
    )
