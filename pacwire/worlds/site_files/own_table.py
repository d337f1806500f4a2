"""A site's reading of its own table. No message from here may quote the table's cells.

The readers' own errors do quote them. So each is replaced by one that gives only the place.
"""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.features import Feature, infer_features
from pacwire.files.features.categories import BLANK_CODE, CategoryFeature, infer_categories
from pacwire.files.features.declared import DeclaredDates, DeclaredNumbers
from pacwire.files.features.numbers import LARGEST_NUMBER, DateFeature, NumberFeature
from pacwire.files.features.precision import choose_offset
from pacwire.files.schema import TableSchema
from pacwire.files.schema_file import SchemaFile
from pacwire.files.sites_file import SiteEntry
from pacwire.files.spellings import loose_key
from pacwire.files.text import TextFormat, fold
from pacwire.files.typed_table import TypedTable, read_typed
from pacwire.files.uris import without_keys
from pacwire.files.values import ValueParser
from pacwire.learning import Column, Sample
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Points
from pacwire.runtime.sites import SiteError
from pacwire.worlds.copies import Hashes
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.row_ids import is_row_id
from pacwire.worlds.site_files.agreement import (
    BLANK,
    FEWEST_ROWS_OF_A_LEVEL,
    ROW_ID,
    TEXT,
    AgreedColumns,
    Description,
)

# The readers' errors that are known to be about the file, and not its cells.
_ABOUT_THE_FILE = re.compile(
    r"(No such file or directory|Permission denied|Not a directory|is empty"
    r"|has a header and no rows|is not a readable Parquet (file|folder))(?=[.:])"
)
_ABOUT_THE_SIZE = re.compile(
    r"(is larger than the limit of \d+ MB|has [\d,]+ cells or more; the limit is [\d,]+)\.$"
)


class EncodedRows(NamedTuple):
    """`groups` has a hash of each row's value for `--group`, or 0 where that is blank."""

    rows: Sample
    groups: Hashes | None
    notes: list[str]


