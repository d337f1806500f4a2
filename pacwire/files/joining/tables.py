"""Joins tables whose columns match by name, and says where they disagree."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any, NamedTuple

import pandas as pd

from pacwire.errors import InputError, count_of, some_of
from pacwire.files.cells import as_cell, check_size
from pacwire.files.examples import read_examples
from pacwire.files.joining.codings import match_codings
from pacwire.files.joining.notation import (
    Rewrites,
    find_date_orders,
    find_decimal_marks,
    require_one_unit,
    rewrite,
    to_day_first,
    to_decimal_points,
)
from pacwire.files.size_limit import check_numbers
from pacwire.files.spellings import loose_key
from pacwire.files.table import Table, require_applicable
from pacwire.files.text import TextFormat, fold
from pacwire.files.values import ValueParser

SITE_COLUMN = "site"
MOST_FILES_TO_NAME = 4


@dataclass(frozen=True, eq=False)
class JoinedTable(Table):
    """The rows of several tables. The index names each row, as in "12 of north.csv"."""

    def place(self, column: str, value: str | float) -> str:
        row, _, source = self._first_row_with(column, value).partition(" of ")
        return f"{source}, row {row}, column {column!r}"


class Joined(NamedTuple):
    """A joined table, and what the joining showed.

    Attributes:
        parser: Parses the table, whose numbers and dates are now all written alike.
        site_column: The column that names each row's site.
        partial_columns: The columns that some of the tables lack.
        has_one_decimal_mark: False if the tables had different marks.
        has_one_date_order: False if some had the day first and others the month.
    """

    parser: ValueParser
    site_column: str | None
    partial_columns: tuple[str, ...] = ()
    has_one_decimal_mark: bool = True
    has_one_date_order: bool = True


def read_each(
    sources: Mapping[str, Any], label: str, site_column: str | None, text_format: TextFormat
) -> list[Table]:
    """Read each site's table, and spell the columns' names as the first to have them does."""
    _require_applicable_to_any(text_format, sources.values())
    tables: list[Table] = []
    spelling_of: dict[str, str] = {}
    for site, source in sources.items():
        name = f"the table of {site}" if isinstance(source, pd.DataFrame) else None
        table = read_examples(source, [label], text_format, named=[label, site_column], name=name)
        table.column(label)
        _check_total_size([*tables, table])
        tables.append(_respell_columns(table, spelling_of))
    return tables


def find_site_column(tables: Sequence[Table], wanted: str | None) -> str | None:
    """The column that every table has under that name, or None if each table is one site.

    Joined tables gain a column of their own names, so asking for that column means the same.
    """
    is_absent = not any(SITE_COLUMN in map(fold, table.rows) for table in tables)
    if wanted is None or (fold(wanted) == SITE_COLUMN and is_absent):
        return None
    for table in tables:
        table.column(wanted)
    return wanted


def join_tables(
    parsers: Mapping[str, ValueParser],
    label: str,
    site_column: str | None,
    *,
    ignored: Collection[str] = (),
    categorical: Collection[str] = (),
    rewrite_values: bool = True,
) -> Joined:
    """Join the tables, which are keyed by their sites. A `site_column` overrides those names.

    Nothing is said of the `ignored` columns. Without `rewrite_values`, each cell keeps its text.
    """
    parsers, numbers = _typed_alike(parsers)
    parts = list(parsers.values())
    label = parts[0].table.column(label)
    every_column = list(dict.fromkeys(name for part in parts for name in part.table.rows))
    names_sites = site_column is None
    site_column = site_column or _choose_site_column(parsers, every_column)
    skipped = set(map(fold, [site_column, *ignored]))
    columns = [name for name in every_column if fold(name) not in skipped]
    partial = [name for name in columns if any(name not in part.table.rows for part in parts)]
    if partial and len(partial) == len(columns) - 1 and not _share_a_feature(parts, partial):
        raise InputError(
            f"The tables have no column in common but {label!r}: {parts[0].table.name} has "
            f"{some_of(parts[0].table.rows)}, and {parts[1].table.name} has "
            f"{some_of(parts[1].table.rows)}. Columns are matched by name."
        )
    notes = [*_notes_on_reading(parts), *_describe_absences(parts, partial)]

    joined = Joined(parts[0], site_column, tuple(partial))
    if rewrite_values:
        columns = [name for name in columns if name not in numbers]
        for column in columns:
            if column != label and fold(column) not in map(fold, categorical):
                require_one_unit([part for part in parts if column in part.table.rows], column)
        parts, joined = _write_alike(parts, columns, joined)
        parts = _code_alike(parts, columns, label, notes)

    frames = [_with_named_rows(part.table) for part in parts]
    if names_sites:
        frames = [f.assign(**{site_column: s}) for s, f in zip(parsers, frames, strict=True)]
    rows = pd.concat(frames)
    texts = [name for name in rows if name not in numbers or name == site_column]
    rows[texts] = rows[texts].fillna("").astype("str")
    table = JoinedTable(
        _name_all([part.table.name for part in parts]),
        rows,
        tuple(notes),
        has_header=any(part.table.has_header for part in parts),
    )
    _check_total_size([table])
    return joined._replace(parser=replace(joined.parser, table=table))


def _typed_alike(parsers: Mapping[str, ValueParser]) -> tuple[dict[str, ValueParser], set[str]]:
    """A column stays numbers only if it is numbers in every table. Also returns those columns."""
    tables = [parser.table for parser in parsers.values()]
    texts = {name for table in tables for name in table.rows if not table.is_numeric(name)}
    alike = {}
    for site, parser in parsers.items():
        table = parser.table
        mixed = {n: table.text(n) for n in table.rows if n in texts and table.is_numeric(n)}
        alike[site] = replace(parser, table=replace(table, rows=table.rows.assign(**mixed)))
    return alike, {name for table in tables for name in table.rows} - texts


def _check_total_size(tables: Sequence[Table]) -> None:
    numbers = sum(table.rows.select_dtypes("number").size for table in tables)
    check_numbers("The sites' data", numbers)
    check_size("The sites' data", sum(table.rows.size for table in tables) - numbers)


def _write_alike(
    parts: list[ValueParser], columns: Sequence[str], joined: Joined
) -> tuple[list[ValueParser], Joined]:
    """Rewrite numbers and dates if the tables disagree, and set the joined parser's notation."""
    own_columns = [[name for name in columns if name in part.table.rows] for part in parts]
    marks = list(map(find_decimal_marks, parts, own_columns))
    orders = list(map(find_date_orders, parts, own_columns))
    all_marks = {mark for each in marks for mark in each.values()}
    all_orders = {order for each in orders for order in each.values()}
    one_mark, one_order = len(all_marks) < 2, len(all_orders) < 2

    rewritten = []
    for part, own_marks, own_orders in zip(parts, marks, orders, strict=True):
        numbers = {} if one_mark else to_decimal_points(part, own_marks)
        dates = {} if one_order else to_day_first(part, own_orders)
        rewritten.append(rewrite(part, numbers | dates))
    parser = replace(
        joined.parser,
        decimal=next(iter(all_marks), joined.parser.decimal) if one_mark else ".",
        day_first=next(iter(all_orders), joined.parser.day_first) if one_order else True,
    )
    return rewritten, joined._replace(
        parser=parser, has_one_decimal_mark=one_mark, has_one_date_order=one_order
    )


