"""A table's cells as blanks, numbers and dates. A value that could mean two things is an error."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pacwire.errors import InputError
from pacwire.files.dates import DateTexts
from pacwire.files.quantities import DecimalMark, Quantities, parse_quantities
from pacwire.files.table import Table
from pacwire.files.text import fold

T = TypeVar("T")

BLANKS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
_SPREADSHEET_ERRORS = {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# Among categories these are values like any other. Among numbers and dates they are blanks.
NUMERIC_BLANKS = (
    BLANKS | _SPREADSHEET_ERRORS | {"-", "--", "–", "—", ".", "none", "missing", "unknown"}
)


class ColumnCells:
    """One column, held as its distinct texts, so that each is parsed only once.

    Attributes:
        counts: How many rows hold each distinct text.
        declared_missing: The texts that the user said mean a blank.
    """

    def __init__(self, cells: pd.Series, missing: Sequence[str] = ()) -> None:
        codes, distinct = pd.factorize(cells)
        self.counts = pd.Series(np.bincount(codes), pd.Index(distinct, dtype="str"))
        self.declared_missing = _matching(self.counts.index, missing)
        self._codes = codes.astype(np.min_scalar_type(len(distinct)))

    def by_row(self, by_text: "pd.Series | pd.DataFrame", blank: float = np.nan) -> NDArray[Any]:
        """Spread a value for each text over the rows. A text with no value gets `blank`."""
        values = by_text.reindex(self.counts.index, fill_value=blank).to_numpy()
        return np.asarray(values[self._codes])

    def rows_with(self, texts: pd.Index) -> int:
        """How many rows hold any of the texts."""
        return int(self.counts[self.counts.index.isin(texts)].sum())

    @cached_property
    def categories(self) -> pd.Series:
        """The counts of the texts that are not blanks, if the column holds categories."""
        return self._counts_without(BLANKS)

    @cached_property
    def filled(self) -> pd.Series:
        """The counts of the texts that are not blanks, if the column holds anything else."""
        return self._counts_without(NUMERIC_BLANKS)

    @cached_property
    def has_digits(self) -> bool:
        """Whether the column could hold numbers or dates at all."""
        return bool(self.filled.index.str.contains("[0-9\uff10-\uff19]").any())

    @cached_property
    def quantities(self) -> Quantities:
        return parse_quantities(self.filled.index.to_series())

    @property
    def decimal_mark(self) -> DecimalMark | None:
        """The mark that the column shows, if it shows one."""
        return self.quantities.decimal_mark

    @cached_property
    def dates(self) -> DateTexts:
        return DateTexts(self.filled.index.to_series())

    def _counts_without(self, blanks: frozenset[str]) -> pd.Series:
        texts = self.counts.index
        return self.counts[~(texts.str.lower().isin(blanks) | texts.isin(self.declared_missing))]


class NumberCells(ColumnCells):
    """A column that arrived as numbers. Its distinct values stand in for their own texts."""

    def __init__(self, cells: pd.Series, missing: Sequence[str] = ()) -> None:
        codes, distinct = pd.factorize(cells, use_na_sentinel=False)
        self._values = distinct.to_numpy(np.float64, na_value=np.nan)
        # By position, since two long whole numbers can be one float.
        self.counts = pd.Series(np.bincount(codes))
        self.declared_missing = self.counts.index[_is_one_of(distinct.to_series(), missing)]
        self._codes = codes.astype(np.min_scalar_type(len(distinct)))

    @cached_property
    def filled(self) -> pd.Series:
        return self.counts[~np.isnan(self._values)].drop(self.declared_missing, errors="ignore")

    @cached_property
    def has_digits(self) -> bool:
        return not self.filled.empty

    @cached_property
    def quantities(self) -> Quantities:
        values = pd.Series(self._values[self.filled.index], self.filled.index)
        return Quantities(values, values, pd.Series("", values.index))

    @property
    def decimal_mark(self) -> DecimalMark | None:
        return "." if (self._values > np.floor(self._values)).any() else None


@dataclass(frozen=True, eq=False)
class ValueParser:
    """Parses the values of one table.

    Attributes:
        decimal: The decimal mark, for a column that could have either.
        day_first: The order of day and month, for a column that could have either.
        missing: Values that mean a blank. `COLUMN=VALUE` applies to one column.
    """

    table: Table
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    missing: Sequence[str] = ()

    def cells(self, column: str) -> ColumnCells:
        column = self.table.column(column)
        if column not in self._cells:
            missing = self._codes_in(self.missing, column)
            self._cells[column] = ColumnCells(self.table.text(column), missing)
        return self._cells[column]

    def number_cells(self, column: str) -> ColumnCells:
        """As `cells`, for reading numbers. A column that holds numbers is not made text first."""
        column = self.table.column(column)
        if column not in self._number_cells:
            if not self.table.is_numeric(column):
                return self.cells(column)
            missing = self._codes_in(self.missing, column)
            self._number_cells[column] = NumberCells(self.table.rows[column], missing)
        return self._number_cells[column]

    def describe_unused_codes(self) -> Iterator[str]:
        """A note on each of the `missing` values that no cell holds."""
        for setting in self.missing:
            if not any(self._holds(name, setting) for name in self.table.rows):
                yield f"--missing {setting} matches no cell of {self.table.name}."

    def place(self, column: str, text: str | float) -> str:
        """Where a text first appears, for a message."""
        return self.table.place(self.table.column(column), text)

    def decimal_mark(self, column: str) -> DecimalMark | None:
        """The mark that the column shows, or else the one given, or else the other columns'."""
        shown = self.number_cells(column).decimal_mark
        return shown or self.decimal or self._decimal_mark_of_table

    def is_day_first(self, column: str) -> bool | None:
        """The order that the column shows, or else the one given, or else the other columns'."""
        for order in (self.cells(column).dates.shows_day_first, self.day_first):
            if order is not None:
                return order
        return self._day_first_of_table

    def numbers(self, column: str, usual_mark: DecimalMark | None = None) -> pd.Series:
        """Each filled text's number, or NaN. `usual_mark` is used if this table shows none."""
        quantities = self.number_cells(column).quantities
        mark = quantities.decimal_mark
        if mark is None and not quantities.ambiguous.empty:
            mark = self.decimal_mark(column) or usual_mark
            if mark is None and "," in (example := quantities.ambiguous[0]):
                raise InputError(
                    f"{self.place(column, example)}: the comma in {example!r} could mark "
                    "decimals or thousands. Set world.decimal to ',' or '.'."
                )
        return quantities.numbers(mark or ".")

    def dates(self, column: str, usually_day_first: bool | None = None) -> pd.Series:
        """Each filled text as days since 1970, or NaN. The order is settled as in `numbers`."""
        dates = self.cells(column).dates
        if not dates.day_first.empty and not dates.month_first.empty:
            raise InputError(
                f"{self.place(column, dates.month_first[0])}: this date has the month first, and "
                f"{dates.day_first[0]!r} has the day first."
            )
        if dates.ambiguous.empty:
            return dates.days(bool(dates.shows_day_first))
        day_first = self.is_day_first(column)
        if day_first is None and usually_day_first is None:
            example = dates.ambiguous[0]
            raise InputError(
                f"{self.place(column, example)}: {example!r} could have the day or the month "
                "first. Set world.day_first to true or false."
            )
        return dates.days(bool(usually_day_first if day_first is None else day_first))

    def _holds(self, column: str, setting: str) -> bool:
        """Whether the column holds one of the `missing` values."""
        codes = self._codes_in([setting], column)
        if self.table.is_numeric(column):
            return bool(_is_one_of(self.table.rows[column], codes).any())
        return not _matching(self.cells(column).declared_missing, codes).empty

    def _codes_in(self, missing: Sequence[str], column: str) -> list[str]:
        """The `missing` values that apply to this column."""
        codes = []
        for setting in missing:
            name, _, code = setting.partition("=")
            if not code or fold(name) not in map(fold, self.table.rows):
                codes.append(setting)
            elif fold(name) == fold(column):
                codes.append(code)
        return codes

    @cached_property
    def _cells(self) -> dict[str, ColumnCells]:
        return {}

    @cached_property
    def _number_cells(self) -> dict[str, ColumnCells]:
        return {}

    @cached_property
    def _decimal_mark_of_table(self) -> DecimalMark | None:
        return _agreed(
            cells.decimal_mark
            for cells in map(self.number_cells, self.table.rows)
            if cells.has_digits and not cells.quantities.numbers(cells.decimal_mark or ".").hasnans
        )

    @cached_property
    def _day_first_of_table(self) -> bool | None:
        texts = (self.cells(name) for name in self.table.rows if not self.table.is_numeric(name))
        return _agreed(cells.dates.shows_day_first for cells in texts if cells.has_digits)


