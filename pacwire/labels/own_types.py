"""Ids and classes as the input had them, in place of their text."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pacwire.files.cells import as_text
from pacwire.files.table import PARQUET, TableSource
from pacwire.files.text import read_bytes, suffix_of


def own_values(sources: Sequence[TableSource], origin: str, names: Iterable[str]) -> dict[str, Any]:
    """For each name, the value that it was read from. `origin` may be the column that held it."""
    frames = [frame for frame in map(_typed_frame, sources) if frame is not None]
    if not frames:
        return _as_pandas_reads(list(names))
    found: dict[str, Any] = {}
    for frame in frames:
        flat = frame.reset_index(drop=frame.index.name in frame)
        columns = [column for name, column in flat.items() if str(name).strip() == origin]
        if not columns:  # a matrix, whose names are in its header or its cells
            everything = [column for _, column in flat.items()]
            columns = [frame.columns.to_series()] if "name" in origin else everything[::-1]
        for column in columns:
            values = (
                column[column.map(np.isscalar) | (column.dtype != object)]
                .dropna()
                .drop_duplicates()
            )
            found = (
                dict(zip(as_text(values.to_frame())[0].str.strip(), values, strict=True)) | found
            )
    return found


def _typed_frame(source: TableSource) -> pd.DataFrame | None:
    if isinstance(source, pd.DataFrame):
        return source
    is_parquet = suffix_of(Path(source)) in PARQUET
    return pd.read_parquet(io.BytesIO(read_bytes(Path(source)))) if is_parquet else None


def _as_pandas_reads(names: list[str]) -> dict[str, Any]:
    """A text file has no types. Names stay text if numbers would lose one, as 7 would 007."""
    text = pd.Series(names).to_csv(index=False)
    values = pd.read_csv(io.StringIO(text), na_filter=False, low_memory=False).iloc[:, 0]
    return dict(zip(names, values if values.is_unique else names, strict=True))
