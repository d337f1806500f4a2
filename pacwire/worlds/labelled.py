"""A user's labelled table as points, for every world that learns from one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from pacwire.errors import InputError, some_of
from pacwire.files.classes import (
    blank_labels,
    describe_quantity,
    infer_classes,
    skip_incomplete_rows,
)
from pacwire.files.examples import ArrayTable, holds_arrays, read_examples, with_labels
from pacwire.files.features import Feature, infer_features
from pacwire.files.features.numbers import DateFeature, NumberFeature
from pacwire.files.joining.names import name_sites
from pacwire.files.joining.tables import Joined, find_site_column, join_tables, read_each
from pacwire.files.schema import TableSchema
from pacwire.files.schema_file import SchemaFile, read_schema_file
from pacwire.files.sites import SiteColumn, read_sites
from pacwire.files.spellings import loose_key
from pacwire.files.table import require_applicable
from pacwire.files.text import TextFormat
from pacwire.files.values import ValueParser
from pacwire.learning import Classes, Sample, Vectors
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Indices, Mask, Points
from pacwire.results.classifiers import TableClassifier
from pacwire.worlds.arrays import in_numeric_order, open_arrays
from pacwire.worlds.columns import (
    ColumnRoles,
    assign_roles,
    describe_columns,
    describe_features,
    summarise,
)
from pacwire.worlds.copies import find_overlap, has_copies, hash_rows, join_groups
from pacwire.worlds.keys import TableKeys, is_several
from pacwire.worlds.leakage import describe_leaks, suggest_group
from pacwire.worlds.row_ids import RowIds, find_row_ids
from pacwire.worlds.second_table import read_test_rows
from pacwire.worlds.site_checks import (
    describe_blanks_by_site,
    describe_labels_by_site,
    describe_scales_by_site,
)

NO_IDS = RowIds(set(), set(), [])


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A table that has been read and checked.

    Attributes:
        rows: The points and their class numbers.
        players: The sites, if a column or their files name them.
        groups: Each row's group, if some rows must stay on one side of a split.
        test: The rows of a separate test table, if there is one.
        test_owners: The site of each test row, or -1, if the test table names sites.
        schema: What the sites must agree on to encode rows alike, compressed.
        bounds: The range of each column of numbers, if a schema file declares them.
        read: One sentence that says what was read.
        columns: For each column of the file, its `column`, `type`, `values` and `blanks`.
        digest: Identifies the contents of the table, the test table and the schema file.
        wrap_model: Makes a learned classifier take a user's rows.
    """

    space: Vectors
    labels: Classes
    class_names: tuple[str, ...]
    rows: Sample
    players: SiteColumn | None
    groups: Indices | None
    schema: bytes
    bounds: tuple[tuple[float, float] | None, ...] | None
    read: str
    columns: list[dict[str, Any]]
    notes: list[str]
    digest: str
    wrap_model: Callable[[Any], TableClassifier]
    test: Sample | None = None
    test_owners: Indices | None = None


class EncodedTable(NamedTuple):
    """The rows that can be used, as each feature's `entries` and each row's class number."""

    parser: ValueParser
    schema: TableSchema
    entries: dict[Feature, Points]
    labels: Indices
    row_ids: RowIds
    notes: list[str]


def read_labelled(
    keys: TableKeys, player: str | None, test: Any = None, schema_file: Any = None
) -> LabelledTable:
    """Read the table that `keys` describe. `player` names its site column, if it has one.

    With a `schema_file`, the space, the classes and the schema come from that file alone.
    """
    declared = None if schema_file is None else read_schema_file(schema_file)
    labelled = _read(keys, player, test, declared)
    pa.default_memory_pool().release_unused()  # the text is many times the size of the numbers
    return labelled


def digits() -> Any:
    """Alpaydin and Kaynak's (1998) handwritten digits, which come with scikit-learn."""
    from sklearn.datasets import load_digits

    return load_digits(as_frame=True).frame.rename(columns={"target": "digit"}).astype(int)


