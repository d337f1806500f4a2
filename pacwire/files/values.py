"""Numbers and dates as people write them. Where a column could mean two things, this asks."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from pacwire.errors import InputError
from pacwire.files.table import Table

BLANKS = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null"})
# Among categories these are answers; among numbers and dates they are gaps.
GAPS = BLANKS | {"-", "--", "–", "—", ".", "none", "missing", "unknown"}

Mark = Literal[".", ","]

_DECORATION = "[$€£¥%'\u2019 \u00a0\u202f]"
_NUMBER = {
    mark: rf"[+-]?(([0-9]+|[1-9][0-9]{{0,2}}(\{group}[0-9]{{3}})+)(\{mark}[0-9]*)?|\{mark}[0-9]+)"
    r"([eE][+-]?[0-9]+)?"
    for mark, group in (".,", ",.")
}
_TIME = r"([ T,]+\d{1,2}:\d\d.*)?"
_DAY_AND_MONTH = r"(\d{1,2})[-/.](\d{1,2})[-/.](?:\d\d|\d{4})" + _TIME
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_PLAIN_DATE = (
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})"
    + _TIME
)


@dataclass(frozen=True, eq=False)
class Reading:
    """Reads a table's values. Each method maps the column's distinct values to floats, or NaN."""

    table: Table
    decimal: Mark | None = None
    day_first: bool | None = None

    def distinct(self, column: str) -> pd.Series:
        """The column's values that are not gaps, each indexed by itself."""
        values = pd.Series(self.table.rows[column].unique(), dtype="str")
        values = values[~values.str.lower().isin(GAPS)]
        return values.set_axis(values)

    def numbers(self, column: str) -> pd.Series:
        point, comma = self._both_ways[column]
        if point.count() != comma.count():
            return point if point.count() > comma.count() else comma
        if point.equals(comma):
            return point
        differs = (point != comma) & (point.notna() | comma.notna())
        example = str(differs.idxmax())
        mark = self.decimal or self._decimal_elsewhere or (None if "," in example else ".")
        if mark is None:
            raise InputError(
                f"{self.table.place(column, example)}: the comma in {example!r} could mark "
                "decimals or thousands. Set world.decimal to ',' or '.'."
            )
        return point if mark == "." else comma

    def dates(self, column: str) -> pd.Series:
        """Days since 1970."""
        values = self.distinct(column)
        plain = values[values.str.fullmatch(_PLAIN_DATE, flags=re.IGNORECASE)]
        numeric = values[values.str.fullmatch(_DAY_AND_MONTH)]
        days = [_days(plain, day_first=False), _days(numeric, self._day_first(column, numeric))]
        return pd.concat(days).reindex(values)

    def order_of_dates(self, columns: Iterable[str]) -> bool | None:
        """`day_first` as given, or else as these columns show it, if they agree."""
        parts = (
            self.distinct(c).str.extract(f"^{_DAY_AND_MONTH}").dropna(subset=0) for c in columns
        )
        shown = {i == 0 for part in parts for i in (0, 1) if (part[i].astype(int) > 12).any()}
        return shown.pop() if self.day_first is None and len(shown) == 1 else self.day_first

    def _day_first(self, column: str, dates: pd.Series) -> bool:
        first, second = (dates.str.extract(_DAY_AND_MONTH)[i].astype(int) for i in (0, 1))
        if (first > 12).any() and (second > 12).any():
            raise InputError(
                f"{self.table.place(column, (second > 12).idxmax())}: this date has the month "
                f"first, and {(first > 12).idxmax()!r} has the day first."
            )
        if (first > 12).any() or (second > 12).any() or (first == second).all():
            return bool((first > 12).any())
        if self.day_first is None:
            example = (first != second).idxmax()
            raise InputError(
                f"{self.table.place(column, example)}: {example!r} could have the day or the "
                "month first. Set world.day_first to true or false."
            )
        return self.day_first

    @cached_property
    def _both_ways(self) -> dict[str, tuple[pd.Series, pd.Series]]:
        columns = {name: self.distinct(name) for name in self.table.rows}
        return {name: (_numbers(v, "."), _numbers(v, ",")) for name, v in columns.items()}

    @cached_property
    def _decimal_elsewhere(self) -> Mark | None:
        """The mark, if the columns that can be read only one way agree on it."""
        marks: set[Mark] = {
            "." if comma.hasnans else ","
            for point, comma in self._both_ways.values()
            if point.hasnans != comma.hasnans
        }
        return marks.pop() if len(marks) == 1 else None


def _numbers(values: pd.Series, mark: Mark) -> pd.Series:
    bare = values.str.replace(_DECORATION, "", regex=True).str.replace("−", "-")
    bare = bare.str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    valid = bare.where(bare.str.fullmatch(_NUMBER[mark]))
    plain = valid.str.replace("," if mark == "." else ".", "").str.replace(mark, ".")
    return plain.astype(np.float64) / np.where(values.str.endswith("%"), 100, 1)


def _days(dates: pd.Series, day_first: bool) -> pd.Series:
    moments = pd.to_datetime(dates, format="mixed", dayfirst=day_first, errors="coerce", utc=True)
    return (moments - pd.Timestamp(0, tz="UTC").as_unit("s")) / pd.Timedelta(days=1)
