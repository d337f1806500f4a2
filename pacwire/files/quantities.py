"""Numbers as people write them: `1,234.5`, `1.234,5`, `$12`, `(7)`, `71.2 kg` and `5'10"`."""

from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

DecimalMark = Literal[".", ","]
THOUSANDS_MARK: dict[DecimalMark, str] = {".": ",", ",": "."}
# Babel's locales for each decimal mark. India groups digits as 1,23,456.
_LOCALES: dict[DecimalMark, tuple[str, ...]] = {".": ("en_US", "en_IN"), ",": ("de_DE",)}

MAX_LENGTH = 64  # of a number with its unit, so that long texts cost no time

_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(ord("!"), ord("~") + 1)}
_SPACES = dict.fromkeys("\u00a0\u2009\u202f", " ")
_QUOTES = {"\u2019": "'", "\u2032": "'", "\u201d": '"', "\u2033": '"'}
_TO_ASCII = str.maketrans({"−": "-", "℃": "°C", "℉": "°F"} | _FULL_WIDTH | _SPACES | _QUOTES)
_ACCOUNTANTS_NEGATIVES = (r"^\((.*)\)$", r"^(.*\d)-$")
_QUANTITY = (
    r"^(?P<sign>[+-]?) ?(?P<currency>(?:[A-Z]{0,2}\p{Sc})?) ?"
    r"(?P<digits>[+-]?[.,]?\d(?:[.,' ]?\d)*[.,]?(?:[eE][+-]?\d+)?) ?"
    r"(?P<unit>(?:[\p{L}\p{Sc}%‰°'\"][\p{L}\p{Sc}°²³·/. ]{0,15}[23]?)?)$"
)
_INFINITY = r"(?i)[+-]?(inf|infinity|∞)"
_COULD_BE_THOUSANDS = r"[+-]?[1-9]\d{0,2}\.\d{3}"
# Measures in two or three parts: the pattern, and how many of each part make one of the first.
_COMPOUND_MEASURES = {
    "ft": (r"^(?P<a>\d+) ?(?:'|ft\.?) ?(?P<b>\d\d?(?:\.\d+)?) ?(?:\"|''|in\.?)?$", (1, 12)),
    "h:m": (r"^(?P<a>\d+):(?P<b>[0-5]\d)$", (1, 60)),
    "h:m:s": (r"^(?P<a>\d+):(?P<b>[0-5]\d):(?P<c>[0-5]\d(?:\.\d+)?)$", (1, 60, 3600)),
}
_UNIT_SPELLINGS = {"'": "ft", '"': "in", "st": "th", "nd": "th", "rd": "th"}
_DIGITS_TO_ONES = str.maketrans("0123456789", "1" * 10)


@dataclass(frozen=True, eq=False)
class Quantities:
    """Some texts read as numbers. Each series is indexed by the text, and NaN is no number.

    Attributes:
        with_point: The numbers if the decimal mark is a point.
        with_comma: The numbers if it is a comma.
        units: Each text's unit or currency, or "".
    """

    with_point: pd.Series
    with_comma: pd.Series
    units: pd.Series

    def numbers(self, mark: DecimalMark) -> pd.Series:
        return self.with_point if mark == "." else self.with_comma

    @property
    def decimal_mark(self) -> DecimalMark | None:
        """The mark that makes more of the texts numbers, if either does."""
        points, commas = self.with_point.count(), self.with_comma.count()
        return None if points == commas else "." if points > commas else ","

    @property
    def ambiguous(self) -> pd.Index:
        """The texts whose value depends on the decimal mark."""
        is_number = self.with_point.notna() | self.with_comma.notna()
        return self.with_point.index[is_number & (self.with_point != self.with_comma)]


