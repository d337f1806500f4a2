"""Reads an edge list: a file with the two ends of an edge on each line."""

import re
from collections.abc import Iterator
from pathlib import Path

from pacwire.errors import count_of
from pacwire.files.networks.edge_header import (
    CellRows,
    EndColumns,
    cell_at,
    find_edge_header,
    find_usual_ends,
    first_column_numbers_rows,
)
from pacwire.files.networks.lines import LineReader, is_number
from pacwire.files.networks.options import WEIGHTS_NOTE, NamedEdges, NetworkOptions
from pacwire.files.text import fold

FEWEST_COUNTED_ROWS = 5  # with fewer, vertices 1, 2, 3 in the first column are no surprise
_WEIGHT_NAME = "weight|score|strength|value|count|distance|capacity|prob"


def read_edge_list(
    path: Path, lines: LineReader, options: NetworkOptions, two_sided: bool
) -> NamedEdges:
    rows = [row for _, row in lines.top]
    height, columns = find_edge_header(path, rows, options)
    header_line, header = lines.top[height - 1] if height else (0, [])
    body = rows[height:]
    if _has_unnamed_index(header, body):
        header = ["", *header]
        if not options.names_columns_by_number:
            columns = columns[0] + 1, columns[1] + 1

    notes = []
    if height and options.header is None and not (options.source or find_usual_ends(header)):
        notes.append(f"Read line {header_line} as a header, and not as an edge.")
    if not (header or options.source or options.format):
        notes += _check_is_edge_list(body)
    if not options.source and _has_many_zeros(body):
        notes.append("It has many zeros. If it is a matrix, give --format adjacency-matrix.")
    if lines.has_weights or _has_weights(header, body, columns):
        notes.append(WEIGHTS_NOTE)

    def read_ends() -> Iterator[list[str]]:
        lines.hashtag_lines.clear()
        for _, row in lines.rows(header_line, below_header=bool(height)):
            yield [row[column] if column < len(row) else "" for column in columns]
        first_edge_line = lines.top[0][0] if lines.top else 0
        if skipped := [number for number in lines.hashtag_lines if number > first_edge_line]:
            notes.append(
                f"Skipped {count_of(len(skipped), 'line')} starting with # as comments, first "
                f"line {min(skipped)}. If they are edges, put a header above the edges."
            )

    source, target = (cell_at(header, column) or f"column {column + 1}" for column in columns)
    return NamedEdges(f"an edge list (from: {source}, to: {target})", read_ends(), notes, two_sided)


def _has_unnamed_index(header: list[str], body: CellRows) -> bool:
    """R numbers the rows, and leaves that column out of the header."""
    one_cell_longer = all(len(row) == len(header) + 1 for row in body)
    return bool(header and body) and one_cell_longer and first_column_numbers_rows(body)


def _has_many_zeros(body: CellRows) -> bool:
    extra_cells = [cell for row in body for cell in row[2:]]
    return len(extra_cells) > 2 * len(body) and extra_cells.count("0") > len(extra_cells) / 3


def _has_weights(header: list[str], body: CellRows, columns: EndColumns) -> bool:
    if header:
        others = (name for column, name in enumerate(header) if column not in columns)
        return any(re.search(_WEIGHT_NAME, fold(name)) for name in others)
    next_column = {cell_at(row, max(columns) + 1) for row in body} - {""}
    return len(next_column) > 1 and all(map(is_number, next_column))


def _check_is_edge_list(rows: CellRows) -> list[str]:
    """Notes on signs that a file with no header is something else."""
    widths = {sum(map(bool, row)) for row in rows}
    if len(widths - {1}) > 2:
        return [
            "The lines differ in length, and only two names of each were read. For a vertex and "
            "all its neighbours on each line, give --format adjacency-list."
        ]
    numbers = [str(i) for i in range(len(rows) + 1)]
    counts_rows = [row[0] for row in rows] in (numbers[:-1], numbers[1:])
    if counts_rows and len(rows) >= FEWEST_COUNTED_ROWS and min(widths) > 2:
        return ["Column 1 counts the lines. If it is no vertex, give --source 2 --target 3."]
    return []
