"""Reads adjacency matrices, Matrix Market files and adjacency lists."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from pacwire.errors import InputError, some_of
from pacwire.files.networks.lines import LINES_INSPECTED, LineReader, is_number
from pacwire.files.networks.options import MOST_LINES, WEIGHTS_NOTE, NamedEdges, NetworkOptions
from pacwire.files.text import fold

MIN_SHARE_OF_ZEROS = 0.3  # in a matrix that is known by nothing else
_BLANK_ENTRIES = ("", "-", "na", "n/a", "nan")


def looks_like_matrix(top: Sequence[list[str]]) -> bool:
    """Whether the first rows are a matrix. An edge list has few columns, and few zeros."""
    rows, columns, cells = _split_names(top)
    is_rectangle = {len(row) for row in cells} == {len(columns)}
    if not is_rectangle or len(cells) < 3 or len(columns) < 3:
        return False
    entries = (cell for row in cells for cell in row)
    all_numbers = all(is_number(cell) or fold(cell) in _BLANK_ENTRIES for cell in entries)
    if not all_numbers or len(set(rows)) < len(rows):
        return False

    is_zero = np.array([[not _parse_entry(cell) for cell in row] for row in cells])
    most_rows_seen = LINES_INSPECTED - (len(top) - len(rows))
    is_square = len(rows) == min(len(columns), most_rows_seen)
    has_row_names = rows is not columns and rows != _numbered_names(len(rows))
    same_names = has_row_names and rows == columns[: len(rows)]
    if is_square and (is_zero.diagonal().all() or same_names):
        return True
    return len(columns) > 3 and bool(is_zero.mean() > MIN_SHARE_OF_ZEROS)


def read_matrix(path: Path, lines: LineReader, options: NetworkOptions) -> NamedEdges:
    from scipy.sparse import coo_array

    from pacwire.files.cells import check_size

    if lines.top:
        check_size(path, len(lines.top[-1][1]) * lines.line_count)
    rows, columns, cells = _split_names([row for _, row in lines.rows()])
    try:
        matrix = coo_array(np.array([[_parse_entry(c) for c in row] for row in cells]))
    except ValueError:
        raise InputError(f"{path} is not a matrix: rows of numbers, all of one length.") from None
    if matrix.shape[1] != len(columns):
        raise InputError(f"{path} has {len(columns):,} names for {matrix.shape[1]:,} columns.")
    return _matrix_edges("an adjacency matrix", matrix, rows, columns, options)


def _split_names(rows: Sequence[list[str]]) -> tuple[list[str], list[str], Sequence[list[str]]]:
    """The names of the rows and of the columns, and the cells."""
    rows = list(dropwhile(lambda row: sum(map(bool, row)) < 2, rows))  # a title
    if rows and not any(row[-1] for row in rows):  # every line ends with a separator
        rows = [row[:-1] for row in rows]
    has_no_header = len(rows) < 2 or (all(map(is_number, rows[0])) and len(rows[0]) == len(rows[1]))
    if has_no_header:
        return _numbered_names(len(rows)), _numbered_names(len(rows[0]) if rows else 0), rows
    header, *body = rows
    is_square = len(header) == len(body[0]) == len(body)
    if is_square and header[0] and is_number(body[0][0]):  # only the columns are named
        return header, header, body
    names = [row[0] for row in body]
    spelling = {fold(name): name for name in names}
    columns = [name if name in names else spelling.get(fold(name), name) for name in header]
    width = len(body[0]) - 1  # the header may or may not have a cell above the rows' names
    return names, columns[-width:], [row[1:] for row in body]


def _parse_entry(cell: str) -> float:
    return 0 if cell.lower() in _BLANK_ENTRIES else float(cell.replace(",", "."))


def _numbered_names(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def read_matrix_market(path: Path, text: str, options: NetworkOptions) -> NamedEdges:
    from scipy.io import mminfo, mmread
    from scipy.sparse import coo_array

    content = re.sub(r"^\s*%+\s*MatrixMarket", "%%MatrixMarket", text, flags=re.IGNORECASE).encode()
    try:
        height, width, entries, *_ = mminfo(io.BytesIO(content))
        if max(height, width, entries) > MOST_LINES:
            raise InputError(f"{path} has over {MOST_LINES:,} vertices or entries, the limit.")
        matrix = coo_array(mmread(io.BytesIO(content)))
    except (ValueError, OverflowError, TypeError) as error:
        raise InputError(f"{path} is not a readable Matrix Market file. {error}") from None
    return _matrix_edges(
        "a Matrix Market file", matrix, _numbered_names(height), _numbered_names(width), options
    )


def _matrix_edges(
    kind: str, matrix: Any, rows: list[str], columns: list[str], options: NetworkOptions
) -> NamedEdges:
    """The nonzero entries. Rows and columns with different names are two sides."""
    matrix = matrix.tocsr()
    matrix.eliminate_zeros()
    two_sided = sorted(rows) != sorted(columns)
    notes = [WEIGHTS_NOTE] if len(np.unique(matrix.data)) > 1 else []
    unmatched = set(rows) ^ set(columns)
    some_names_match = unmatched != {*rows, *columns}
    if two_sided and some_names_match and not rows[0].isdecimal():
        notes.append(
            f"Took the rows and columns as two sides, as only one has {some_of(sorted(unmatched))}."
        )
    one, other = matrix.nonzero()
    is_symmetric = rows == columns and not ((matrix != 0) != (matrix.T != 0)).nnz
    if is_symmetric and not options.bipartite:  # each edge is there twice
        one, other = one[one <= other], other[one <= other]

    def ends() -> Iterator[tuple[str, str]]:
        yield from ((name, "") for name in rows)
        yield from (("", name) for name in columns)
        yield from ((rows[u], columns[v]) for u, v in zip(one, other, strict=True))

    return NamedEdges(kind, ends(), notes, two_sided)


def read_adjacency_list(lines: LineReader, kind: str, skip: int) -> NamedEdges:
    """Each line has a vertex, then `skip` other cells, then the vertex's neighbours."""
    ends = ((row[0], other) for _, row in lines.rows() for other in row[1 + skip :] or [""])
    return NamedEdges(kind, ends)
