"""How a saved model reads a table's columns, without the values of any single row.

A range is rounded outwards, since its ends are values of two rows. A rare category or word may be
a name or an id, so only its hash is kept. What a schema file declares is public, and kept exactly.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field, FiniteFloat

from pacwire.errors import InputError
from pacwire.files.features import Feature
from pacwire.files.features.arrays import ArrayFeature
from pacwire.files.features.categories import BLANK_CODE, CategoryFeature
from pacwire.files.features.declared import (
    DeclaredCategories,
    DeclaredDates,
    DeclaredNumbers,
    DeclaredRange,
    declare_categories,
)
from pacwire.files.features.lists import ListFeature
from pacwire.files.features.numbers import DateFeature, NumberFeature, OrderedFeature
from pacwire.files.features.texts import TextFeature, find_words
from pacwire.files.quantities import DecimalMark
from pacwire.files.spellings import loose_key, strict_key
from pacwire.files.values import ValueParser
from pacwire.learning import Column
from pacwire.learning.portable.steps import MAX_COLUMNS, require_width
from pacwire.learning.sample import Points

HASH_MARK = "#"  # which no word contains
Code = Annotated[int, Field(gt=BLANK_CODE, lt=2**24)]
Days = Annotated[float, Field(ge=-719_162, le=2_932_897)]  # from the year 1 to 9999


@dataclass(frozen=True)
class SavedNumbers:
    name: str
    low: FiniteFloat
    high: FiniteFloat
    offset: FiniteFloat
    decimal: DecimalMark | None
    unit: str
    declared: bool
    type: Literal["number"] = "number"

    def to_feature(self) -> Feature:
        kind = DeclaredNumbers if self.declared else NumberFeature
        return kind(self.name, Column(), self.low, self.high, self.offset, self.decimal, self.unit)


@dataclass(frozen=True)
class SavedDates:
    name: str
    low: Days
    high: Days
    offset: FiniteFloat
    day_first: bool | None
    declared: bool
    type: Literal["date"] = "date"

    def to_feature(self) -> Feature:
        kind = DeclaredDates if self.declared else DateFeature
        return kind(self.name, Column(), self.low, self.high, self.offset, self.day_first)


@dataclass(frozen=True)
class SavedCategories:
    """`codes` has each common level, `spellings` its other spellings, and `hashed` the rare."""

    name: str
    codes: dict[str, Code]
    spellings: dict[str, Code]
    hashed: dict[str, Code]
    declared: bool
    type: Literal["category"] = "category"

    def to_feature(self) -> Feature:
        if self.declared:
            return declare_categories(self.name, sorted(self.codes, key=self.codes.__getitem__))
        code_of = self.spellings | self.codes
        return HashedCategories(self.name, tuple(self.codes), code_of, self.hashed)


@dataclass(frozen=True)
class SavedList:
    name: str
    length: Annotated[int, Field(ge=1, le=MAX_COLUMNS)]
    type: Literal["list"] = "list"

    def to_feature(self) -> Feature:
        return ListFeature(self.name, self.length)


@dataclass(frozen=True)
class SavedText:
    """A rare word is given as `HASH_MARK` and its hash."""

    name: str
    words: Annotated[list[str], Field(min_length=1)]
    type: Literal["text"] = "text"

    def __post_init__(self) -> None:
        if len(set(self.words)) < len(self.words):
            raise ValueError("a word is listed twice")

    def to_feature(self) -> Feature:
        return HashedText(self.name, tuple(self.words))


@dataclass(frozen=True)
class SavedArray:
    name: str
    shape: list[Annotated[int, Field(ge=1)]]
    dtype: Annotated[str, Field(pattern=r"^(bool|u?int(8|16|32|64)|float(16|32|64|128))$")]
    low: FiniteFloat
    high: FiniteFloat
    type: Literal["array"] = "array"

    def to_feature(self) -> Feature:
        require_width(size := math.prod(self.shape))
        entries = (Column(),) * size
        return ArrayFeature(self.name, tuple(self.shape), self.dtype, entries, self.low, self.high)


SavedColumn = Annotated[
    SavedNumbers | SavedDates | SavedCategories | SavedList | SavedText | SavedArray,
    Field(discriminator="type"),
]


@dataclass(frozen=True, eq=False)
class HashedCategories(CategoryFeature):
    """Categories whose rare levels are recognised by their hashes, and are not among `levels`."""

    hashed: Mapping[str, int]

    @property
    def summary(self) -> str:
        return super().summary or "only rare values"

    def encode(self, parser: ValueParser) -> Points:
        return self._with_rare_levels_of(parser).encode(parser)

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        return self._with_rare_levels_of(parser).mismatches(parser)

    def _with_rare_levels_of(self, parser: ValueParser) -> CategoryFeature:
        found = {}
        for text in parser.cells(self.name).categories.index if self.hashed else ():
            exact, any_case = _hashes(self.name, text)
            if code := self.hashed.get(exact) or self.hashed.get(any_case):
                found[text] = code
        return CategoryFeature(self.name, (*self.levels, *found), found | dict(self.code_of))


@dataclass(frozen=True, eq=False)
class HashedText(TextFeature):
    """A bag of words, in which the rare ones are recognised by their hashes."""

    def encode(self, parser: ValueParser) -> Points:
        found = {_hash_word(self.name, word): word for word in find_words(parser, self.name)}
        words = tuple(found.get(each, each) for each in self.words)
        return TextFeature(self.name, words).encode(parser)


def save_column(feature: Feature) -> SavedColumn:
    name = feature.name
    declared = isinstance(feature, DeclaredRange | DeclaredCategories)
    match feature:
        case NumberFeature(offset=offset, decimal=decimal, unit=unit):
            return SavedNumbers(name, *_range_of(feature), offset, decimal, unit, declared)
        case DateFeature(offset=offset, day_first=day_first):
            return SavedDates(name, *_range_of(feature), offset, day_first, declared)
        case CategoryFeature():
            return _save_categories(feature, declared)
        case ArrayFeature(shape=shape, dtype=dtype):
            return SavedArray(name, list(shape), dtype, *_range_of(feature))
        case ListFeature(length=length):
            return SavedList(name, length)
        case TextFeature(words=words, rare_words=rare):
            return SavedText(name, [_hash_word(name, w) if w in rare else w for w in words])
    raise InputError(f"A model file cannot carry {name!r}, a column of the type {feature.type}.")


def _range_of(feature: OrderedFeature | ArrayFeature) -> tuple[float, float]:
    """Rounded outwards to a power of ten that is from a hundredth to a tenth of its width."""
    low, high = feature.low, feature.high
    if isinstance(feature, DeclaredRange):
        return low, high
    digits = 1 - math.floor(math.log10(high - low or abs(high) or 1))
    step = 10.0**-digits
    below, above = round(low, digits), round(high, digits)
    return (
        below if below <= low else round(below - step, digits),
        above if above >= high else round(above + step, digits),
    )


def _save_categories(feature: CategoryFeature, declared: bool) -> SavedCategories:
    rare = {feature.code_of[level] for level in feature.rare_levels}
    codes = {each: feature.code_of[each] for each in feature.levels}
    levels_alike = Counter(map(loose_key, feature.levels))
    spellings, hashed = {}, {}
    for text, code in feature.code_of.items():
        exact, any_case = _hashes(feature.name, text)
        if code in rare:
            hashed[exact] = code
            if levels_alike[loose_key(text)] == 1:
                hashed[any_case] = code
        elif text not in codes:
            spellings[text] = code
    common = {level: code for level, code in codes.items() if code not in rare}
    return SavedCategories(feature.name, common, spellings, dict(sorted(hashed.items())), declared)


def _hashes(column: str, text: str) -> tuple[str, str]:
    """A hash of the text as it is spelt, and one that ignores letter case."""
    exact, any_case = f"{column}\n={strict_key(text)}", f"{column}\n~{loose_key(text)}"
    return _hash(exact), _hash(any_case)


def _hash_word(column: str, word: str) -> str:
    return HASH_MARK + _hash(f"{column}\n {word}")


def _hash(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32]
