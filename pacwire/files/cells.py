"""Any supported table as a grid of text, indexed by line or row number."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from pacwire.errors import InputError, some_of
from pacwire.files.export import unescaped
from pacwire.files.records import NESTED, as_cell, as_frame, records_of
from pacwire.files.text import LARGEST_FILE, read_bytes

MOST_CELLS = 20_000_000
SEPARATORS = ",;\t|"
ROWS_INSPECTED = 100
ROWS_AT_ONCE = 50_000
_END = "\0"  # a last line, which an open quotation would swallow
_LINE_END = re.compile(r"\r\n?|\n")

Indices = NDArray[np.int64]
Row = tuple[str, ...]
IsHeader = Callable[[Sequence[str]], bool]


def delimited(path: Path, text: str, separator: str | None, is_header: IsHeader) -> pd.DataFrame:
    if re.match(r'\s*(\[\s*)?\{\s*"', text):
        raise InputError(f"{path} holds JSON or JSON Lines, so name it .json or .jsonl.")
    separator = separator or max(SEPARATORS, key=lambda s: _fit(text[:1_000_000], s, is_header))
    check_size(path, text.count(separator) + text.count("\n") - text.count("\n\n"))
    blocks = []
    width = 0
    height = 0
    for rows, numbers in _numbered_rows(path, text, separator):
        lengths = np.fromiter(map(len, rows), np.int64)
        filled = lengths > 0
        width = max(width, lengths.max())
        height = height + filled.sum()
        check_size(path, width * height)
        blocks.append(_padded(rows, lengths[filled]).set_axis(numbers[filled]))
    grid = pd.concat(blocks)
    if "'" not in text:
        return grid
    return grid.apply(unescaped)


def _numbered_rows(path: Path, text: str, separator: str) -> Iterator[tuple[list[Row], Indices]]:
    """Blocks of rows, and the lines on which they start."""
    lines = chain(io.StringIO(text, newline=""), [_END])
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    while True:
        rows: list[Row] = []
        first = reader.line_num + 1
        try:
            # Tuples, which the garbage collector need not visit.
            rows += map(tuple, islice(reader, ROWS_AT_ONCE))
        except csv.Error as error:
            raise InputError(f"{path}, line {first + _heights(rows).sum()}: {error}.") from None
        if not rows:
            return
        one_line_each = reader.line_num - first < len(rows)
        heights = np.ones(len(rows), np.int64) if one_line_each else _heights(rows)
        numbers = first + heights.cumsum() - heights
        if rows[-1] == (_END,):
            rows[-1] = ()
        elif rows[-1] and rows[-1][-1].endswith(_END):
            raise InputError(f"{path}, line {numbers[-1]}: a quotation mark is never closed.")
        yield rows, numbers


def _heights(rows: list[Row]) -> Indices:
    return np.array([1 + len(_LINE_END.findall(" ".join(row))) for row in rows], np.int64)


def _padded(rows: list[Row], lengths: Indices) -> pd.DataFrame:
    """`lengths` are those of the rows that are not empty."""
    cells = pa.array([*chain.from_iterable(rows), ""], pa.large_string())
    starts = lengths.cumsum() - lengths
    blank = len(cells) - 1
    places = (np.where(j < lengths, starts + j, blank) for j in range(lengths.max(initial=0)))
    return pd.DataFrame(dict(enumerate(map(cells.take, places))), dtype="str")


def _fit(text: str, separator: str, is_header: IsHeader) -> tuple[bool, int, int]:
    """How well a separator explains the text: a known header, then rows of one width."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        rows = list(islice((row for row in reader if len(row) > 1), ROWS_INSPECTED))
    except csv.Error:
        rows = []
    width, count = max(Counter(map(len, rows)).items(), key=lambda pair: pair[1], default=(0, 0))
    return any(map(is_header, rows)), count, width


def workbook(path: Path, is_header: IsHeader, notes: list[str]) -> pd.DataFrame:
    """The first sheet with the expected header, or else the first with any cells."""
    data = io.BytesIO(read_bytes(path))
    try:
        if sum(member.file_size for member in zipfile.ZipFile(data).infolist()) > LARGEST_FILE:
            raise InputError(f"{path} unpacks to over {LARGEST_FILE // 10**6} MB. Save it as CSV.")
        with warnings.catch_warnings(action="ignore"), pd.ExcelFile(data, "openpyxl") as book:

            def read(name: str, rows: int | None = None) -> pd.DataFrame:
                cells = book.parse(name, header=None, dtype=object, na_filter=False, nrows=rows)
                return as_text(cells).set_axis(cells.index + 1)

            def has_header(name: str) -> bool:
                return any(map(is_header, read(name, ROWS_INSPECTED).to_numpy()))

            headed = list(filter(has_header, book.sheet_names))
            filled = (name for name in book.sheet_names if read(name, ROWS_INSPECTED).size)
            sheet, *others = headed or list(filled) or book.sheet_names[:1]
            if others:
                notes.append(
                    f"Read only the sheet {sheet!r} of {path}, and not {some_of(others)}. If they "
                    "belong together, put them on one sheet."
                )
            return read(sheet)
    except InputError:
        raise
    except Exception as error:  # a damaged workbook can fail in zip, XML or openpyxl code
        raise InputError(f"{path} is not a readable .xlsx workbook.") from error


def parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(read_bytes(path)))
        check_size(path, file.metadata.num_rows * file.metadata.num_columns)
        return from_frame(file.read().to_pandas())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file: {error}") from None


def from_json(path: Path, text: str, is_header: IsHeader) -> pd.DataFrame:
    rows = records_of(path, text, is_header)
    check_size(path, len(rows) * len(set().union(*rows)))
    return from_frame(as_frame(rows))


def from_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """The header as row 0, then the rows from 1. A named index becomes columns."""
    frame = frame.reset_index(drop=not any(frame.index.names) or frame.index.name in frame)
    header = pd.DataFrame([list(map(str, frame.columns))], dtype="str")
    return pd.concat([header, as_text(frame)], ignore_index=True)


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    def convert(column: pd.Series) -> pd.Series:
        if column.dtype == object:
            column = column.map(lambda cell: as_cell(cell) if isinstance(cell, NESTED) else cell)
        text = column.astype("str").fillna("")
        return text.str.removesuffix(".0") if column.dtype.kind == "f" else text

    return pd.DataFrame({i: convert(column) for i, (_, column) in enumerate(frame.items())})


def check_size(source: object, cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(f"{source} has {cells:,} cells or more; the limit is {MOST_CELLS:,}.")
