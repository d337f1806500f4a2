"""A table whose Parquet columns of numbers stay numbers.

Reading every cell as text treats all formats alike, but costs many times the memory and the time.
"""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.files.parquet import is_parquet, read_parquet
from pacwire.files.size_limit import limits_for_memory
from pacwire.files.table import Table, read_table
from pacwire.files.text import TextFormat, fold
from pacwire.files.uris import as_path, local_copy, without_keys

NUMBERS_PER_TEXT_CELL = 5  # that fit in the same memory


@dataclass(frozen=True, eq=False)
class TypedTable:
    """`names` has every column in order. Each is in `text`, or in `numbers` by its folded name."""

    names: list[str]
    text: Table
    numbers: dict[str, pd.Series]

    def numbers_in(self, name: str, rows: pd.Index) -> NDArray[np.float64] | None:
        """The column's values in these rows of `text`, or None if it was read as text."""
        if (column := self.numbers.get(fold(name))) is None:
            return None
        return np.asarray(column.to_numpy(np.float64, na_value=np.nan)[rows - 1])

    def digest(self) -> str:
        hashed = hashlib.sha256(self.text.digest().encode())
        for name, column in self.numbers.items():
            hashed.update(name.encode() + column.to_numpy(np.float64, na_value=np.nan).tobytes())
        return hashed.hexdigest()


def read_typed(
    source: str,
    expected: Sequence[str],
    text_format: TextFormat,
    as_text: Collection[str] | None,
    memory: float,
) -> TypedTable:
    """Read a table within the size limits for `memory` bytes.

    The `expected` columns and those in `as_text` are read as text. With None, all of them are.
    """
    if as_text is None or not is_parquet(as_path(source)):
        with limits_for_memory(memory):
            table = read_table(source, expected, text_format)
        return TypedTable(list(table.rows), table, {})

    with limits_for_memory(memory * NUMBERS_PER_TEXT_CELL), local_copy(source) as path:
        frame = read_parquet(path)
    folded = pd.Index([fold(str(name)) for name in frame.columns])
    holds_numbers = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    is_wanted_as_text = folded.isin(map(fold, [*expected, *as_text])) | folded.duplicated(False)
    is_typed = holds_numbers & ~is_wanted_as_text & (folded != "")
    if not folded.isin(map(fold, expected)).any():
        is_typed[0] = False  # the text needs a column, to report that the expected are absent
    with limits_for_memory(memory):
        text = read_table(frame.loc[:, ~is_typed], expected, name=without_keys(source))
    numbers = {folded[j]: frame.iloc[:, j] for j in np.flatnonzero(is_typed).tolist()}
    names = dict.fromkeys([*(str(name).strip() for name in frame.columns), *text.rows])
    return TypedTable([n for n in names if n in text.rows or fold(n) in numbers], text, numbers)