def _agreed(findings: Iterable[T | None]) -> T | None:
    """The one finding of all the columns that have any."""
    distinct = set(findings) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def _matching(texts: pd.Index, codes: Sequence[str]) -> pd.Index:
    """The texts that equal one of the codes, in any letter case or as numbers: -999.00 is -999."""
    if texts.empty or not codes:
        return texts[:0]
    matches = texts.str.casefold().isin([code.strip().casefold() for code in codes])
    quantities = parse_quantities(texts.to_series())
    numbers = quantities.numbers(quantities.decimal_mark or ".").fillna(quantities.with_point)
    return texts[matches | numbers.isin(_as_numbers(codes)).to_numpy()]


def _is_one_of(numbers: pd.Series, codes: Sequence[str]) -> NDArray[np.bool_]:
    """At the column's own precision, so that -99.9 is found among 32-bit floats."""
    found = np.zeros(len(numbers), np.bool_)
    for code in _as_numbers(codes):
        found |= (numbers == code).to_numpy(np.bool_, na_value=False)
    return found


def _as_numbers(codes: Sequence[str]) -> list[float]:
    if not codes:
        return []
    quantities = parse_quantities(pd.Index(codes, dtype="str").unique().to_series())
    return list(quantities.with_point.fillna(quantities.with_comma).dropna())
