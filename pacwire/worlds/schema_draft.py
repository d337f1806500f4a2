"""Drafting a schema file from tables, for the user to review."""

import math
import os
from collections.abc import Sequence
from datetime import date
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from typing import Any, NamedTuple

import pandas as pd

from pacwire.errors import InputError, count_of
from pacwire.files.classes import blank_labels, infer_classes, skip_incomplete_rows
from pacwire.files.dates import format_day
from pacwire.files.features import Feature, infer_features
from pacwire.files.features.categories import CategoryFeature, infer_categories
from pacwire.files.features.numbers import DateFeature, NumberFeature
from pacwire.files.joining.notation import find_decimal_marks, rewrite, to_decimal_points
from pacwire.files.quantities import DecimalMark
from pacwire.files.schema_file import WIDEST_RANGE_OF_CLASSES
from pacwire.files.table import Table, TableSource, read_table, require_applicable
from pacwire.files.text import TextFormat
from pacwire.files.values import ValueParser
from pacwire.files.writing import require_new, write_new
from pacwire.worlds.row_ids import is_row_id

RARE_LEVEL_ROWS = 5
MIN_ROWS_PER_PHRASE = 3  # on average, for a column of phrases to be drafted as levels
LEVELS_ON_ONE_LINE = 30
LARGEST_TOML_INTEGER = 2**63 - 1
REVIEW = (
    "This draft was made from the rows, so it is not private. Review it before you use it.",
    "Everything in a schema is treated as public: replace each range and each list of levels",
    "with one that you could have written without seeing the rows.",
)


class DraftColumn(NamedTuple):
    """A comment never quotes the table, whose text could break out of it."""

    declaration: dict[str, Any]
    comment: str = ""


def schema(
    tables: "TableSource | Sequence[TableSource]",
    *,
    label: str | None = None,
    player: str | None = None,
    drop: str | Sequence[str] = (),
    categorical: str | Sequence[str] = (),
    missing: str | float | Sequence[str | float] = (),
    decimal: DecimalMark | None = None,
    day_first: bool | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    out: str | os.PathLike[str] | None = None,
) -> str:
    """Draft the schema that a privacy budget needs: each column's range or levels.

    The draft is made from the rows, with ranges rounded outwards. Review it before you use it,
    because everything in a schema is treated as public.

    Args:
        tables: A file or a DataFrame, or several with the same columns.
        label: The column to predict. It gets levels even if its classes are numbers.
        player: The column that names each row's site. It is marked to be dropped.
        drop: Other columns to mark in that way.
        categorical: Columns to give levels, although they hold numbers.
        missing: Values to read as blanks, such as -999.
        decimal: The decimal mark, "." or ",", if the tables do not show it.
        day_first: Whether dates have the day before the month, if the tables do not show it.
        encoding: The files' text encoding.
        separator: The character between cells.
        out: A new file to write the draft to.

    Returns:
        The draft, as TOML.

    Example:
        >>> import pandas as pd
        >>> table = pd.DataFrame({"age": [23, 67] * 5, "ill": ["no", "yes"] * 5})
        >>> print(*pacwire.schema(table).splitlines()[-3:], sep="\\n")
        [columns]
        age = {low = 20, high = 70}
        ill = {levels = ["no", "yes"]}
    """
    if out is not None:
        require_new(out)
    if decimal not in (None, ".", ","):
        raise InputError("The decimal mark must be '.' or ','.")
    expected = [name for name in (label, player) if name]
    codes = list(map(str, _listed(missing)))
    parts = [
        ValueParser(table, decimal, day_first, codes)
        for table in _read_each(_listed(tables), expected, TextFormat(encoding, separator))
    ]
    table = _join(_with_one_decimal_mark(parts, [*expected, *_listed(drop), *_listed(categorical)]))
    parser = ValueParser(table, decimal, day_first, codes)
    as_categories = {table.column(name) for name in _listed(categorical)}

    columns = {table.column(name): DraftColumn({"drop": True}) for name in _listed(drop)}
    if player:
        columns[table.column(player)] = DraftColumn({"drop": True}, "names the sites")
    if label:
        columns[table.column(label)] = _draft_label(parser, table.column(label), as_categories)
    others = [name for name in table.rows if name not in columns]
    for feature in infer_features(parser, others, as_categories):
        columns[feature.name] = _draft_feature(parser, feature, feature.name in as_categories)

    text = _to_toml({name: columns[name] for name in table.rows})
    if out is not None:
        write_new({out: text.encode()})
    return text


def _listed(one_or_many: Any) -> list[Any]:
    return list(one_or_many) if isinstance(one_or_many, list | tuple) else [one_or_many]


def _read_each(
    sources: list[TableSource], expected: list[str], text_format: TextFormat
) -> list[Table]:
    if not sources:
        raise InputError("Give at least one table to draft a schema from.")
    for source in sources:
        require_applicable(text_format, source)
    return [read_table(source, expected, text_format) for source in sources]


