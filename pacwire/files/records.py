"""JSON and JSON Lines as a table. A nested value stays JSON, in its cell."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError

SUFFIXES = (".json", ".jsonl", ".ndjson")
KEYED_TWICE = ("outer key", "inner key", "value")
NESTED = (dict, list, np.ndarray)
_SPACE = re.compile(r"\s*")
# Numbers stay as they were typed, since they may be names.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)


def records_of(path: Path, text: str, is_header: Callable[[Sequence[str]], bool]) -> list[Any]:
    """A dictionary for each row."""
    values = list(_values(path, text))
    document = values[0] if len(values) == 1 else values
    if isinstance(document, dict):
        return _from_object(document, is_header)
    if not (isinstance(document, list) and all(isinstance(row, dict) for row in document)):
        raise InputError(f"{path} is neither a list of JSON objects nor one object on each line.")
    return document


def _from_object(document: dict[str, Any], is_header: Callable[[Sequence[str]], bool]) -> list[Any]:
    nested = [isinstance(value, dict | list) for value in document.values()]
    if is_header(list(document)):  # one record, or columns as pandas saves them
        columns = {name: pd.Series(values) for name, values in document.items()}
        return list(pd.DataFrame(columns).to_dict("records")) if all(nested) else [document]
    if not any(nested):
        return [{"key": key, "value": value} for key, value in document.items()]
    if not all(isinstance(inner or {}, dict) for inner in document.values()):
        return [document]
    return [
        dict(zip(KEYED_TWICE, (outer, *pair), strict=True))
        for outer, inner in document.items()
        for pair in (inner or {"": None}).items()
    ]


def _values(path: Path, text: str) -> Iterator[Any]:
    place = 0
    try:
        while (place := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
            value, place = _DECODER.raw_decode(text, place)
            yield value
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not JSON: {error.msg.lower()}, line {error.lineno}, column {error.colno}."
        ) from None
    except RecursionError:
        raise InputError(f"{path} is not JSON that can be read: it is nested too deeply.") from None


def in_cell(text: str) -> Any:
    """The list or object that a cell holds, or else its text."""
    if text.startswith(("[", "{")):
        try:
            return _DECODER.decode(text)
        except (ValueError, RecursionError):
            return text
    return text


def as_cell(value: Any) -> str:
    if isinstance(value, NESTED):
        return json.dumps(value, default=_plain)
    # JSON can spell half of a surrogate pair, which is no character.
    return "" if pd.isna(value) else str(value).strip().encode(errors="replace").decode()


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def as_frame(rows: Iterable[dict[str, Any]]) -> pd.DataFrame:
    cells = [{key: as_cell(value) for key, value in row.items()} for row in rows]
    return pd.DataFrame(cells, dtype="str").fillna("")
