"""How one type of field is packed and priced."""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple, Protocol

from pacwire.protocol.collaborative.setting import Setting


class Price(NamedTuple):
    """`examples` are priced at the setting's width, and `coded_examples` at their `coded_bits`."""

    examples: int = 0
    other_bits: int = 0
    coded_examples: int = 0
    coded_bits: int = 0


class FieldCodec(NamedTuple):
    """A field type in one setting. A price that varies is read from the packed value.

    `pack` takes a column of values at once; `unpack` and `price` take one packed value.
    """

    pack: Callable[[Collection[Any]], list[Any]]
    unpack: Callable[[Any], Any] | None
    price: Price | Callable[[Any], Price]

    def price_of(self, packed: Any) -> Price:
        return self.price(packed) if callable(self.price) else self.price


class FieldType(Protocol):
    def __call__(self, setting: Setting, /) -> FieldCodec: ...


def total(prices: list[Price]) -> Price:
    return Price(*map(sum, zip(*prices, strict=True)))


def each(pack: Callable[[Any], Any]) -> Callable[[Collection[Any]], list[Any]]:
    return lambda values: list(map(pack, values))
