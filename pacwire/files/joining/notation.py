"""One decimal mark and one order of dates for several tables, each of which may have its own."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.features.numbers import commonest_unit
from pacwire.files.quantities import THOUSANDS_MARK, DecimalMark
from pacwire.files.values import ColumnCells, ValueParser

# For each column that needs it, the new text of each old one.
Rewrites = dict[str, Mapping[str, str]]

_DAY_AND_MONTH = re.compile(r"^(\d+)([-/.])(\d+)")


def rewrite(parser: ValueParser, rewrites: Rewrites) -> ValueParser:
    """A parser of the table with these texts replaced."""
    if not rewrites:
        return parser
    rows = parser.table.rows.copy(deep=False)
    for column, new_text_of in rewrites.items():
        rows[column] = rows[column].map(new_text_of).astype("str").fillna(rows[column])
    return replace(parser, table=replace(parser.table, rows=rows))


def find_decimal_marks(parser: ValueParser, columns: Sequence[str]) -> dict[str, DecimalMark]:
    """The mark of each column of numbers whose values depend on it."""
    marks: dict[str, DecimalMark] = {}
    for column in columns:
        cells = parser.cells(column)
        if _holds_numbers(cells) and not cells.quantities.ambiguous.empty:
            parser.numbers(column)  # raises if nothing settles the mark
            marks[column] = parser.decimal_mark(column) or "."
    return marks


def find_date_orders(parser: ValueParser, columns: Sequence[str]) -> dict[str, bool]:
    """Whether the day comes first, in each column of dates whose values depend on that."""
    orders = {}
    for column in columns:
        cells = parser.cells(column)
        if not cells.has_digits or _holds_numbers(cells) or _year_last(cells).empty:
            continue
        if _is_most(cells, cells.dates.days(day_first=True).dropna().index):
            parser.dates(column)  # raises if nothing settles the order
            orders[column] = bool(parser.is_day_first(column))
    return orders


def to_decimal_points(parser: ValueParser, marks: Mapping[str, DecimalMark]) -> Rewrites:
    """Every number with a decimal point, and no mark between thousands."""
    rewrites: Rewrites = {}
    for column, mark in marks.items():
        texts = parser.cells(column).quantities.numbers(mark).dropna().index.to_series()
        thousands = rf"(\d)[{THOUSANDS_MARK[mark]}' \u00a0\u2009\u202f](\d)"
        plain = texts.str.replace(re.compile(thousands), r"\1\2", regex=True).str.replace(mark, ".")
        if (is_changed := plain != texts).any():
            rewrites[column] = plain[is_changed].to_dict()
    return rewrites


def to_day_first(parser: ValueParser, orders: Mapping[str, bool]) -> Rewrites:
    """Every date that ends with its year, with the day first."""
    return {
        column: {
            text: _DAY_AND_MONTH.sub(r"\3\2\1", text) for text in _year_last(parser.cells(column))
        }
        for column, is_day_first in orders.items()
        if not is_day_first
    }


def require_one_unit(parsers: Sequence[ValueParser], column: str) -> None:
    """Raise if two of the tables write different units beside the column's numbers."""
    table_with: dict[str, str] = {}
    for parser in parsers:
        cells = parser.cells(column)
        if _holds_numbers(cells) and (unit := commonest_unit(cells)):
            table_with.setdefault(unit, parser.table.name)
    if len(table_with) > 1:
        units = " and ".join(f"{unit!r} in {name}" for unit, name in list(table_with.items())[:2])
        raise InputError(
            f"Column {column!r} has different units: {units}. pacwire does not convert units, so "
            "write them alike, or give the column to --categorical or --drop."
        )


def _holds_numbers(cells: ColumnCells) -> bool:
    if not cells.has_digits:
        return False
    numbers = cells.quantities.with_point.fillna(cells.quantities.with_comma)
    return _is_most(cells, numbers.dropna().index)


def _is_most(cells: ColumnCells, texts: pd.Index) -> bool:
    return bool(cells.rows_with(texts) > cells.filled.sum() / 2)


def _year_last(cells: ColumnCells) -> pd.Index:
    dates = cells.dates
    return dates.ambiguous.append([dates.day_first, dates.month_first])
