"""A user's labelled table as points, for every world that learns from one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from pacwire.errors import InputError
from pacwire.files.classes import (
    blank_labels,
    describe_quantity,
    infer_classes,
    skip_incomplete_rows,
)
from pacwire.files.features import infer_features
from pacwire.files.schema import TableSchema
from pacwire.files.sites import SiteColumn, read_sites
from pacwire.files.spellings import loose_key
from pacwire.files.table import read_table, require_applicable
from pacwire.files.text import Saved
from pacwire.files.values import ValueParser
from pacwire.learning import Classes, Sample, Vectors
from pacwire.learning.labels import label_space
from pacwire.learning.sample import Indices, Mask, Points
from pacwire.results.classifiers import TableClassifier
from pacwire.worlds.columns import assign_roles, describe_columns, describe_features, summarise
from pacwire.worlds.copies import find_overlap, has_copies, hash_rows, join_groups
from pacwire.worlds.keys import TableKeys
from pacwire.worlds.leakage import describe_leaks, suggest_group
from pacwire.worlds.row_ids import find_row_ids
from pacwire.worlds.second_table import read_test_rows
from pacwire.worlds.site_checks import describe_blanks_by_site, describe_labels_by_site


@dataclass(frozen=True, eq=False)
class LabelledTable:
    """A table that has been read and checked.

    Attributes:
        rows: The points and their class numbers.
        players: The sites, if a column names them.
        groups: Each row's group, if some rows must stay on one side of a split.
        test: The rows of a separate test table, if there is one.
        test_owners: The site of each test row, or -1, if the test table names sites.
        schema: What the sites must agree on to encode rows alike, compressed.
        read: One sentence that says what was read.
        columns: For each column of the file, its `column`, `type`, `values` and `blanks`.
        digest: Identifies the contents of the table and the test table.
        wrap_model: Makes a learned classifier take a user's rows.
    """

    space: Vectors
    labels: Classes
    class_names: tuple[str, ...]
    rows: Sample
    players: SiteColumn | None
    groups: Indices | None
    schema: bytes
    read: str
    columns: list[dict[str, Any]]
    notes: list[str]
    digest: str
    wrap_model: Callable[[Any], TableClassifier]
    test: Sample | None = None
    test_owners: Indices | None = None


def read_labelled(keys: TableKeys, player: str | None, test: Any = None) -> LabelledTable:
    """Read the table that `keys` describe. `player` names its site column, if it has one."""
    labelled = _read(keys, player, test)
    pa.default_memory_pool().release_unused()  # the text is many times the size of the numbers
    return labelled


def digits() -> Any:
    """Alpaydin and Kaynak's (1998) handwritten digits, which come with scikit-learn."""
    from sklearn.datasets import load_digits

    return load_digits(as_frame=True).frame.rename(columns={"target": "digit"}).astype(int)


def _read(keys: TableKeys, player: str | None, test: Any) -> LabelledTable:
    # Find the columns and the rows that can be used.
    source = digits() if keys.path is None else keys.path
    text_format = Saved(keys.encoding, keys.separator)
    require_applicable(text_format, source)
    table = read_table(source, [keys.label, *filter(None, [player])], text_format)
    roles = assign_roles(table, keys, player, has_test=test is not None)
    parser = ValueParser(table, keys.decimal, keys.day_first, keys.missing)
    notes = list(parser.describe_unused_codes())
    blanks = blank_labels(parser, roles.label, keys.positive)
    parser = skip_incomplete_rows(parser, roles.label, blanks, roles.site)

    # Infer the schema, and encode the rows.
    label_is_categorical = roles.label in roles.categorical
    label = infer_classes(parser, roles.label, keys.positive, categorical=label_is_categorical)
    labels = label.encode(parser)
    sites = read_sites(parser, roles.site) if roles.site else None
    features = infer_features(parser, roles.features, roles.categorical)
    entries = {feature: feature.encode(parser) for feature in features}
    row_ids = find_row_ids(entries, labels, kept=roles.kept | roles.categorical)
    entries = {each: entries[each] for each in features if each.name not in row_ids.left_out}
    schema = TableSchema(tuple(entries), label, keys.decimal, keys.day_first, tuple(keys.missing))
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
        *(() if label_is_categorical else describe_quantity(label, rows.points, labels)),
        *describe_leaks(entries, labels),
        *(() if roles.group else suggest_group(parser, schema.features, roles.dropped, labels)),
        *(describe_labels_by_site(sites, labels) if sites else ()),
        *(describe_blanks_by_site(sites, entries) if sites else ()),
    ]
    labelled = LabelledTable(
        space=schema.space,
        labels=classes,
        class_names=label.classes,
        rows=rows,
        players=sites,
        groups=groups,
        schema=schema.to_bytes(),
        read=summarise("the digits" if keys.path is None else table.name, len(rows), roles, schema),
        columns=describe_columns(parser, roles, schema, row_ids.left_out),
        notes=notes,
        digest=parser.table.digest(),
        wrap_model=partial(TableClassifier, schema, roles.site, keys.encoding),
    )
    if test is None:
        return labelled

    def is_training_row(points: Points) -> Mask:
        if keys.group_copies is False:
            return np.zeros(len(points), np.bool_)
        return find_overlap(content.points, without_ids(points), training_has_copies=is_copied)

    test_table = read_table(test, [roles.label], text_format)
    held_out = read_test_rows(test_table, schema, sites, is_training_row)
    return replace(
        labelled,
        test=held_out.rows,
        test_owners=held_out.owners,
        notes=notes + held_out.notes,
        digest=labelled.digest + test_table.digest(),
    )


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
