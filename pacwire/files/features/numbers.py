"""Columns of numbers or dates."""

import re
from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.dates import format_day
from pacwire.files.features.base import MIN_SHARE_OF_TYPE, Feature
from pacwire.files.features.categories import infer_categories
from pacwire.files.features.precision import choose_offset, count_merged
from pacwire.files.quantities import DecimalMark, is_symbol
from pacwire.files.values import ColumnCells, ValueParser
from pacwire.learning import Column
from pacwire.learning.estimators import MOST_INDICATORS
from pacwire.learning.sample import Points
from pacwire.learning.spaces import column_for

LARGEST_NUMBER = float(np.finfo(np.float32).max) / 8  # leaves room for differences
# With no more different numbers than this, a column that also has words holds categories.
MAX_NUMBERS_AMONG_CATEGORIES = 10
# Among many different numbers, this few words, such as "not measured", are not categories.
MAX_WORDS_AMONG_NUMBERS = 3
MAX_MIXED_UNITS = 4
# Long whole numbers that repeat this often on average are codes.
MIN_ROWS_PER_CODE = 3
MIN_ROWS_TO_COMPARE_RANGES = 10
# Values such as -999, 9998 and 65535, which programs and surveys write for a blank.
_USUAL_MISSING_CODE = re.compile(
    r"-9|-?(9{2,}[78]?(\.9+)?|8{3,}|7{3,}|3276[78]|65535|214748364[78])"
)
# A code stands at least this many times the range of the other values away from them.
MIN_GAP_TO_CODE = 2


@dataclass(frozen=True, eq=False)
class OrderedFeature(Feature):
    """A column of numbers or dates, whose finite values in the first table were `low` to `high`.

    `offset` is subtracted from each value, where 32-bit floats would otherwise merge them.
    """

    column: Column
    low: float
    high: float
    offset: float

    @property
    def columns(self) -> tuple[Column, ...]:
        return (self.column,)

    @property
    def shared_terms(self) -> tuple[str, ...]:
        return tuple(str(term) for term in (self.column.levels, self.offset) if term)

    @abstractmethod
    def parse(self, parser: ValueParser) -> pd.Series:
        """The value of each filled text, or NaN."""

    def encode(self, parser: ValueParser) -> Points:
        values = self.parse(parser)
        unusable = values.isna() | (np.isfinite(values) & (values.abs() > LARGEST_NUMBER))
        if unusable.any():
            text = unusable.idxmax()
            cell = text if isinstance(text, str) else float(values[text])
            raise InputError(
                f"{parser.place(self.name, cell)}: {str(cell)[:40]!r} is not {self._expected}. "
                "Correct it, read it as blank with --missing, or give the column to --categorical "
                "or --drop."
            )
        margin = (self.high - self.low) or 1
        finite = np.nan_to_num(values, posinf=self.high + margin, neginf=self.low - margin)
        entries = pd.Series(finite - self.offset, values.index, np.float32)
        return self._cells(parser).by_row(entries)[:, None]

    def count_blanks(self, parser: ValueParser) -> int:
        return len(parser.table.rows) - int(self._cells(parser).filled.sum())

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        values, cells = self.parse(parser), self._cells(parser)
        rows = int(cells.filled.sum())
        outside = cells.rows_with(values.index[~values.between(self.low, self.high)])
        if rows >= MIN_ROWS_TO_COMPARE_RANGES and outside > rows / 2:
            yield (
                f"{parser.table.name}, column {self.name!r}: {outside / rows:.0%} of the values "
                f"are outside the training table's range, {self.summary}. Check that both files "
                "measure it in the same way."
            )

    def _cells(self, parser: ValueParser) -> ColumnCells:
        return parser.cells(self.name)

    @property
    def _expected(self) -> str:
        return f"a {self.type} that can be used"


@dataclass(frozen=True, eq=False)
class DateFeature(OrderedFeature):
    """Dates, as days since 1970. `day_first` is the order that the first table showed."""

    type = "date"
    day_first: bool | None

    @property
    def summary(self) -> str:
        return f"{format_day(self.low)} to {format_day(self.high)}"

    def parse(self, parser: ValueParser) -> pd.Series:
        return parser.dates(self.name, self.day_first)


