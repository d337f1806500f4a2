"""What an answer's cell chose: one class, or several choices."""

import ast
from contextlib import suppress
from typing import Any

from pacwire.errors import InputError, some_of
from pacwire.files.records import in_cell

JOIN = " + "
NOTHING = "(none)"
_WRAPPERS = ("choices", "rating", "taxonomy", "label", "labels", "choice", "value", "number")
_PLACES = {"start", "start_offset", "x", "points"}  # a span or a region is no class


def choices_in(cell: str, joined_by: str | None) -> list[str]:
    value = in_cell(cell)
    if isinstance(value, str) and value.startswith("['"):  # a list, as pandas saves it
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            value = ast.literal_eval(cell)
    if isinstance(value, str) and joined_by:
        value = value.split(joined_by)
    return sorted({choice.strip() for choice in _leaves(value)} - {""})


def _leaves(value: Any) -> list[str]:
    if isinstance(value, list):
        return [leaf for each in value for leaf in _leaves(each)]
    if not isinstance(value, dict):
        return [] if value is None else [str(value)]
    if all(isinstance(ticked, bool) for ticked in value.values()):
        return [name for name, ticked in value.items() if ticked]
    wrapper = next((key for key in _WRAPPERS if key in value), None)
    if wrapper is None or _PLACES & set(value):
        raise InputError(
            f"The answers hold JSON with the keys {some_of(value)}, and not a class. Name the key "
            "that holds one with --label COLUMN.KEY, or another question with --label."
        )
    if wrapper == "taxonomy":
        return [" > ".join(_leaves(path)) for path in _as_list(value[wrapper])]
    return _leaves(value[wrapper])


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
