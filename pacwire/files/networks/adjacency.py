"""Adjacency matrices and lists."""

import io
import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any

import numpy as np

from pacwire.errors import InputError, some_of
from pacwire.files.networks.lines import LINES_INSPECTED, Lines, is_number
from pacwire.files.networks.request import MOST_LINES, WEIGHTS, Pairs, Request
from pacwire.files.text import fold

_GAPS = ("", "-", "na", "n/a", "nan")


def looks_like_matrix(top: Sequence[list[str]]) -> bool:
    """An edge list has few columns, and few zeros."""
    rows, columns, cells = _parts(top)
    if len(cells) < 3 or {len(row) for row in cells} != {len(columns)} or len(columns) < 3:
        return False
    values = [cell for row in cells for cell in row]
    if not all(is_number(cell) or fold(cell) in _GAPS for cell in values) or len(set(rows)) < len(
        rows
    ):
        return False
    zeros = [[not _value(cell) for cell in row] for row in cells]
    is_square = len(rows) == min(len(columns), LINES_INSPECTED - (len(top) - len(rows)))
    if is_square and all(zeros[i][i] for i in range(len(rows))):
        return True
    is_named = rows is not columns and rows != _numbers(len(rows))
    same_names = is_named and rows == columns[: len(rows)] and is_square
    return same_names or (len(columns) > 3 and float(np.mean(zeros)) > 0.3)


def read_matrix(path: Path, lines: Lines, request: Request) -> Pairs:
    from scipy.sparse import coo_array

    from pacwire.files.cells import check_size

    if lines.top:
        check_size(path, len(lines.top[-1][1]) * lines.count)
    rows, columns, cells = _parts([row for _, row in lines.rows()])
    try:
        matrix = coo_array(np.array([[_value(c) for c in row] for row in cells]))
    except ValueError:
        raise InputError(f"{path} is not a matrix: rows of numbers, all of one length.") from None
    if matrix.shape[1] != len(columns):
        raise InputError(f"{path} has {len(columns):,} names for {matrix.shape[1]:,} columns.")
    return _of_matrix("an adjacency matrix", matrix, rows, columns, request)


def _parts(rows: Sequence[list[str]]) -> tuple[list[str], list[str], Sequence[list[str]]]:
    """The names of the rows and of the columns, and the cells."""
    rows = list(dropwhile(lambda row: sum(map(bool, row)) < 2, rows))  # a title
    if rows and not any(row[-1] for row in rows):
        rows = [row[:-1] for row in rows]
    if len(rows) < 2 or (all(map(is_number, rows[0])) and len(rows[0]) == len(rows[1])):
        return _numbers(len(rows)), _numbers(len(rows[0]) if rows else 0), rows
    heading, *body = rows
    if len(heading) == len(body[0]) == len(body) and heading[0] and is_number(body[0][0]):
        return heading, heading, body
    names = [row[0] for row in body]
    spelling = {fold(name): name for name in names}
    columns = [name if name in names else spelling.get(fold(name), name) for name in heading]
    return names, columns[1 - len(body[0]) :], [row[1:] for row in body]


def _value(cell: str) -> float:
    return 0 if cell.lower() in _GAPS else float(cell.replace(",", "."))


def _numbers(count: int) -> list[str]:
    return [str(number) for number in range(1, count + 1)]


def read_matrix_market(path: Path, text: str, request: Request) -> Pairs:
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
    return _of_matrix("a Matrix Market file", matrix, _numbers(height), _numbers(width), request)


def _of_matrix(
    kind: str, matrix: Any, rows: list[str], columns: list[str], request: Request
) -> Pairs:
    matrix = matrix.tocsr()
    matrix.eliminate_zeros()
    two_sided = sorted(rows) != sorted(columns)
    notes = [WEIGHTS] if len(np.unique(matrix.data)) > 1 else []
    if (
        two_sided
        and not rows[0].isdecimal()
        and (odd := set(rows) ^ set(columns)) != {*rows, *columns}
    ):
        notes.append(
            f"Took the rows and columns as two sides, as only one has {some_of(sorted(odd))}."
        )
    one, other = matrix.nonzero()
    if rows == columns and not request.bipartite and not ((matrix != 0) != (matrix.T != 0)).nnz:
        one, other = one[one <= other], other[one <= other]

    def ends() -> Iterator[tuple[str, str]]:
        yield from ((name, "") for name in rows)
        yield from (("", name) for name in columns)
        yield from ((rows[u], columns[v]) for u, v in zip(one, other, strict=True))

    return Pairs(kind, ends(), notes, two_sided)


def read_lists(lines: Lines, kind: str, skip: int) -> Pairs:
    """A vertex, then `skip` other cells, then its neighbours."""
    ends = ((row[0], other) for _, row in lines.rows() for other in row[1 + skip :] or [""])
    return Pairs(kind, ends)
