"""A separate table of test rows, read with the schema of the training table."""

from collections.abc import Callable
from typing import NamedTuple

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.classes import skip_incomplete_rows
from pacwire.files.schema import TableSchema
from pacwire.files.sites import UNKNOWN_SITE, SiteColumn, match_sites
from pacwire.files.table import Table
from pacwire.files.values import ValueParser
from pacwire.learning import Sample
from pacwire.learning.sample import Indices, Mask, Points

# A test table that overlaps the training table is refused if fewer rows than this are new.
MIN_NEW_ROWS = 10


class HeldOutRows(NamedTuple):
    """The test rows, and each one's site if the test table names it."""

    rows: Sample
    owners: Indices | None
    notes: list[str]


def read_test_rows(
    table: Table,
    schema: TableSchema,
    sites: SiteColumn | None,
    is_training_row: Callable[[Points], Mask],
) -> HeldOutRows:
    """Encode a test table, and leave out any rows that the training table has too."""
    parser = schema.parser_for(table)
    parser = skip_incomplete_rows(parser, schema.label.name, schema.label.blanks_in(parser))
    notes = [*parser.table.notes, *schema.label.mismatches(parser)]
    rows = Sample(schema.encode(parser), schema.label.encode(parser))
    notes += schema.mismatches(parser)
    owners = _find_owners(parser, sites, notes) if sites else None

    is_new = ~is_training_row(rows.points)
    if is_new.all():
        return HeldOutRows(rows, owners, notes)
    overlap = (
        f"{(~is_new).sum():,} of the {count_of(len(rows), 'test row')} in {table.name} are also "
        "training rows"
    )
    if is_new.sum() < MIN_NEW_ROWS:
        raise InputError(
            f"{overlap}, so a model would be scored on rows that it has seen. Give other rows, or "
            "leave out --test to have some set aside."
        )
    notes.append(f"{overlap}. They were left out, so that no model is scored on rows it has seen.")
    return HeldOutRows(rows[is_new], None if owners is None else owners[is_new], notes)


def _find_owners(parser: ValueParser, sites: SiteColumn, notes: list[str]) -> Indices | None:
    table = parser.table
    try:
        column = table.column(sites.column)
    except InputError:
        notes.append(
            f"{table.name} has no column {sites.column!r}, so sites cannot be scored on their own "
            "test rows."
        )
        return None
    owners = match_sites(parser, column, sites.names)
    if (unknown := owners == UNKNOWN_SITE).any():
        notes.append(
            f"{table.name}, column {column!r}: the training table does not have the site of "
            f"{count_of(unknown.sum(), 'row')} ({some_of(table.rows[column][unknown].unique())}). "
            "Such rows count in the overall score only."
        )
    return owners