class OwnTable:
    def __init__(
        self, site: SiteEntry, keys: TableKeys, declared: SchemaFile | None, memory: float
    ) -> None:
        self._keys = keys
        location = site.table if site.has_uri else str(Path(site.table).expanduser().absolute())
        self._source = without_keys(location)
        self._table = self._read(location, declared, memory)
        self._names = {fold(name): name for name in self._table.names}
        for name in filter(None, [keys.label, keys.group]):
            if fold(name) not in self._names:
                raise SiteError(f"{self._source} has no column {name!r}.")
        self._parser = ValueParser(self._table.text, keys.decimal, keys.day_first, keys.missing)

    def digest(self) -> str:
        return self._table.digest()

    def has_column(self, name: str) -> bool:
        return fold(name) in self._names

    def describe(self) -> dict[str, Description]:
        """What the site tells the center of its columns, when no schema declares them."""
        ignored = set(map(fold, not_features(self._keys)))
        described = {}
        for key, name in self._names.items():
            if key not in ignored:
                with self._naming_only_the_place(name):
                    described[name] = self._describe(name)
        return described

    def encode(self, columns: SchemaFile, schema: TableSchema) -> EncodedRows:
        """The rows that have a label, as points."""
        is_agreed = isinstance(columns, AgreedColumns)
        if not is_agreed:
            self._require_declared(columns, schema)
        parser, notes = self._labelled_rows(schema)
        points = np.empty((len(parser.table.rows), len(schema.features)), np.float32)
        for j, feature in enumerate(schema.features):
            with self._naming_only_the_place(feature.name):
                own = _in_own_notation(feature, parser) if is_agreed else feature
                points[:, j] = self._encode(own, parser, notes)
        labels = label_space(len(schema.label.classes)).cast(schema.label.encode(parser))
        groups = _hash_groups(parser, self._keys.group) if self._keys.group else None
        return EncodedRows(Sample(points, labels), groups, notes)

    def _read(self, location: str, declared: SchemaFile | None, memory: float) -> TypedTable:
        keys = self._keys
        as_text = [*keys.categorical, *filter(None, [keys.group])]
        if declared:
            features = schema_of(declared, keys).features
            as_text += [each.name for each in features if not isinstance(each, DeclaredNumbers)]
        text_format = TextFormat(keys.encoding, keys.separator)
        try:
            return read_typed(
                location, [keys.label], text_format, None if keys.missing else as_text, memory
            )
        except InputError as error:
            if str(error).startswith(f"Cannot read {self._source}: "):  # from the file system
                raise SiteError(str(error)) from None
            if found := _ABOUT_THE_SIZE.search(str(error)):
                raise SiteError(
                    f"{self._source} {found[0]} That limit follows from the site's share of its "
                    f"node's memory, {memory / 1e9:.2g} GB."
                ) from None
            if found := _ABOUT_THE_FILE.search(str(error)):
                separator = ": " if found[0][0].isupper() else " "
                raise SiteError(f"{self._source}{separator}{found[0]}.") from None
            raise SiteError(
                f"{self._source} cannot be read as a table. {self._how_to_see}"
            ) from None

    @contextmanager
    def _naming_only_the_place(self, column: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            found = re.match(r", row \d+", str(error).removeprefix(self._table.text.name))
            raise SiteError(
                f"{self._source}{found[0] if found else ''}, column {column!r} has a value that "
                "does not fit the column's type, or that could be read in two ways. Correct it, or "
                f"read it as blank with --missing. {self._how_to_see}"
            ) from None

    @property
    def _how_to_see(self) -> str:
        return (
            "The details could quote rows, so they stay at the site. To see them, give that table "
            "to pacwire tradeoff there, without --sites."
        )

    def _describe(self, name: str) -> Description:
        keys, parser = self._keys, self._parser
        is_label = fold(name) == fold(keys.label)
        is_categorical = is_label or fold(name) in map(fold, keys.categorical)
        feature: Feature
        if (numbers := self._table.numbers_in(name, parser.table.rows.index)) is not None:
            if not len(distinct := np.unique(numbers[np.abs(numbers) <= LARGEST_NUMBER])):
                return {"type": BLANK}
            low, high, offset = distinct[0], distinct[-1], choose_offset(distinct)
            feature = NumberFeature(name, Column(), low, high, offset, None, "")
            values = numbers.clip(low, high)
        elif parser.cells(name).categories.empty and not is_label:
            return {"type": BLANK}
        else:
            [feature] = infer_features(parser, [name], [name] if is_categorical else [])
            if not isinstance(feature, NumberFeature | DateFeature | CategoryFeature):
                phrases = infer_categories(parser, name)
                return {"type": TEXT, "levels": _common_levels(phrases, parser)}
            values = feature.encode(parser)[:, 0]
        is_kept = is_categorical or fold(name) in map(fold, keys.keep)
        if not is_kept and is_row_id(feature, values):
            return {"type": ROW_ID}
        if isinstance(feature, CategoryFeature):
            return {"type": feature.type, "levels": _common_levels(feature, parser)}
        return _describe_ordered(feature)

    def _require_declared(self, declared: SchemaFile, schema: TableSchema) -> None:
        if absent := [name for name in schema.feature_names if not self.has_column(name)]:
            raise SiteError(
                f"{declared.name} declares {some_of(absent)}, which {self._source} does not have."
            )
        known = set(map(fold, [*declared.columns, *not_features(self._keys)]))
        if undeclared := [name for key, name in self._names.items() if key not in known]:
            raise SiteError(
                f"{declared.name} does not declare {some_of(undeclared)}, which {self._source} "
                "has. Declare each column under [columns], or give it to --drop."
            )

    def _labelled_rows(self, schema: TableSchema) -> tuple[ValueParser, list[str]]:
        label, table = schema.label, self._parser.table
        cells = self._parser.cells(label.name)
        blanks = label.blanks_in(self._parser)
        if cells.categories[cells.categories.index.isin(blanks)].sum() > cells.categories.sum() / 2:
            raise SiteError(
                f"most labels in column {label.name!r} are none of {some_of(label.values)}. Spell "
                "them alike, or list them in --schema."
            )
        is_skipped = table.rows[table.column(label.name)].isin(blanks)
        if not is_skipped.any():
            return self._parser, []
        note = (
            f"skipped {count_of(is_skipped.sum(), 'row')} whose label is blank, or none of "
            f"{some_of(label.values)}."
        )
        return replace(self._parser, table=replace(table, rows=table.rows[~is_skipped])), [note]

    def _encode(self, feature: Feature, parser: ValueParser, notes: list[str]) -> Points | float:
        name, is_category = feature.name, isinstance(feature, CategoryFeature)
        if not self.has_column(name):
            return BLANK_CODE if is_category else math.nan
        numbers = self._table.numbers_in(name, parser.table.rows.index)
        if numbers is None:
            values = feature.encode(parser)[:, 0]
        elif isinstance(feature, DeclaredNumbers):
            values = numbers.clip(feature.low, feature.high) - feature.offset
        else:  # another site has words in a column that is blank here
            return BLANK_CODE if is_category else math.nan

        if is_category:
            filled = parser.cells(name).categories.sum()
            if unlisted := filled - np.count_nonzero(values != BLANK_CODE):
                notes.append(
                    f"read {count_of(unlisted, 'value')} of {name!r} as blank, because the "
                    "column's categories do not list them."
                )
        elif isinstance(feature, DeclaredNumbers | DeclaredDates):
            if numbers is None:
                numbers = parser.cells(name).by_row(feature.parse(parser))
            if clipped := np.count_nonzero((numbers < feature.low) | (numbers > feature.high)):
                notes.append(f"clipped {count_of(int(clipped), 'value')} of {name!r} to its range.")
        return values


def not_features(keys: TableKeys) -> list[str]:
    return [*keys.drop, *filter(None, [keys.group])]


def schema_of(columns: SchemaFile, keys: TableKeys) -> TableSchema:
    return columns.table_schema(
        keys.label,
        keys.positive,
        not_features=not_features(keys),
        decimal=keys.decimal,
        day_first=keys.day_first,
        missing=keys.missing,
    )


def _common_levels(feature: CategoryFeature, parser: ValueParser) -> list[str]:
    codes = feature.encode(parser)[:, 0].astype(np.int64)
    counts = np.bincount(codes, minlength=len(feature.levels) + 1)[BLANK_CODE + 1 :]
    return [feature.levels[i] for i in np.flatnonzero(counts >= FEWEST_ROWS_OF_A_LEVEL)]


def _describe_ordered(feature: NumberFeature | DateFeature) -> Description:
    description: Description = {"type": feature.type}
    if feature.offset:  # it is one row's value, so it is rounded to beyond the column's range
        step = 10.0 ** math.ceil(math.log10(feature.high - feature.low))
        description["offset"] = math.floor(feature.offset / step) * step
    if isinstance(feature, NumberFeature):
        description |= {"unit": feature.unit or None, "decimal": feature.decimal}
    else:
        description["day_first"] = feature.day_first
    return {key: value for key, value in description.items() if value is not None}


def _in_own_notation(feature: Feature, parser: ValueParser) -> Feature:
    """Sites may differ in their decimal marks, and in the order of day and month."""
    if fold(feature.name) in map(fold, parser.table.rows):
        if isinstance(feature, DeclaredNumbers):
            return replace(feature, decimal=parser.decimal_mark(feature.name))
        if isinstance(feature, DeclaredDates):
            return replace(feature, day_first=parser.is_day_first(feature.name))
    return feature


def _hash_groups(parser: ValueParser, column: str) -> Hashes:
    """Equal at every site, so that a group which spans sites is on one side of the split."""
    cells = parser.cells(column)
    names = cells.counts.index.drop([*cells.declared_missing, ""], errors="ignore")
    hashes = pd.util.hash_array(names.map(loose_key).to_numpy(object))
    return cells.by_row(pd.Series(hashes, names), 0).astype(np.uint64)
