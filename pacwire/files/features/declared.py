"""Features whose types, ranges and levels a schema file declares.

Nothing here is inferred. Each cell is read from its own text and the declaration alone, so adding
a row to a table never changes how another row is read. Differential privacy relies on that.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.features.categories import BLANK_CODE, CategoryFeature
from pacwire.files.features.numbers import DateFeature, NumberFeature, OrderedFeature, in_unit
from pacwire.files.quantities import is_symbol
from pacwire.files.spellings import loose_key, strict_key
from pacwire.files.synonyms import match_values
from pacwire.files.values import BLANKS, ValueParser
from pacwire.learning.sample import Points


@dataclass(frozen=True, eq=False)
class DeclaredRange(OrderedFeature):
    """Values outside `low` to `high` are clipped to that range."""

    def encode(self, parser: ValueParser) -> Points:
        values = self.parse(parser)
        for text in values.index[values.isna()]:
            raise InputError(
                f"{parser.place(self.name, text)}: {text[:40]!r} is not a {self.type}, as the "
                f"schema declares. {self._advice}"
            )
        entries = (values.clip(self.low, self.high) - self.offset).astype(np.float32)
        return parser.cells(self.name).by_row(entries)[:, None]

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        values = self.parse(parser)
        outside = values.index[~values.between(self.low, self.high)]
        if rows := parser.cells(self.name).rows_with(outside):
            yield (
                f"{parser.table.name}, column {self.name!r}: clipped {count_of(rows, 'value')} to "
                f"the schema's range, {self.summary}."
            )

    @property
    def _advice(self) -> str:
        return "Correct it, or read it as blank with --missing."


@dataclass(frozen=True, eq=False)
class DeclaredNumbers(DeclaredRange, NumberFeature):
    """Numbers as they are written, so 12% is 12. With no declared mark, 2,5 and 2.5 are alike."""

    @property
    def summary(self) -> str:
        return f"{self.low:,.12g} to {self.high:,.12g} {self.unit}".strip()

    def parse(self, parser: ValueParser) -> pd.Series:
        cells = parser.cells(self.name)
        quantities = cells.quantities
        numbers = quantities.numbers(self.decimal) if self.decimal else self._by_own_mark(parser)
        numbers = numbers.mask(quantities.units == "%", (100 * numbers).round(10))
        if self.unit:
            return in_unit(numbers, cells, self.unit)
        symbols = filter(is_symbol, quantities.units.unique())
        return numbers.where(quantities.units.isin(["", *symbols]))

    def _by_own_mark(self, parser: ValueParser) -> pd.Series:
        """Read each text with the mark that makes it a number, so that sites may differ.

        A text that fits both marks is refused if any comma in the column could mark decimals.
        """
        quantities = parser.cells(self.name).quantities
        point, comma = quantities.with_point, quantities.with_comma
        texts = quantities.ambiguous
        fit_a_comma = texts[comma[texts].notna()]
        if fit_a_comma.str.contains(",").any():
            for text in fit_a_comma[point[fit_a_comma].notna()]:
                raise InputError(
                    f"{parser.place(self.name, text)}: the mark in {text!r} could be for decimals "
                    'or thousands. In the schema, give this column decimal = "," or decimal = ".".'
                )
        return point.fillna(comma)

    @property
    def _advice(self) -> str:
        advice = "Correct it, read it as blank with --missing, or declare the column's unit."
        if self.decimal is None:
            return advice
        return (
            f"{advice} Its decimal mark is set to {self.decimal!r}: if the files use different "
            "marks, remove that setting."
        )


@dataclass(frozen=True, eq=False)
class DeclaredDates(DeclaredRange, DateFeature):
    """A date such as 01/02/2024 is an error unless `day_first` is declared."""

    def parse(self, parser: ValueParser) -> pd.Series:
        dates = parser.cells(self.name).dates
        for text in dates.ambiguous if self.day_first is None else ():
            raise InputError(
                f"{parser.place(self.name, text)}: {text!r} could have the day or the month "
                "first. In the schema, give this column day_first = true or day_first = false."
            )
        days = dates.days(bool(self.day_first))
        if self.day_first is not None:
            days[dates.month_first if self.day_first else dates.day_first] = np.nan
        return days

    @property
    def _advice(self) -> str:
        return "Correct it, read it as blank with --missing, or check the column's day_first."


@dataclass(frozen=True, eq=False)
class DeclaredCategories(CategoryFeature):
    """A value that is none of the `levels` is blank."""

    def encode(self, parser: ValueParser) -> Points:
        matches = self._matches_in(parser)
        codes = pd.Series({text: self.code_of[name] for text, name in matches.items()}, dtype=int)
        return parser.cells(self.name).by_row(codes.astype(np.float32), BLANK_CODE)[:, None]

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        counts = parser.cells(self.name).categories
        unknown = counts[~counts.index.isin(self._matches_in(parser))].sort_index()
        if not unknown.empty:
            yield (
                f"{parser.table.name}, column {self.name!r}: read "
                f"{count_of(unknown.sum(), 'value')} as blank, because the schema does not list "
                f"{some_of(unknown.index)}."
            )

    def count_blanks(self, parser: ValueParser) -> int:
        return int(np.count_nonzero(self.encode(parser) == BLANK_CODE))

    def _matches_in(self, parser: ValueParser) -> dict[str, str]:
        cells = parser.cells(self.name)
        return match_levels(cells.counts.index.difference(cells.declared_missing), self.levels)


def declare_categories(name: str, levels: Sequence[str]) -> DeclaredCategories:
    codes = {level: code for code, level in enumerate(levels, start=BLANK_CODE + 1)}
    return DeclaredCategories(name, tuple(levels), codes)


def match_levels(texts: Iterable[str], levels: Collection[str]) -> dict[str, str]:
    """The level of each text that has one. Texts are matched one at a time.

    Letter case is ignored unless it tells two levels apart. Where the levels are yes and no, other
    words for those match too. A word for a blank, such as NA, matches only its exact spelling.
    """
    exact = {strict_key(level): level for level in levels}
    alike: dict[str, str | None] = {}
    for level in levels:
        alike[loose_key(level)] = None if loose_key(level) in alike else level

    def level_of(text: str) -> str | None:
        if strict_key(text) in exact or text.lower() in BLANKS:
            return exact.get(strict_key(text))
        if loose_key(text) in alike or len(levels) != 2:
            return alike.get(loose_key(text))
        return match_values([text], levels).get(text)

    return {text: found for text in texts if (found := level_of(text)) is not None}