def parse_quantities(texts: pd.Series) -> Quantities:
    """Read each text with both decimal marks. `texts` is indexed by itself."""
    if plain := _parse_plain_numbers(texts):
        return plain
    texts = texts.where(texts.str.len() <= MAX_LENGTH, "")
    if texts.str.contains("[^ -~]").any():
        texts = texts.str.translate(_TO_ASCII)
    for negative in _ACCOUNTANTS_NEGATIVES:
        texts = texts.str.replace(negative, r"-\1", regex=True)

    parts = _extract(texts, _QUANTITY)
    digits = (parts["sign"] + parts["digits"]).dropna()
    units = (parts["currency"] + parts["unit"]).fillna("")
    units = units.map({unit: _standard_unit(unit) for unit in units.unique()})
    divisors = np.where(units == "%", 100, 1)
    with_point = _parse_digits(digits, ".").reindex(texts.index) / divisors
    with_comma = _parse_digits(digits, ",").reindex(texts.index) / divisors

    others = pd.Series(np.nan, texts.index)
    others[texts.str.fullmatch(_INFINITY)] = np.inf
    others[texts.str.startswith("-")] *= -1
    for unit, (pattern, parts_in_one) in _COMPOUND_MEASURES.items():
        measures = _extract(texts, pattern).astype(np.float64).to_numpy() / parts_in_one
        found = ~np.isnan(measures[:, 0])
        others[found], units[found] = measures[found].sum(axis=1), unit
    return Quantities(with_point.fillna(others), with_comma.fillna(others), units)


def is_symbol(unit: str) -> bool:
    """Whether the unit is a currency or percent sign, which people often leave off."""
    return bool(unit) and not unit[-1].isalnum()


def _parse_plain_numbers(texts: pd.Series) -> Quantities | None:
    """A shortcut for the usual column, in which every value is like `12` or `0.5`."""
    try:
        numbers = pd.Series(np.asarray(pc.cast(pa.array(texts), pa.float64())), texts.index)
    except pa.ArrowInvalid:
        return None
    has_point = texts.str.contains(".", regex=False)
    if has_point.any() and texts[has_point].str.fullmatch(_COULD_BE_THOUSANDS).all():
        return None
    return Quantities(numbers, numbers.mask(has_point), pd.Series("", texts.index))


def _parse_digits(digits: pd.Series, mark: DecimalMark) -> pd.Series:
    """Babel is slow, so it judges each layout of digits once: 1,234.5 and 1,999.9 share one."""
    thousands = THOUSANDS_MARK[mark]
    digits = digits.str.replace("[' ]", thousands, regex=True).str.removeprefix("+")
    unsigned = digits.str.removeprefix("-").tolist()
    layouts = (text[0] + text[1:].translate(_DIGITS_TO_ONES) for text in unsigned)
    valid = digits[np.array([_is_number(layout, mark) for layout in layouts], np.bool_)]
    return valid.str.replace(thousands, "").str.replace(mark, ".").astype(np.float64)


@lru_cache(maxsize=4096)
def _is_number(unsigned: str, mark: DecimalMark) -> bool:
    from babel.numbers import parse_decimal

    if unsigned.startswith(("+", "-")):
        return False
    for locale in _LOCALES[mark]:
        with suppress(ValueError, ArithmeticError):
            parse_decimal(unsigned, locale, strict=True)
            return True
    return False


def _standard_unit(unit: str) -> str:
    """One spelling for `kg`, `KG`, `kgs` and `kg.`."""
    unit = unit.casefold().rstrip(". ")
    singular = unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit
    return _UNIT_SPELLINGS.get(singular, singular)


def _extract(texts: pd.Series, pattern: str) -> pd.DataFrame:
    """As `Series.str.extract`, but in Arrow, which is faster and knows Unicode's classes."""
    matches = pc.extract_regex(pa.array(texts, pa.large_string()), pattern)
    groups = zip(matches.type, matches.flatten(), strict=True)
    return pd.DataFrame(
        {field.name: pd.array(group, "str") for field, group in groups}, texts.index
    )
