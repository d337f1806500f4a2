"""The schema file, in which a user declares each column's range or levels.

    [columns]
    age = { low = 17, high = 90 }
    outcome = { levels = ["no", "yes"] }

`read_schema_file(path).table_schema(label)` needs no rows. docs/privacy.md gives the format.
"""

import hashlib
import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import pandas as pd

from pacwire.errors import InputError, count_of, some_of, suggest
from pacwire.files.classes import MAX_CLASSES, LabelColumn
from pacwire.files.features import Feature
from pacwire.files.features.declared import (
    DeclaredDates,
    DeclaredNumbers,
    declare_categories,
    match_levels,
)
from pacwire.files.features.numbers import LARGEST_NUMBER
from pacwire.files.quantities import DecimalMark, parse_quantities
from pacwire.files.schema import TableSchema
from pacwire.files.spellings import strict_key
from pacwire.files.table import Table
from pacwire.files.text import fold
from pacwire.files.toml_file import read_toml
from pacwire.files.values import ValueParser
from pacwire.learning import Column

Declaration = Mapping[str, Any]

# A label may be declared as a range of whole numbers, if it is no wider than this.
WIDEST_RANGE_OF_CLASSES = 30
# A range this much further from zero than it is wide is shifted, to keep its digits in 32 bits.
FARTHEST_UNSHIFTED = 1000
_KEYS = {
    "levels": {"levels"},
    "numbers": {"low", "high", "unit", "decimal"},
    "dates": {"low", "high", "day_first"},
    "drop": {"drop"},
}


@dataclass(frozen=True, eq=False)
class DeclaredLabel(LabelColumn):
    """A label that is none of the declared `values` counts as blank, so its row is skipped."""

    def blanks_in(self, parser: ValueParser) -> pd.Index:
        cells = parser.cells(self.name)
        texts = cells.counts.index
        return texts[~texts.isin(self._match(texts)) | texts.isin(cells.declared_missing)]

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        counts = parser.cells(self.name).categories
        unknown = counts[~counts.index.isin(self._match(counts.index))].sort_index()
        if unknown.empty:
            return
        where = f"{parser.table.name}, column {self.name!r}"
        if unknown.sum() > counts.sum() / 2:
            raise InputError(
                f"{where} has the labels {some_of(unknown.index)}, and the schema declares "
                f"{some_of(self.values)}. Spell them alike."
            )
        yield (
            f"{where}: the label of {count_of(unknown.sum(), 'row')} counts as blank, because the "
            f"schema does not list {some_of(unknown.index)}."
        )

    def _match(self, distinct: pd.Index) -> dict[str, str]:
        return match_levels(distinct, self.values)


@dataclass(frozen=True, eq=False)
class SchemaFile:
    """A schema file that has been read and checked. `name` is its path, for messages."""

    name: str
    columns: Mapping[str, Declaration]

    def digest(self) -> str:
        """A hash of the declarations, which comments and layout do not change."""
        declared = [(name, sorted(each.items())) for name, each in self.columns.items()]
        return hashlib.sha256(repr(declared).encode()).hexdigest()

    def table_schema(
        self,
        label: str,
        positive: str | None = None,
        *,
        not_features: Collection[str] = (),
        decimal: DecimalMark | None = None,
        day_first: bool | None = None,
        missing: Sequence[str] = (),
    ) -> TableSchema:
        """How to read any table by this schema. Features and classes are in the declared order.

        `not_features` names the site's column and any others to ignore, declared or not. `decimal`
        and `day_first` apply to the columns that do not declare their own.
        """
        ignored = set(map(fold, [label, *not_features]))
        features = tuple(
            _make_feature(name, {"decimal": decimal, "day_first": day_first, **declaration})
            for name, declaration in self.columns.items()
            if fold(name) not in ignored and _kind_of(declaration) != "drop"
        )
        if not features:
            raise InputError(f"{self.name} leaves no column to learn from.")
        return TableSchema(
            features, self._make_label(label, positive), decimal, day_first, tuple(missing)
        )

    def require_fits(self, table: Table, schema: TableSchema, ignored: Collection[str]) -> None:
        """Raise unless the table has every feature, and no column that is left unexplained."""
        known = set(map(fold, [*self.columns, *ignored]))
        if undeclared := [name for name in table.rows if fold(name) not in known]:
            raise InputError(
                f"{self.name} does not declare {some_of(undeclared)}, which {table.name} has. "
                "Declare each column under [columns], or give it to --drop."
            )
        present = set(map(fold, table.rows))
        if absent := [name for name in schema.feature_names if fold(name) not in present]:
            raise InputError(
                f"{self.name} declares {some_of(absent)}, which {table.name} does not have."
            )

    def _make_label(self, label: str, positive: str | None) -> DeclaredLabel:
        name = next((each for each in self.columns if fold(each) == fold(label)), None)
        if name is None:
            raise InputError(
                f'{self.name} does not declare the label, {label!r}. Add it, with levels = ["..."].'
            )
        where = f"{self.name}, column {name!r}"
        values = _classes_of(self.columns[name])
        if len(values) < 2:
            raise InputError(f"{where} is the label, so it needs levels: two classes or more.")
        if positive is None:
            if len(values) > MAX_CLASSES:
                raise InputError(
                    f"{where} is the label, and may have {MAX_CLASSES} levels at most."
                )
            return DeclaredLabel(name, values, values, {each: i for i, each in enumerate(values)})
        chosen = match_levels([positive], values).get(positive)
        if chosen is None:
            raise InputError(f"{where} has no level {positive!r}. {suggest(positive, values)}")
        others = [value for value in values if value != chosen]
        classes = (others[0] if len(others) == 1 else f"not {chosen}", chosen)
        numbers = {value: int(value == chosen) for value in values}
        return DeclaredLabel(name, classes, values, numbers, has_positive=True)


