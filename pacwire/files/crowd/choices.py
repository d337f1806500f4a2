"""Parses an answer's cell, which may hold one class, a list of choices, or a tool's JSON."""

import ast
from contextlib import suppress
from typing import Any

from pacwire.errors import InputError, some_of
from pacwire.files.records import parse_cell

JOIN = " + "
NOTHING = "(none)"
# The keys under which labelling tools put the answer itself.
_ANSWER_KEYS = (
    *("choices", "rating", "taxonomy", "selected"),
    *("label", "labels", "choice", "value", "number"),
)
_LOCATION_KEYS = {"start", "start_offset", "x", "points"}  # a span or a region is no class


def parse_choices(cell: str, joined_by: str | None) -> list[str]:
    """The cell's choices, sorted. `joined_by` is the text between them, if they are not a list."""
    value = parse_cell(cell)
    if isinstance(value, str) and value.startswith("['"):  # a list, as pandas saves it
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            value = ast.literal_eval(cell)
    if isinstance(value, str) and joined_by:
        value = value.split(joined_by)
    return sorted({choice.strip() for choice in _flatten(value)} - {""})


def _flatten(value: Any) -> list[str]:
    if isinstance(value, list):
        return [choice for each in value for choice in _flatten(each)]
    if not isinstance(value, dict):
        return [] if value is None else [str(value)]
    if all(isinstance(ticked, bool) for ticked in value.values()):
        return [name for name, ticked in value.items() if ticked]
    answer_key = next((key for key in _ANSWER_KEYS if key in value), None)
    if answer_key is None or _LOCATION_KEYS & set(value):
        raise InputError(
            f"The answers hold JSON with the keys {some_of(value)}, and not a class. Name the key "
            "that holds one with --label COLUMN.KEY, or another question with --label."
        )
    if answer_key == "taxonomy":
        return [" > ".join(_flatten(path)) for path in _as_list(value[answer_key])]
    return _flatten(value[answer_key])


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
