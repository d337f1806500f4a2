"""The grid of text cells that every table format is turned into, and the limit on its size."""

import json
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pacwire.errors import InputError
from pacwire.files.size_limit import scaled

MOST_CELLS = 20_000_000
ROWS_INSPECTED = 100
# Text files and sheets count their rows from 1. Formats that store column names put them in row 0.
NAMES_ROW = 0
NESTED = (dict, list, tuple, np.ndarray)

IsHeader = Callable[[Sequence[str]], bool]


class JsonNumber(str):
    """A number from a JSON file, kept as it was typed, because it may be an id."""

    __slots__ = ()


def check_size(source: object, cells: int) -> None:
    if cells > (limit := scaled(MOST_CELLS)):
        raise InputError(f"{source} has {cells:,} cells or more; the limit is {limit:,}.")


def frame_to_grid(frame: pd.DataFrame) -> pd.DataFrame:
    """The column names as row 0, then the rows from 1. A named index becomes columns."""
    frame = frame.reset_index(drop=not any(frame.index.names) or frame.index.name in frame)
    header = pd.DataFrame([list(map(str, frame.columns))], dtype="str")
    return pd.concat([header, as_text(frame)], ignore_index=True)


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Every cell as text, in columns numbered from 0. A missing value becomes a blank."""
    return pd.DataFrame({i: _column_as_text(column) for i, (_, column) in enumerate(frame.items())})


def _column_as_text(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "OS" and not isinstance(column.dtype, pd.StringDtype):
        column = column.astype(object)  # categories, and Arrow's lists and bytes
    if column.dtype == object and pd.api.types.infer_dtype(column) not in ("string", "integer"):
        decode = bytes.decode if _holds_encoded_text(column) else bytes.hex
        cells = [decode(cell) if isinstance(cell, bytes) else cell for cell in column]
        cells = [_as_json(cell) if isinstance(cell, NESTED) else cell for cell in cells]
        # As objects, or pandas would turn whole numbers beside a blank into floats.
        column = pd.Series(cells, column.index, object)
    text = column.astype("str").fillna("")
    return text.str.removesuffix(".0") if column.dtype.kind == "f" else text


def _holds_encoded_text(column: pd.Series) -> bool:
    """Whether the column's bytes are text, as in old Parquet and in ARFF, and not binary ids."""
    try:
        decoded = (cell.decode() for cell in column if isinstance(cell, bytes))
        return all("".join(text.split()).isprintable() for text in decoded)
    except UnicodeDecodeError:
        return False


def as_cell(value: Any) -> str:
    """One value as text. A list or a dictionary becomes JSON."""
    if isinstance(value, NESTED):
        return _as_json(value)
    # JSON can spell half of a surrogate pair, which is no character.
    return "" if pd.isna(value) else str(value).strip().encode(errors="replace").decode()


def _as_json(value: Any) -> str:
    if isinstance(value, JsonNumber):
        return value
    if isinstance(value, list) and any(isinstance(each, JsonNumber | list) for each in value):
        return f"[{', '.join(map(_as_json, value))}]"  # json.dumps would put numbers in quotes
    return json.dumps(value, default=_as_builtin)


def _as_builtin(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)
