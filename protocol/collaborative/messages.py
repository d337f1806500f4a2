"""The `@message` decorator. A request is a message that carries its own handler."""

import dataclasses
from types import NoneType
from typing import Any, NamedTuple, Protocol, TypeVar, dataclass_transform, get_args, get_type_hints

from pacwire.errors import ProtocolError
from pacwire.protocol.collaborative import fields
from pacwire.protocol.collaborative.board import require_plain
from pacwire.protocol.collaborative.field_codec import FieldType
from pacwire.protocol.collaborative.player import Player

T = TypeVar("T")
Reply_co = TypeVar("Reply_co", covariant=True)


class Request(Protocol[Reply_co]):
    def answer(self, me: Player) -> Reply_co: ...


class Layout(NamedTuple):
    """A message class's fields in order, and the class of its reply, which may be `optional`."""

    fields: dict[str, FieldType]
    reply: type | None
    optional: bool


@dataclass_transform()
def message(cls: type[T]) -> type[T]:
    """Make a class a dataclass whose fields are priced and can cross the network.

    A request also defines `answer(self, me)`, which runs at the player. Its return annotation is
    a message class defined earlier, or None, or `Reply | None` if a player may keep silent. A
    reply may say what it reveals, for reports, as in `discloses: ClassVar[str] = "sums"`.

    Args:
        cls: A class with annotated fields, defined at the top level of a module.

    Returns:
        The dataclass.

    Raises:
        ProtocolError: A field's type has no price.

    Example:
        >>> from pacwire.protocol import message
        >>> @message
        ... class Count:
        ...     rows: int
        >>> Count(3)
        Count(rows=3)
    """
    require_plain(cls, "A message class")
    # Not frozen, which would slow small rounds by a third: each receiver decodes its own copy.
    cls = dataclasses.dataclass(unsafe_hash=True, slots=True)(cls)
    hints = get_type_hints(cls, include_extras=True)
    priced = {}
    for field in dataclasses.fields(cls):  # type: ignore[arg-type]
        if (field_type := fields.field_type(hints[field.name])) is None:
            raise ProtocolError(
                f"{cls.__name__}.{field.name} has no price: its type is {hints[field.name]}, "
                f"and the priced types are {fields.PRICED}."
            )
        if field.kw_only or not field.init:
            raise ProtocolError(f"{cls.__name__}.{field.name} must be an ordinary argument.")
        priced[field.name] = field_type
    cls.__layout__ = Layout(priced, *_reply_class(cls))  # type: ignore[attr-defined]
    return cls


def layout_of(cls: Any) -> Layout:
    layout: Layout | None = getattr(cls, "__dict__", {}).get("__layout__")
    if layout is None:
        raise ProtocolError(f"{getattr(cls, '__name__', cls)} is not a @message class.")
    return layout


def contents_of(cls: type) -> list[str]:
    """What a reply reveals. Rows and models are known by their type, whatever it declares."""
    found = fields.contents_of(layout_of(cls).fields.values())
    if declared := getattr(cls, "discloses", None):
        return list(dict.fromkeys([*found, str(declared)]))
    return found or ([f"other values ({cls.__name__})"] if layout_of(cls).fields else [])


def _reply_class(cls: type) -> tuple[type | None, bool]:
    if not hasattr(cls, "answer"):
        return None, False
    reply: type | None = get_type_hints(cls.answer).get("return")
    if reply is NoneType:
        return None, False
    choices = get_args(reply)
    if optional := len(choices) == 2 and NoneType in choices:
        reply = next(choice for choice in choices if choice is not NoneType)
    # One fixed class: a choice among classes would tell the center something free.
    if not isinstance(reply, type) or not hasattr(reply, "__layout__"):
        raise ProtocolError(
            f"{cls.__name__}.answer must be annotated to return one @message class, or None"
            + (f", and {reply.__name__} is not one." if isinstance(reply, type) else ".")
        )
    if fields.shared in layout_of(reply).fields.values():
        raise ProtocolError(
            f"{reply.__name__} is a reply, so it cannot hold a Shared: which handle a player "
            "picks is information. Send an UpTo index."
        )
    return reply, optional