def _with_one_decimal_mark(parts: list[ValueParser], not_numbers: list[str]) -> list[Table]:
    """Write a column with points if the tables' marks differ. The draft then declares no mark."""
    first = parts[0].table
    skipped = set(map(first.column, not_numbers))
    for column in first.rows:
        names = [part.table.column(column) for part in parts]
        pairs = list(zip(parts, names, strict=True))
        if column in skipped or all(part.table.is_numeric(name) for part, name in pairs):
            continue
        marks = [find_decimal_marks(part, [name]) for part, name in pairs]
        if len({mark for each in marks for mark in each.values()}) > 1:
            parts = list(map(rewrite, parts, map(to_decimal_points, parts, marks)))
    return [part.table for part in parts]


def _join(tables: list[Table]) -> Table:
    first, *others = tables
    if not others:
        return first
    parts = []
    for table in tables:
        for name in table.rows:
            first.column(name)  # raises if the tables differ
        rows = table.rows[[table.column(name) for name in first.rows]]
        places = rows.index.astype(str) + f" of {table.name}"
        parts.append(rows.set_axis(first.rows.columns, axis=1).set_axis(places))
    return Table("the tables", pd.concat(parts))


def _draft_label(parser: ValueParser, name: str, as_categories: set[str]) -> DraftColumn:
    parser = skip_incomplete_rows(parser, name, blank_labels(parser, name, None))
    label = infer_classes(parser, name, None, categorical=name in as_categories)
    return DraftColumn({"levels": list(label.values)})


def _draft_feature(parser: ValueParser, feature: Feature, is_categorical: bool) -> DraftColumn:
    if not isinstance(feature, NumberFeature | DateFeature | CategoryFeature):
        if parser.cells(feature.name).filled.mean() < MIN_ROWS_PER_PHRASE:
            return DraftColumn({"drop": True}, "free text and lists cannot be declared")
        feature = infer_categories(parser, feature.name)
    values = feature.encode(parser)[:, 0]
    if not is_categorical and is_row_id(feature, values):
        return DraftColumn({"drop": True}, "looks like a row id")
    if isinstance(feature, NumberFeature):
        return DraftColumn(_draft_numbers(parser, feature))
    if isinstance(feature, DateFeature):
        order = {} if feature.day_first is None else {"day_first": feature.day_first}
        return DraftColumn(_round_dates(feature.low, feature.high) | order)
    if not feature.levels:
        return DraftColumn({"drop": True}, "every row is blank")
    rare = (pd.Series(values[values > 0]).value_counts() < RARE_LEVEL_ROWS).sum()
    warning = f"check the {count_of(rare, 'level')} with fewer than {RARE_LEVEL_ROWS} rows"
    return DraftColumn({"levels": list(feature.levels)}, warning if rare else "")


def _draft_numbers(parser: ValueParser, feature: NumberFeature) -> dict[str, Any]:
    scale = 100 if feature.unit == "%" else 1
    declaration = _round_range(feature.low * scale, feature.high * scale)
    if feature.unit:
        declaration["unit"] = feature.unit
    has_commas = parser.cells(feature.name).filled.index.str.contains(",").any()
    if has_commas or feature.decimal == ",":
        declaration["decimal"] = feature.decimal or "."
    return declaration


def _round_range(low: float, high: float) -> dict[str, Any]:
    """Round outwards to the first digit of the range's width, which hides the extreme rows.

    A narrow range of whole numbers, such as months or grades, is kept.
    """
    if low % 1 == high % 1 == 0 and high - low <= WIDEST_RANGE_OF_CLASSES:
        step = Decimal(1)
    else:
        step = Decimal(10) ** math.floor(math.log10((high - low) or abs(high)))

    def to_step(end: float, direction: str) -> float:
        rounded = (Decimal(f"{end:.15g}") / step).to_integral_value(direction) * step
        is_integer = step >= 1 and abs(rounded) <= LARGEST_TOML_INTEGER
        return int(rounded) if is_integer else float(rounded)

    return {"low": to_step(low, ROUND_FLOOR), "high": to_step(high, ROUND_CEILING)}


def _round_dates(low: float, high: float) -> dict[str, Any]:
    """Round outwards to whole months, or to whole years if the dates span more than one."""
    period = "Y" if high - low > 365 else "M"
    first, last = pd.Period(format_day(low), period), pd.Period(format_day(high), period) + 1
    start, end = first.asfreq("M", "start"), last.asfreq("M", "start")
    return {
        "low": date(start.year, start.month, 1),
        "high": date(end.year, end.month, 1) if end.year <= date.max.year else date.max,
    }


def _to_toml(columns: dict[str, DraftColumn]) -> str:
    import tomlkit

    document = tomlkit.document()
    for line in REVIEW:
        document.add(tomlkit.comment(line))
    table = tomlkit.table()
    for name, (declaration, comment) in columns.items():
        entry = tomlkit.inline_table()
        entry.update(declaration)
        if len(declaration.get("levels", ())) > LEVELS_ON_ONE_LINE:
            entry["levels"].multiline(True)
        table[name] = entry.comment(comment) if comment else entry
    document["columns"] = table
    return tomlkit.dumps(document)