def _read(
    keys: TableKeys, player: str | None, test: Any, declared: SchemaFile | None
) -> LabelledTable:
    # Find the columns and the rows that can be used.
    text_format = TextFormat(keys.encoding, keys.separator)
    joined = _open(keys, player, text_format, is_declared=declared is not None)
    parser, table = joined.parser, joined.parser.table
    roles = assign_roles(table, keys, joined.site_column, has_test=test is not None)
    notes = list(parser.describe_unused_codes())

    # Infer the schema or take the declared one, and encode the rows.
    encoded = (
        _by_schema_file(declared, parser, roles, keys) if declared else _infer(parser, roles, keys)
    )
    parser, schema, entries, labels, row_ids, label_notes = encoded
    schema = schema if declared else _without_disputed_notation(schema, joined)
    optional = [name for name in joined.partial_columns if name in roles.features]
    schema = replace(schema, optional_columns=tuple(optional))
    label = schema.label
    sites = read_sites(parser, roles.site) if roles.site else None
    classes = label_space(len(label.classes))
    rows = Sample(np.hstack(list(entries.values()), dtype=np.float32), classes.cast(labels))

    # Decide which rows must stay on one side of the split. A copy may have been given a new id.
    without_ids = partial(schema.without, row_ids.names)
    content = Sample(without_ids(rows.points), rows.labels)
    is_copied = has_copies(content) if keys.group_copies is None else keys.group_copies
    groups = _named_groups(parser, roles.group) if roles.group else None
    if is_copied and test is None:
        copies, distinct = pd.factorize(hash_rows(content.points))
        groups = copies if groups is None else join_groups(groups, copies)
        notes.append(_describe_copies(len(rows), len(distinct)))
    if groups is not None and (groups == groups[0]).all():
        raise InputError(
            f"All the rows of {table.name} are in one group, so none can be set aside."
        )

    notes = [
        *parser.table.notes,
        *label.notes,
        *(sites.notes if sites else ()),
        *describe_features(parser, schema),
        *row_ids.notes,
        *notes,
        *label_notes,
        *describe_leaks(entries, labels),
        *(() if roles.group else suggest_group(parser, schema.features, roles.dropped, labels)),
        *(describe_labels_by_site(sites, labels, label.classes) if sites else ()),
        *(describe_blanks_by_site(sites, entries) if sites else ()),
        *(describe_scales_by_site(sites, entries) if sites else ()),
    ]
    labelled = LabelledTable(
        space=schema.space,
        labels=classes,
        class_names=label.classes,
        rows=rows,
        players=sites,
        groups=groups,
        schema=schema.to_bytes(),
        bounds=schema.bounds if declared else None,
        read=summarise("the digits" if keys.path is None else table.name, len(rows), roles, schema),
        columns=describe_columns(parser, roles, schema, row_ids.left_out),
        notes=notes,
        digest=parser.table.digest() + (declared.digest() if declared else ""),
        wrap_model=partial(TableClassifier, schema, roles.site, keys.encoding),
    )
    if test is None:
        return labelled

    def is_training_row(points: Points) -> Mask:
        if keys.group_copies is False:
            return np.zeros(len(points), np.bool_)
        return find_overlap(content.points, without_ids(points), training_has_copies=is_copied)

    test_table = read_examples(test, [roles.label], text_format, named=[roles.label, roles.site])
    held_out = read_test_rows(test_table, schema, sites, is_training_row)
    return replace(
        labelled,
        test=held_out.rows,
        test_owners=held_out.owners,
        notes=notes + held_out.notes,
        digest=labelled.digest + test_table.digest(),
    )


def _open(
    keys: TableKeys, player: str | None, text_format: TextFormat, is_declared: bool
) -> Joined:
    """The one table, or all the sites' tables as one."""
    parse = partial(
        ValueParser, decimal=keys.decimal, day_first=keys.day_first, missing=keys.missing
    )
    sources = name_sites(keys.path) if is_several(keys.path) else {"": keys.path}
    if any(map(holds_arrays, sources.values())):
        table, site = open_arrays(sources, keys, player, is_declared)
        return Joined(parse(table), site)
    if not is_several(keys.path):
        source = digits() if keys.path is None else keys.path
        require_applicable(text_format, source)
        required = [keys.label, *filter(None, [player])]
        named = [keys.label, player, keys.group]
        return Joined(parse(read_examples(source, required, text_format, named=named)), player)
    sources = {site: with_labels(source, keys.label) for site, source in sources.items()}
    tables = read_each(sources, keys.label, player, text_format)
    return join_tables(
        dict(zip(sources, map(parse, tables), strict=True)),
        keys.label,
        find_site_column(tables, player),
        ignored=[*keys.drop, *filter(None, [keys.group])],
        categorical=keys.categorical,
        rewrite_values=not is_declared,  # by a schema file, no row affects how another is read
    )


