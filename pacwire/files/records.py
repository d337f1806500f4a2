"""Reads JSON and JSON Lines as a table. A nested value stays JSON, in its cell."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.cells import IsHeader, JsonNumber, as_cell, check_size

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
# The columns given to JSON of the form {outer key: {inner key: value}}.
KEYED_TWICE = ("outer key", "inner key", "value")
_SPACE = re.compile(r"\s*")
_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"')
_DECODER = json.JSONDecoder(
    parse_int=JsonNumber, parse_float=JsonNumber, parse_constant=lambda _: None
)

Record = dict[str, Any]


def is_json(text: str) -> bool:
    return _JSON_START.match(text) is not None


def read_json(path: Path, text: str, is_header: IsHeader) -> pd.DataFrame:
    """A row for each record. `is_header` recognises the column names that the caller expects."""
    try:
        values = list(_parse_values(text))
        records = _find_records(path, values[0] if len(values) == 1 else values, is_header)
        check_size(path, len(records) * len(set().union(*records)))
        return as_frame(records)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path} is not JSON: {error.msg.lower()}, line {error.lineno}, column {error.colno}."
        ) from None
    except RecursionError:
        raise InputError(f"{path} is not JSON that can be read: it is nested too deeply.") from None


def _parse_values(text: str) -> Iterator[Any]:
    """The JSON values in the text: one for a JSON file, and one a line for JSON Lines."""
    place = 0
    while (place := _SPACE.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        value, place = _DECODER.raw_decode(text, place)
        yield value


def _find_records(path: Path, document: Any, is_header: IsHeader) -> list[Record]:
    if isinstance(document, dict):
        return _object_as_records(document, is_header)
    if not _is_list_of_records(document):
        raise InputError(f"{path} is neither a list of JSON objects nor one object on each line.")
    return list(document)


def _object_as_records(document: Record, is_header: IsHeader) -> list[Record]:
    """The rows of a file that is one JSON object, in each of the ways that tools write those."""
    values = list(document.values())
    nested = [isinstance(value, dict | list) for value in values]
    if is_header(list(document)):
        return _columns_as_records(document) if all(nested) else [document]
    if not any(nested):
        return [{"key": key, "value": value} for key, value in document.items()]
    if all(isinstance(value or {}, dict) for value in values):
        return [
            dict(zip(KEYED_TWICE, (outer_key, *pair), strict=True))
            for outer_key, inner in document.items()
            for pair in (inner or {"": None}).items()
        ]
    wrapped = [value for value in values if value and _is_list_of_records(value)]
    if len(wrapped) == 1:  # as in {"data": [...]}
        return list(wrapped[0])
    are_columns = all(isinstance(v, list) for v in values) and len(set(map(len, values))) == 1
    return _columns_as_records(document) if are_columns else [document]


def _columns_as_records(document: Record) -> list[Record]:
    """For an object with a key for each column, as pandas saves a table."""
    columns = {name: pd.Series(values, dtype=object) for name, values in document.items()}
    return list(pd.DataFrame(columns).to_dict("records"))


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, dict) for each in value)


def parse_cell(text: str) -> Any:
    """The JSON list or object that a cell holds, or else its text."""
    if text.startswith(("[", "{")):
        try:
            return _DECODER.decode(text)
        except (ValueError, RecursionError):
            return text
    return text


def as_frame(records: Iterable[Record]) -> pd.DataFrame:
    """A table of text, with a blank wherever a record lacks a key."""
    rows = [{key: as_cell(value) for key, value in record.items()} for record in records]
    return pd.DataFrame(rows, dtype="str").fillna("")
