"""What each column of a labelled table is for, and how to tell the user the way it was read."""

from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.features.categories import CategoryFeature
from pacwire.files.schema import TableSchema
from pacwire.files.table import Table
from pacwire.files.values import ValueParser
from pacwire.learning.estimators import MOST_INDICATORS
from pacwire.worlds.keys import TableKeys


class ColumnRoles(NamedTuple):
    """The columns that the user named, as the table spells them, and the remaining `features`."""

    label: str
    site: str | None
    group: str | None
    dropped: list[str]
    categorical: set[str]
    kept: set[str]
    features: list[str]


def assign_roles(table: Table, keys: TableKeys, player: str | None, has_test: bool) -> ColumnRoles:
    label = table.column(keys.label)
    site = table.column(player) if player else None
    group = table.column(keys.group) if keys.group else None
    if label == site:
        raise InputError(f"The label and the player must be two columns, not both {label!r}.")
    if group and (group == label or has_test):
        raise InputError(
            "--group says how to set test rows aside, so it cannot be the label or go with --test."
        )
    dropped = [table.column(name) for name in keys.drop]
    not_features = {label, site, group, *dropped}
    features = [name for name in table.rows if name not in not_features]
    if not features:
        raise InputError(f"{table.name} has no column left to learn from.")
    categorical = {table.column(name) for name in keys.categorical}
    kept = {table.column(name) for name in keys.keep}
    return ColumnRoles(label, site, group, dropped, categorical, kept, features)


def summarise(source: str, rows: int, roles: ColumnRoles, schema: TableSchema) -> str:
    """One sentence that says what was read."""
    named = {"label": roles.label, "site": roles.site, "group": roles.group}
    kind = " as a table" if schema.space.shape is None else ""
    return (
        f"Read {source}{kind} "
        f"({', '.join(f'{role}: {name}' for role, name in named.items() if name)}): "
        f"{count_of(rows, 'row')}, {count_of(len(schema.space.columns), 'feature')}, "
        f"{count_of(len(schema.label.classes), 'class', 'classes')}."
    )


def describe_columns(
    parser: ValueParser, roles: ColumnRoles, schema: TableSchema, row_ids: Collection[str]
) -> list[dict[str, Any]]:
    """For each column of the file: its name, type, levels or range, and number of blank rows."""
    features = {parser.table.column(feature.name): feature for feature in schema.features}
    types = dict.fromkeys(row_ids, "row id") | {roles.group: "group", roles.site: "site"}

    def describe(name: str) -> tuple[str, str, int]:
        if feature := features.get(name):
            return feature.type, feature.summary, feature.count_blanks(parser)
        if name == roles.label:
            return "label", some_of(schema.label.classes), 0
        counts = parser.cells(name).counts
        values = some_of(counts.index.drop("", errors="ignore").sort_values())
        return types.get(name, "dropped"), values, int(counts.get("", 0))

    keys = ("column", "type", "values", "blanks")
    return [dict(zip(keys, (name, *describe(name)), strict=True)) for name in parser.table.rows]


def describe_features(parser: ValueParser, schema: TableSchema) -> Iterator[str]:
    """Notes on how the features were read."""
    for feature in schema.features:
        yield from feature.notes
    categories = [each for each in schema.features if isinstance(each, CategoryFeature)]
    if many := [each.name for each in categories if len(each.levels) > MOST_INDICATORS]:
        yield (
            f"There are over {MOST_INDICATORS} categories in {some_of(many)}, and most learners "
            "treat the rarer ones as one. If such a column is an id, give it to --drop or --group."
        )