def _without_disputed_notation(schema: TableSchema, joined: Joined) -> TableSchema:
    """If the sites' files differ in a notation, nothing can be assumed of it in a further file."""

    def forget(feature: Feature) -> Feature:
        if isinstance(feature, NumberFeature) and not joined.has_one_decimal_mark:
            return replace(feature, decimal=None)
        if isinstance(feature, DateFeature) and not joined.has_one_date_order:
            return replace(feature, day_first=None)
        return feature

    return replace(schema, features=tuple(map(forget, schema.features)))


def _infer(parser: ValueParser, roles: ColumnRoles, keys: TableKeys) -> EncodedTable:
    blanks = blank_labels(parser, roles.label, keys.positive)
    parser = skip_incomplete_rows(parser, roles.label, blanks, roles.site)
    label_is_categorical = roles.label in roles.categorical
    label = infer_classes(parser, roles.label, keys.positive, categorical=label_is_categorical)
    are_arrays = isinstance(parser.table, ArrayTable)
    label = in_numeric_order(label) if are_arrays else label
    labels = label.encode(parser)
    features = infer_features(parser, roles.features, roles.categorical)
    entries = {feature: feature.encode(parser) for feature in features}
    if are_arrays:
        return EncodedTable(parser, TableSchema(features, label), entries, labels, NO_IDS, [])
    row_ids = find_row_ids(entries, labels, kept=roles.kept | roles.categorical)
    entries = {each: entries[each] for each in features if each.name not in row_ids.left_out}
    schema = TableSchema(tuple(entries), label, keys.decimal, keys.day_first, tuple(keys.missing))
    points = np.hstack(list(entries.values()), dtype=np.float32)
    notes = [] if label_is_categorical else list(describe_quantity(label, points, labels))
    return EncodedTable(parser, schema, entries, labels, row_ids, notes)


def _by_schema_file(
    declared: SchemaFile, parser: ValueParser, roles: ColumnRoles, keys: TableKeys
) -> EncodedTable:
    ignored = [name for name in (roles.site, roles.group, *roles.dropped) if name]
    schema = declared.table_schema(
        roles.label,
        keys.positive,
        not_features=ignored,
        decimal=keys.decimal,
        day_first=keys.day_first,
        missing=keys.missing,
    )
    declared.require_fits(parser.table, schema, ignored)
    features = {parser.table.column(each.name): each for each in schema.features}
    ranges = {name for name, each in features.items() if not each.columns[0].categorical}
    if overruled := (roles.categorical & ranges) | (roles.kept - features.keys()):
        raise InputError(
            f"{declared.name} decides how {some_of(sorted(overruled))} is read, so --categorical "
            "and --keep cannot. Change the schema instead."
        )
    notes = list(schema.label.mismatches(parser))
    parser = skip_incomplete_rows(parser, roles.label, schema.label.blanks_in(parser), roles.site)
    entries = {feature: feature.encode(parser) for feature in schema.features}
    notes += schema.mismatches(parser)
    return EncodedTable(parser, schema, entries, schema.label.encode(parser), NO_IDS, notes)


def _named_groups(parser: ValueParser, column: str) -> Indices:
    """Each row's group by a column, in any letter case. A row with a blank is a group by itself."""
    cells = parser.cells(column)
    names = cells.counts.index.drop([*cells.declared_missing, ""], errors="ignore")
    numbers, _ = pd.factorize(names.map(loose_key), sort=True)
    groups = cells.by_row(pd.Series(numbers, names), -1)
    return np.where(groups < 0, len(names) + np.arange(len(groups)), groups)


def _describe_copies(rows: int, distinct: int) -> str:
    return (
        f"{rows - distinct:,} of the {rows:,} rows are identical to an earlier row, so only "
        f"{distinct:,} are distinct. Copies are kept on one side of the split, so that no model is "
        "scored on a row that it has seen."
    )
