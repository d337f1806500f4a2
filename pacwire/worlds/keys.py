"""The types of the `[world]` keys that name files, columns and values."""

import os
from collections.abc import Callable
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from pacwire.errors import InputError
from pacwire.protocol.options import ConfigModel


def _typed_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | np.generic) else value


def _name_of(source: Any) -> str | None:
    if isinstance(source, str | os.PathLike):
        return os.fspath(source)
    return None if source is None else "<DataFrame>"


def _readable(source: Any) -> Any:
    if not (source is None or isinstance(source, str | os.PathLike) or hasattr(source, "columns")):
        raise InputError(f"Expected the name of a file or a DataFrame, not {source!r}.")
    return source


def _each(change: Callable[[Any], Any], given: Any) -> Any:
    return list(map(change, given)) if isinstance(given, list | tuple) else change(given)


Text = Annotated[str, BeforeValidator(_typed_as_text)]


FileKey = Annotated[Any, BeforeValidator(_readable), PlainSerializer(_name_of)]
FilesKey = Annotated[
    Any,
    BeforeValidator(lambda given: _each(_readable, given)),
    PlainSerializer(lambda given: _each(_name_of, given)),
]


class SavedKeys(ConfigModel):
    encoding: str | None = None
    separator: str | None = None


class TableKeys(SavedKeys):
    """How a labelled table is read."""

    path: FileKey
    label: Text
    positive: Text | None = None
    drop: list[Text] = Field([])
    group: Text | None = None
    categorical: list[Text] = Field([])
    missing: list[Text] = Field([])
    keep: list[Text] = Field([])
    group_copies: bool | None = None
    decimal: Literal[".", ","] | None = None
    day_first: bool | None = None
