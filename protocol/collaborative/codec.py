"""Messages to msgpack bytes and back. A message is the array of its fields."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import starmap
from operator import attrgetter, countOf
from typing import Any

import msgpack

from pacwire.errors import ProtocolError
from pacwire.protocol.collaborative.board import Post, Shared
from pacwire.protocol.collaborative.field_codec import Price, total
from pacwire.protocol.collaborative.messages import layout_of
from pacwire.protocol.collaborative.setting import Setting

HandleMaker = Callable[[int], Shared[Any]]


class Codec:
    """Encodes, decodes and prices one class of message."""

    def __init__(self, kind: type, setting: Setting, handle: HandleMaker = Shared) -> None:
        self._kind = kind
        try:
            self._field_codecs = {
                name: field(setting) for name, field in layout_of(kind).fields.items()
            }
        except ValueError as error:
            raise ProtocolError(f"{kind.__name__}: {error}") from None
        for name, codec in self._field_codecs.items():
            if codec.unpack is Shared:
                self._field_codecs[name] = codec._replace(unpack=handle)
        self._packer = msgpack.Packer()
        prices = [codec.price for codec in self._field_codecs.values()]
        fixed = [price for price in prices if not callable(price)]
        self._fixed_price = total(fixed) if len(fixed) == len(prices) else None

    def encode(self, messages: Sequence[Any]) -> list[bytes]:
        """A payload for each message, made a field at a time to keep the loops out of Python."""
        if countOf(map(type, messages), self._kind) < len(messages):
            stranger = next(type(each) for each in messages if type(each) is not self._kind)
            raise ProtocolError(
                f"expected the message {self._kind.__name__}, not {stranger.__name__}"
            )
        columns = []
        for name, codec in self._field_codecs.items():
            try:
                columns.append(codec.pack(list(map(attrgetter(name), messages))))
            except (TypeError, ValueError) as error:
                raise ProtocolError(f"{self._kind.__name__}.{name}: {error}") from None
        rows = zip(*columns, strict=True) if columns else [()] * len(messages)
        return list(map(self._packer.pack, rows))

    def decode(self, payloads: Sequence[bytes]) -> Iterator[Any]:
        """The messages, each made only when it is asked for."""
        rows: Iterable[Any] = map(msgpack.unpackb, payloads)
        if self._fixed_price is not None:  # so they are small, and one call reads them all
            header = self._packer.pack_array_header(len(payloads))
            rows = msgpack.unpackb(header + b"".join(payloads), use_list=False)
        return self._messages(rows)

    def receive(self, payloads: Sequence[bytes]) -> tuple[Price | list[Price], Iterator[Any]]:
        """`prices` and `decode` together, so that each payload is parsed once."""
        if self._fixed_price is not None:
            return self._fixed_price, self.decode(payloads)
        rows = list(map(msgpack.unpackb, payloads))
        return list(map(self._price, rows)), self._messages(rows)

    def _messages(self, rows: Iterable[Any]) -> Iterator[Any]:
        if any(codec.unpack for codec in self._field_codecs.values()):
            rows = map(self._unpacked, rows)
        return starmap(self._kind, rows)

    def _unpacked(self, row: list[Any]) -> list[Any]:
        fields = zip(self._field_codecs.values(), row, strict=True)
        return [codec.unpack(raw) if codec.unpack else raw for codec, raw in fields]

    def prices(self, payloads: Sequence[bytes]) -> Price | list[Price]:
        """One price for all the payloads, or one each. It is read from the bytes themselves."""
        if self._fixed_price is not None:
            return self._fixed_price
        return [self._price(msgpack.unpackb(payload)) for payload in payloads]

    def _price(self, row: list[Any]) -> Price:
        fields = zip(self._field_codecs.values(), row, strict=True)
        return total([codec.price_of(raw) for codec, raw in fields])


class Codecs(dict[type, Codec]):
    """One party's codecs, made when first needed. `handle` makes a handle that it receives."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self.handle: HandleMaker = Shared

    def __missing__(self, kind: type) -> Codec:
        self[kind] = Codec(kind, self._setting, self.handle)
        return self[kind]

    def decode(self, post: Post) -> dict[int, Any]:
        if post.kind is None:
            return {}
        return dict(zip(post.players, self[post.kind].decode(post.payloads), strict=True))