def read_schema_file(path: str | os.PathLike[str]) -> SchemaFile:
    """Read and check a schema file. Any fault is an `InputError` that names the column."""
    if not isinstance(path, str | os.PathLike):
        raise InputError("A schema must be the name of a TOML file. pacwire schema drafts one.")
    name = os.fspath(path)
    document = read_toml(name, "a TOML schema")
    columns = document.pop("columns", None)
    if not isinstance(columns, dict) or not columns:
        raise InputError(f"{name} needs a [columns] table, with a line for each column.")
    if document:
        raise InputError(f"{name} has {some_of(document)} outside its [columns] table.")
    first_spelling: dict[str, str] = {}
    for column, declaration in columns.items():
        if (other := first_spelling.setdefault(fold(column), column)) != column:
            raise InputError(f"{name} declares one column twice, as {other!r} and {column!r}.")
        for fault in _find_faults(declaration):
            raise InputError(f"{name}, column {column!r}: {fault}")
    return SchemaFile(name, columns)


def _kind_of(declaration: Declaration) -> str:
    if "drop" in declaration or "levels" in declaration:
        return "drop" if "drop" in declaration else "levels"
    return "dates" if isinstance(declaration.get("low"), date) else "numbers"


def _find_faults(declaration: Any) -> Iterator[str]:
    """What is wrong with one column's declaration. Each check relies on those before it."""
    expected = 'write { low = 0, high = 100 }, { levels = ["a", "b"] } or { drop = true }.'
    if not isinstance(declaration, dict):
        yield expected
    kind = _kind_of(declaration)
    if extra := sorted(declaration.keys() - _KEYS[kind]):
        yield f"{some_of(extra)} does not belong here. As a start, {expected}"
    if kind == "levels":
        yield from _find_faults_in_levels(declaration["levels"])
    elif kind == "drop":
        if declaration["drop"] is not True:
            yield expected
    elif {"low", "high"} <= declaration.keys():
        yield from _find_faults_in_range(declaration)
    else:
        yield expected


def _find_faults_in_levels(levels: Any) -> Iterator[str]:
    if not (isinstance(levels, list) and levels):
        yield "levels must be a list of one value or more."
    if any(isinstance(level, list | dict) or not _as_text(level) for level in levels):
        yield "each level must be a text or a number, and not empty. Blanks need no level."
    first_spelling: dict[str, int] = {}
    for place, level in enumerate(map(_as_text, levels)):
        if first_spelling.setdefault(strict_key(level), place) != place:
            yield f"the level {level!r} is listed twice."


def _find_faults_in_range(declaration: Declaration) -> Iterator[str]:
    ends = declaration["low"], declaration["high"]
    are_numbers = all(type(end) in (int, float) and abs(end) <= LARGEST_NUMBER for end in ends)
    if not (are_numbers or all(isinstance(end, date) for end in ends)):
        yield (
            "low and high must be two finite numbers, or two dates such as 2024-01-31, without "
            "quotes."
        )
    if _as_number(ends[0]) > _as_number(ends[1]):
        yield f"low, {ends[0]}, is above high, {ends[1]}."
    if declaration.get("decimal", ".") not in (".", ","):
        yield 'decimal must be "." or ",".'
    if not isinstance(declaration.get("unit", ""), str):
        yield 'unit must be a text, such as "kg".'
    if not isinstance(declaration.get("day_first", True), bool):
        yield "day_first must be true or false."


def _as_text(level: Any) -> str:
    return str(level).lower() if isinstance(level, bool) else str(level).strip()


def _as_number(end: float | date) -> float:
    """A date is a number of days since 1970, as in every table."""
    if isinstance(end, date):
        return float(pd.Timestamp(end).timestamp() / pd.Timedelta(days=1).total_seconds())
    return float(end)


def _standard_unit(unit: str) -> str:
    """The unit as a cell's would be spelt, so that `KG` in the schema matches `71 kg`."""
    text = f"1 {unit}".strip()
    return str(parse_quantities(pd.Series([text], [text], dtype="str")).units[text]) or unit


def _classes_of(declaration: Declaration) -> tuple[str, ...]:
    """A draft that was not told the label gives a narrow range for classes that are numbered."""
    low, high = declaration.get("low"), declaration.get("high")
    if isinstance(low, int) and isinstance(high, int) and high - low <= WIDEST_RANGE_OF_CLASSES:
        return tuple(map(str, range(low, high + 1)))
    return tuple(map(_as_text, declaration.get("levels", ())))


def _make_feature(name: str, declaration: Declaration) -> Feature:
    kind = _kind_of(declaration)
    if kind == "levels":
        return declare_categories(name, list(map(_as_text, declaration["levels"])))
    low, high = _as_number(declaration["low"]), _as_number(declaration["high"])
    offset = low if abs(low) > FARTHEST_UNSHIFTED * (high - low) else 0.0
    if kind == "dates":
        return DeclaredDates(name, Column(), low, high, offset, declaration["day_first"])
    unit = _standard_unit(declaration.get("unit", ""))
    return DeclaredNumbers(name, Column(), low, high, offset, declaration["decimal"], unit)
