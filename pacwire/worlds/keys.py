"""The types of the `[world]` keys that name files, columns and values."""

import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer

from pacwire.errors import InputError
from pacwire.files.arrays import Pair, as_pair
from pacwire.files.uris import without_keys
from pacwire.protocol.options import ConfigModel


def _number_to_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | np.generic) else value


def _name_source(source: Any) -> str | None:
    if isinstance(source, str | os.PathLike):
        return without_keys(os.fspath(source))
    if isinstance(source, Pair):
        return "<arrays>"
    return None if source is None else "<DataFrame>"


def _require_table_source(source: Any) -> Any:
    is_frame = hasattr(source, "columns")
    if not (source is None or is_frame or isinstance(source, str | os.PathLike)):
        raise InputError(f"Expected the name of a file or a DataFrame, not {source!r}.")
    return source


def _require_examples(source: Any) -> Any:
    """A table, or a pair `(x, y)`."""
    source = as_pair(source)
    if hasattr(source, "shape") and not hasattr(source, "columns"):
        raise InputError("An array of examples needs its labels too: give the pair (x, y).")
    return source if isinstance(source, Pair) else _require_table_source(source)


def _apply_to_each(change: Callable[[Any], Any], given: Any) -> Any:
    return list(map(change, given)) if isinstance(given, list | tuple) else change(given)


def _check_tables(given: Any) -> Any:
    """A list of one table is that table."""
    if not is_several(as_pair(given)):
        return _require_examples(given)
    tables = list(map(_require_examples, given.values() if isinstance(given, Mapping) else given))
    if not tables or any(each is None for each in tables):
        raise InputError("Expected the name of a file or a DataFrame for each site.")
    if isinstance(given, Mapping):
        return dict(zip(given, tables, strict=True))
    return tables if len(tables) > 1 else tables[0]


def _name_tables(given: Any) -> Any:
    if isinstance(given, Mapping):
        return [
            _name_source(source) if isinstance(source, str | os.PathLike) else str(site)
            for site, source in given.items()
        ]
    return _apply_to_each(_name_source, given)


def is_several(tables: Any) -> bool:
    """Whether this is a list or dict of tables, and not one table."""
    return isinstance(tables, list | tuple | Mapping)


# A name or value that TOML or Python may give as a number, such as `positive = 1`.
Text = Annotated[str, BeforeValidator(_number_to_text)]

# A path or a DataFrame, which stored results show by its name.
FileKey = Annotated[Any, BeforeValidator(_require_table_source), PlainSerializer(_name_source)]
FilesKey = Annotated[
    Any,
    BeforeValidator(lambda given: _apply_to_each(_require_table_source, given)),
    PlainSerializer(lambda given: _apply_to_each(_name_source, given)),
]
ExamplesKey = Annotated[Any, BeforeValidator(_require_examples), PlainSerializer(_name_source)]
# One table, or a list or dict with a table for each site.
TablesKey = Annotated[Any, BeforeValidator(_check_tables), PlainSerializer(_name_tables)]


class TextFormatKeys(ConfigModel):
    """How a text file was saved, where that cannot be detected."""

    encoding: str | None = None
    separator: str | None = None


class TableKeys(TextFormatKeys):
    """How a labelled table is read. docs/tables.md explains each key."""

    path: TablesKey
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