def _code_alike(
    parts: list[ValueParser], columns: Sequence[str], label: str, notes: list[str]
) -> list[ValueParser]:
    rewrites: list[Rewrites] = [{} for _ in parts]
    for column in columns:
        holders = [i for i, part in enumerate(parts) if column in part.table.rows]
        recoding = match_codings([parts[i] for i in holders], column, is_label=column == label)
        notes += recoding.notes
        for position, new_texts in recoding.new_texts.items():
            rewrites[holders[position]][column] = new_texts
    return list(map(rewrite, parts, rewrites))


def _require_applicable_to_any(text_format: TextFormat, sources: Collection[Any]) -> None:
    refusals = []
    for source in sources:
        try:
            return require_applicable(text_format, source)
        except InputError as refusal:
            refusals.append(refusal)
    raise refusals[0]


def _respell_columns(table: Table, spelling_of: dict[str, str]) -> Table:
    """Names that differ only in case within one table stay as they are."""
    folded = pd.Index(map(fold, table.rows))
    names = [
        name if is_shared else spelling_of.setdefault(key, name)
        for name, key, is_shared in zip(table.rows, folded, folded.duplicated(False), strict=True)
    ]
    return replace(table, rows=table.rows.set_axis(names, axis=1))


def _choose_site_column(parsers: Mapping[str, ValueParser], columns: Sequence[str]) -> str:
    """A column that already holds each file's name, or else a name that no column has."""

    def holds_name(parser: ValueParser, column: str, site: str) -> bool:
        cells = parser.table.rows[column]
        return (
            loose_key(as_cell(cells.iloc[0])) == loose_key(site) and (cells == cells.iloc[0]).all()
        )

    for column in columns:
        holders = {site: each for site, each in parsers.items() if column in each.table.rows}
        if all(holds_name(parser, column, site) for site, parser in holders.items()):
            return column
    names = (f"{SITE_COLUMN}.{number}" if number else SITE_COLUMN for number in count())
    return next(name for name in names if name not in map(fold, columns))


def _share_a_feature(parts: Sequence[ValueParser], columns: Sequence[str]) -> bool:
    return any(sum(name in part.table.rows for part in parts) > 1 for name in columns)


def _notes_on_reading(parts: Sequence[ValueParser]) -> Iterator[str]:
    for table in (part.table for part in parts):
        for note in table.notes:
            yield note if table.name in note else f"{table.name}: {note}"


def _describe_absences(parts: Sequence[ValueParser], columns: Sequence[str]) -> Iterator[str]:
    lacked_by: dict[tuple[str, ...], list[str]] = {}
    for column in columns:
        tables = tuple(part.table.name for part in parts if column not in part.table.rows)
        lacked_by.setdefault(tables, []).append(column)
    for tables, absent in lacked_by.items():
        yield (
            f"There is no column {some_of(absent)} in {_name_all(tables)}, so it is read as blank "
            "there. If it has another name, rename it. To leave it out everywhere, use --drop."
        )


def _with_named_rows(table: Table) -> pd.DataFrame:
    return table.rows.set_axis(table.rows.index.astype("str") + f" of {table.name}")


def _name_all(names: Sequence[str]) -> str:
    *others, last = names
    if len(names) > MOST_FILES_TO_NAME:
        return f"{names[0]} and {count_of(len(others), 'other table')}"
    return f"{', '.join(others)} and {last}" if others else last
