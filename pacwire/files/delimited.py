"""Reads CSV and other delimited text as a grid of cells, indexed by line number.

pandas and Arrow are not used for this: neither reads titles and rows of unequal length, and also
reports the line on which each row starts.
"""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pacwire.errors import InputError, count_of
from pacwire.files.cells import check_size
from pacwire.files.export import is_escaped_column, unescape_column
from pacwire.files.separators import guess_separator

ROWS_AT_ONCE = 50_000
_SENTINEL = "\0"  # added as a last line, which an unclosed quotation would swallow
_LINE_END = re.compile(r"\r\n?|\n")

Integers = NDArray[np.int64]
Cells = tuple[str, ...]


def read_delimited(path: Path, text: str, separator: str | None, notes: list[str]) -> pd.DataFrame:
    """Short rows are padded with blanks. Without a `separator`, it is guessed."""
    separator = separator or guess_separator(text) or ","
    check_size(path, text.count(separator) + text.count("\n") - text.count("\n\n"))
    blocks = []
    width = 0
    height = 0
    for rows, line_numbers in _read_blocks(path, text, separator):
        lengths = np.fromiter(map(len, rows), np.int64)
        filled = lengths > 0
        width = max(width, lengths.max())
        height = height + filled.sum()
        check_size(path, width * height)
        blocks.append(_pad(rows, lengths[filled]).set_axis(line_numbers[filled]))
    grid = pd.concat(blocks)
    return _remove_escapes(path, grid, notes) if "'" in text else grid


def _read_blocks(path: Path, text: str, separator: str) -> Iterator[tuple[list[Cells], Integers]]:
    """Blocks of rows, with the number of the line on which each row starts."""
    lines = chain(io.StringIO(text, newline=""), [_SENTINEL])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    while True:
        rows: list[Cells] = []
        first_line = reader.line_num + 1
        try:
            # Tuples, which the garbage collector need not visit.
            rows += map(tuple, islice(reader, ROWS_AT_ONCE))
        except csv.Error as error:
            line = first_line + _count_lines(rows).sum()
            raise InputError(f"{path}, line {line}: {error}.") from None
        if not rows:
            return
        one_line_each = reader.line_num - first_line < len(rows)
        heights = np.ones(len(rows), np.int64) if one_line_each else _count_lines(rows)
        line_numbers = first_line + heights.cumsum() - heights
        if rows[-1] == (_SENTINEL,):
            rows[-1] = ()
        elif rows[-1] and rows[-1][-1].endswith(_SENTINEL):
            raise InputError(f"{path}, line {line_numbers[-1]}: a quotation mark is never closed.")
        yield rows, line_numbers


def _count_lines(rows: list[Cells]) -> Integers:
    """How many lines each row takes. A quoted cell may hold line breaks."""
    return np.array([1 + len(_LINE_END.findall(" ".join(row))) for row in rows], np.int64)


def _pad(rows: list[Cells], lengths: Integers) -> pd.DataFrame:
    """The rows that are not empty, as a rectangle. `lengths` are the lengths of those rows."""
    cells = pa.array([*chain.from_iterable(rows), ""], pa.large_string())
    starts = lengths.cumsum() - lengths
    blank = len(cells) - 1
    places = (np.where(j < lengths, starts + j, blank) for j in range(lengths.max(initial=0)))
    return pd.DataFrame(dict(enumerate(map(cells.take, places))), dtype="str")


def _remove_escapes(path: Path, grid: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """Undo the apostrophes that `as_csv` puts before formulas, in columns it could have written."""
    changed = 0
    for number, column in grid.items():
        if is_escaped_column(column):
            grid[number] = unescape_column(column)
            changed += (grid[number].str.len() < column.str.len()).sum()
    if changed:
        notes.append(
            f"In {count_of(changed, 'cell')} of {path}, removed the apostrophe that stops a "
            "spreadsheet from running text as a formula, as in '=total."
        )
    return grid
