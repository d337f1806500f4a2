"""Finds a grid's header below any title, and tells a row of names from a row of values."""

import re

import numpy as np
import pandas as pd

from pacwire.files.cells import NAMES_ROW, ROWS_INSPECTED, IsHeader

ROWS_COMPARED = 2_000
FEWEST_ROWS_COMPARED = 4
MIN_NUMERIC_SHARE = 0.8
# A column holds categories if at most this share of its rows have a value that occurs only once.
MAX_SINGLETON_SHARE = 0.05
_NUMBER = r"[-+−]?[$€£]?[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?%?"
_BLANKS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "null", "NULL")


def find_header(grid: pd.DataFrame, is_header: IsHeader) -> int:
    """The position of the first row with the expected names, or else of the first below a title."""
    top = grid.head(ROWS_INSPECTED).to_numpy()
    filled = (top != "").sum(axis=1)
    too_full_for_a_title = 2 * filled > filled.max()
    expected = (position for position, row in enumerate(top) if is_header(row))
    return next(expected, int(too_full_for_a_title.argmax()))


def starts_with_values(grid: pd.DataFrame, *, by_majority: bool = False) -> bool:
    """Whether the first row is like the rows below it, and so is no header.

    One cell that stands out from its column is enough to make the row a header. `by_majority`
    requires half of the cells to stand out.
    """
    first = grid.iloc[0]
    below = grid.iloc[1:ROWS_COMPARED]
    if first.name == NAMES_ROW or len(below) < FEWEST_ROWS_COMPARED or counts_up(first):
        return False
    is_copy = (below == first).all(axis=1)  # files that were joined repeat their header
    below = below if is_copy.all() else below[~is_copy]
    fitting = 0
    standing_out = 0
    for cell, (_, column) in zip(first, below.items(), strict=True):
        fits = _fits_column(cell, column)
        fitting += fits is True
        standing_out += fits is False
        if standing_out and not by_majority:
            return False
    return fitting > standing_out


def is_number(cell: str) -> bool:
    return re.fullmatch(_NUMBER, cell) is not None


def _fits_column(cell: str, column: pd.Series) -> bool | None:
    """Whether the cell could be one of the column's values. None where nothing can tell."""
    values = column[~column.isin(_BLANKS)]
    if cell in _BLANKS or values.empty:
        return None
    counts = values.value_counts()
    if cell in counts.index:
        return True
    if values.str.fullmatch(_NUMBER).mean() >= MIN_NUMERIC_SHARE:
        return is_number(cell)
    holds_categories = (counts == 1).sum() <= MAX_SINGLETON_SHARE * len(values)
    return False if holds_categories else None


def counts_up(row: pd.Series) -> bool:
    """Whether the cells are consecutive numbers, such as years, or the names that pandas gives."""
    cells = row[row != ""]
    if len(cells) < 2 or not cells.str.fullmatch(r"[0-9]{1,9}").all():
        return False
    return bool((np.diff(cells.astype(int)) == 1).all())
