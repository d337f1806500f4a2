"""Finding the typed values, such as integers, that ids and classes were read from."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pacwire.files.cells import as_text
from pacwire.files.parquet import is_parquet, read_parquet
from pacwire.files.table import TableSource


def find_own_values(
    sources: Sequence[TableSource], origin: str, names: Iterable[str]
) -> dict[str, Any]:
    """For each name, the value that it was read from. `origin` may be the column that held it."""
    frames = [frame for frame in map(_typed_frame, sources) if frame is not None]
    if not frames:
        return _as_pandas_reads(list(names))
    own: dict[str, Any] = {}
    for frame in frames:
        flat = frame.reset_index(drop=frame.index.name in frame)
        columns = [column for name, column in flat.items() if str(name).strip() == origin]
        if not columns:  # a matrix, whose names are in its header or its cells
            everything = [column for _, column in flat.items()]
            columns = [frame.columns.to_series()] if "name" in origin else everything[::-1]
        for column in columns:
            is_scalar = column.map(np.isscalar) | (column.dtype != object)
            values = column[is_scalar].dropna().drop_duplicates()
            texts = as_text(values.to_frame())[0].str.strip()
            own = dict(zip(texts, values, strict=True)) | own
    return own


def _typed_frame(source: TableSource) -> pd.DataFrame | None:
    if isinstance(source, pd.DataFrame):
        return source
    return read_parquet(Path(source)) if is_parquet(Path(source)) else None


def _as_pandas_reads(names: list[str]) -> dict[str, Any]:
    """A text file has no types. Names stay text if numbers would lose one, as 7 would 007."""
    text = pd.Series(names).to_csv(index=False)
    values = pd.read_csv(io.StringIO(text), na_filter=False, low_memory=False).iloc[:, 0]
    return dict(zip(names, values if values.is_unique else names, strict=True))