@dataclass(frozen=True, eq=False)
class NumberFeature(OrderedFeature):
    """Numbers in one `unit`, or none. `decimal` is the mark that the first table showed."""

    type = "number"
    decimal: DecimalMark | None
    unit: str

    @property
    def summary(self) -> str:
        scale = 100 if self.unit == "%" else 1
        return f"{_format(self.low * scale)} to {_format(self.high * scale)} {self.unit}".strip()

    def parse(self, parser: ValueParser) -> pd.Series:
        cells = self._cells(parser)
        own_unit = commonest_unit(cells)
        unit = self.unit or (own_unit if is_symbol(own_unit) else "")
        return in_unit(parser.numbers(self.name, self.decimal), cells, unit)

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        yield from super().mismatches(parser)
        codes = _find_missing_codes(self.parse(parser))
        if new_codes := [code for code in codes if not self.low <= code <= self.high]:
            yield _describe_codes(new_codes, f"{parser.table.name}, column {self.name!r}")

    def _cells(self, parser: ValueParser) -> ColumnCells:
        return parser.number_cells(self.name)

    @property
    def _expected(self) -> str:
        return f"a number in {self.unit!r}, like the others" if self.unit else super()._expected


def infer_numbers(parser: ValueParser, column: str) -> Feature | None:
    """The column's feature if it holds numbers. Codes too long for a float are categories."""
    cells = parser.number_cells(column)
    unit = commonest_unit(cells)
    numbers = parser.numbers(column)
    values = in_unit(numbers, cells, unit)
    if not _is_mostly_parsed(values, cells):
        _refuse_mixed_notations(parser, column)
        return None

    finite = _finite(values)
    offset = choose_offset(finite)
    notes = list(_describe_special_values(column, values, cells))
    if merged := count_merged(values, offset):
        if cells.filled.sum() >= MIN_ROWS_PER_CODE * len(values) and (finite % 1 == 0).all():
            return infer_categories(parser, column)
        notes.append(_describe_merged(column, merged))
    is_complete = cells.filled.sum() == len(parser.table.rows)
    return NumberFeature(
        column,
        column_for(values.to_numpy()) if is_complete else Column(),
        float(finite.min()),
        float(finite.max()),
        offset,
        parser.decimal_mark(column),
        unit,
        notes=tuple(notes),
    )


def infer_dates(parser: ValueParser, column: str) -> DateFeature | None:
    """The column's feature if it holds dates."""
    values = parser.dates(column)
    if not _is_mostly_parsed(values, parser.cells(column)):
        return None
    days = _finite(values)
    offset = choose_offset(days)
    merged = count_merged(values, offset)
    return DateFeature(
        column,
        Column(),
        float(days.min()),
        float(days.max()),
        offset,
        parser.is_day_first(column),
        notes=(_describe_merged(column, merged),) if merged else (),
    )


def _finite(values: pd.Series) -> NDArray[np.float64]:
    """The distinct values that a float32 can hold, in order."""
    return np.unique(values[values.abs() <= LARGEST_NUMBER].to_numpy(np.float64))


def _is_mostly_parsed(values: pd.Series, cells: ColumnCells) -> bool:
    """Whether the texts that have no value are mistakes, and not a sign of categories."""
    if not len(_finite(values)):
        return False
    parsed = values.dropna().index
    unparsed = len(values) - len(parsed)
    if unparsed == 0 or (len(parsed) > MOST_INDICATORS and unparsed <= MAX_WORDS_AMONG_NUMBERS):
        return True
    is_varied = len(parsed) > MAX_NUMBERS_AMONG_CATEGORIES
    return bool(is_varied and cells.rows_with(parsed) >= MIN_SHARE_OF_TYPE * cells.filled.sum())


def commonest_unit(cells: ColumnCells) -> str:
    """A currency or percent sign counts even if most cells leave it off."""
    units = cells.quantities.units
    if not (units != "").any():
        return ""
    rows = cells.filled.groupby(units.to_numpy()).sum()
    written = str(rows.drop("", errors="ignore").idxmax())
    return written if is_symbol(written) else str(rows.idxmax())


def in_unit(numbers: pd.Series, cells: ColumnCells, unit: str) -> pd.Series:
    """The numbers in this unit, and NaN for the others.

    A bare number is taken to be in the unit, unless that is one letter: 500 is not 500K.
    """
    units = cells.quantities.units
    may_be_bare = (numbers == 0) | np.isinf(numbers) | (not _is_one_letter(unit))
    return numbers.where((units == unit) | ((units == "") & may_be_bare))


def _refuse_mixed_notations(parser: ValueParser, column: str) -> None:
    """Measurements in several units, or with both decimal marks, are an error."""
    cells = parser.cells(column)
    with_point, with_comma = cells.quantities.with_point, cells.quantities.with_comma
    numbers = with_point.fillna(with_comma)
    if numbers.count() <= MOST_INDICATORS or not _is_mostly_parsed(numbers, cells):
        return
    numbers = numbers.dropna()
    units = cells.quantities.units[numbers.index].drop_duplicates()
    has_letters_for_units = all(unit == "" or _is_one_letter(unit) for unit in units)
    are_codes = has_letters_for_units and (numbers % 1 == 0).all()  # such as the seat 12A
    if are_codes or len(units) > MAX_MIXED_UNITS:
        return
    if len(units) > 1:
        cause, examples = "different units", list(units.index)
    else:
        cause = "different decimal marks"
        examples = [each[numbers.index].isna().idxmax() for each in (with_comma, with_point)]
    raise InputError(
        f"{parser.table.name}, column {column!r} has numbers with {cause}, such as "
        f"{some_of(examples)}. Write them alike, or give the column to --categorical or --drop."
    )


def _is_one_letter(unit: str) -> bool:
    return len(unit) == 1 and unit.isalpha()


def _find_missing_codes(values: pd.Series) -> list[float]:
    """The usual codes for a blank that stand apart from all the other values."""
    distinct = _finite(values)
    ends = np.union1d(distinct[:3], distinct[-3:])
    codes = [float(end) for end in ends if _USUAL_MISSING_CODE.fullmatch(_as_written(end))]
    others = np.setdiff1d(distinct, codes) if codes else distinct
    if len(others) < 2:
        return []
    low, high = others[0], others[-1]
    reach = MIN_GAP_TO_CODE * (high - low)
    return [code for code in codes if code < 0 <= low or not low - reach <= code <= high + reach]


def _describe_special_values(column: str, values: pd.Series, cells: ColumnCells) -> Iterator[str]:
    if codes := _find_missing_codes(values):
        yield _describe_codes(codes, f"Column {column!r}")
    if infinite := cells.rows_with(values.index[np.isinf(values)]):
        yield (
            f"Column {column!r} is infinite in {count_of(infinite, 'row')}. Infinity was read as a "
            "value beyond all the others. To read it as blank, give --missing inf."
        )


def _describe_codes(codes: list[float], where: str) -> str:
    written = list(map(_as_written, codes))
    options = " ".join(f"--missing {code}" for code in written)
    return (
        f"{where} holds {' and '.join(written)}, far from its other values. If that is a code for "
        f"a missing value, give {options}."
    )


def _as_written(number: float) -> str:
    """A fraction that arrived as a 32-bit float, such as -99.9, has only seven true digits."""
    is_single_precision = number % 1 and float(np.float32(number)) == number
    return f"{number:.7g}" if is_single_precision else f"{number:.12g}"


def _describe_merged(column: str, merged: int) -> str:
    return (
        f"Column {column!r} has more digits than a 32-bit number holds, so "
        f"{count_of(merged, 'value')} merged with the nearest other value. If its values are "
        "codes, give the column to --categorical."
    )


def _format(number: float) -> str:
    """Six significant digits, but every digit of a long whole number."""
    return f"{number:,.0f}" if 10**5 <= abs(number) < 10**20 else f"{number:,.6g}"
