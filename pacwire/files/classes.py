"""A table's label column, read as classes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pacwire.errors import InputError, count_of, some_of, suggest
from pacwire.files.quantities import parse_quantities
from pacwire.files.spellings import loose_key, match_spellings
from pacwire.files.synonyms import (
    describe_synonyms,
    match_values,
    merge_values,
    mixes_words_and_digits,
)
from pacwire.files.values import ValueParser
from pacwire.learning.sample import Indices, Points

MAX_CLASSES = 200
MIN_ROWS_PER_CLASS = 5
# Up to this many numbers may be a rating or a grade. More may be a measurement.
MAX_RATING_LEVELS = 10
# A second file that lacks a class, and has this share of unknown labels, has renamed the class.
RENAMED_SHARE = 0.1
# The correlation between the average rows of neighbouring classes that suggests a quantity.
SMOOTH_CORRELATION = 0.6


@dataclass(frozen=True, eq=False)
class LabelColumn:
    """How a label column's values become class numbers.

    Attributes:
        name: The column's name.
        classes: The name of each class. With a positive value, they are the rest and that value.
        values: The column's distinct values, after spellings are merged.
        class_of: The class number of every spelling that the first table has.
        has_positive: Whether one value is told from all the rest.
        notes: What the user should know about how the column was read.
    """

    name: str
    classes: tuple[str, ...]
    values: tuple[str, ...]
    class_of: Mapping[str, int]
    has_positive: bool = False
    notes: tuple[str, ...] = ()

    def blanks_in(self, parser: ValueParser) -> pd.Index:
        """The texts of a second table that mean "no label"."""
        cells = parser.cells(self.name)
        blanks = cells.counts.index.difference(cells.categories.index)
        return blanks.drop(list(match_spellings(blanks, self.values)))

    def encode(self, parser: ValueParser) -> Indices:
        """Each row's class. An unknown label is negative, or else a class after the last."""
        cells = parser.cells(self.name)
        matches = self._match(cells.counts.index)
        known = pd.Series({text: self.class_of[name] for text, name in matches.items()}, dtype=int)
        return cells.by_row(known, 0 if self.has_positive else len(self.classes))

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        """Notes on a second table's labels. It is an error if they seem to be other classes."""
        counts = parser.cells(self.name).counts
        matches = self._match(counts.index)
        where = f"{parser.table.name}, column {self.name!r}"
        if synonyms := describe_synonyms(matches):
            yield f"{where}: read {synonyms}."
        unknown = counts[~counts.index.isin(matches)].sort_index()
        if unknown.empty:
            return
        share = unknown.sum() / counts.sum()
        lacks_a_class = len({self.class_of[name] for name in matches.values()}) < len(self.classes)
        if share > 1 / 2 or (lacks_a_class and share > RENAMED_SHARE):
            raise InputError(
                f"{where} has the labels {some_of(unknown.index)}, and the training table has "
                f"{some_of(self.values)}. Spell them alike."
            )
        outcome = "They count as negative" if self.has_positive else "No model can get them right"
        yield (
            f"{where}: the training table does not have the label of "
            f"{count_of(unknown.sum(), 'row')} ({some_of(unknown.index)}). {outcome}."
        )

    def _match(self, distinct: pd.Index) -> dict[str, str]:
        texts = distinct.tolist()
        known = {text: text for text in texts if text in self.class_of}
        return match_values(texts, self.values) | known


def blank_labels(parser: ValueParser, column: str, positive: str | None) -> pd.Index:
    """The texts that mean "no label". `NA` is one, unless it is needed as the second class."""
    cells = parser.cells(column)
    texts = cells.counts.index
    if cells.categories.index.map(loose_key).nunique() < 2:
        return texts[texts == ""]
    blanks = texts.difference(cells.categories.index)
    return blanks.drop(list(match_spellings(blanks, [positive] if positive else [])))


def skip_incomplete_rows(
    parser: ValueParser, label: str, blanks: pd.Index, site: str | None = None
) -> ValueParser:
    """A parser of the rows that have a label and a site, whose table notes how many had not."""
    table = parser.table
    skipped = table.rows[table.column(label)].isin(blanks)
    if site:
        skipped |= table.rows[site] == ""
    if not skipped.any():
        return parser
    if skipped.all():
        wanted = f"both {label!r} and {site!r}" if site else repr(label)
        raise InputError(f"{table.name} has no row with {wanted} filled in.")
    lacking = f"no {label!r} or no {site!r}" if site else f"no {label!r}"
    note = (
        f"Skipped {count_of(skipped.sum(), 'row')} of {table.name} with {lacking}, starting at row "
        f"{skipped.idxmax()}. Every figure is for the other {count_of((~skipped).sum(), 'row')} "
        "only."
    )
    return replace(
        parser, table=replace(table, rows=table.rows[~skipped], notes=(*table.notes, note))
    )


def infer_classes(
    parser: ValueParser, column: str, positive: str | None, *, categorical: bool = False
) -> LabelColumn:
    """Read the labels as classes. Unless `categorical`, a measurement is an error."""
    spellings = merge_values(parser.cells(column).counts)
    values = tuple(spellings.names)
    where = f"{parser.table.name}, column {column!r}"
    if len(values) == 1:
        raise InputError(
            f"{where}: every row has the label {values[0]!r}, so nothing can be learned."
        )

    if positive is None:
        _require_classes(values, len(parser.table.rows), where, categorical)
        classes = values
        numbers = {value: number for number, value in enumerate(values)}
    else:
        chosen = spellings.name_of.get(positive) or match_values([positive], values).get(positive)
        if chosen is None:
            raise InputError(f"{where} has no value {positive!r}. {suggest(positive, values)}")
        others = [value for value in values if value != chosen]
        classes = (others[0] if len(others) == 1 else f"not {chosen}", chosen)
        numbers = {value: int(value == chosen) for value in values}

    notes = spellings.notes(f"column {column!r}")
    if mixes_words_and_digits(values):
        notes.append(
            f"Column {column!r} has the labels {some_of(values)}, which look like yes and no "
            "written in two ways. They were kept apart. If they mean the same, write them alike."
        )
    class_of = {text: numbers[value] for text, value in spellings.name_of.items()}
    return LabelColumn(column, classes, values, class_of, positive is not None, tuple(notes))


def describe_quantity(label: LabelColumn, points: Points, labels: Indices) -> Iterator[str]:
    """A note if the classes are many numbers, and rows with near numbers are alike.

    That tells a count, such as days in hospital, from classes that are merely numbered.
    """
    numbers = _as_many_numbers(label.classes)
    if numbers is None:
        return
    frame = pd.DataFrame(points).rank(pct=True)
    centered = (frame - frame.mean()).groupby(numbers[labels]).mean().fillna(0).to_numpy()
    sizes = np.bincount(labels)[numbers.argsort()]
    weighted = centered * np.sqrt(sizes)[:, None]
    if (weighted[1:] * weighted[:-1]).sum() > SMOOTH_CORRELATION * (weighted**2).sum():
        yield (
            f"Column {label.name!r} looks like a measurement or a count, but each of its "
            f"{len(numbers):,} numbers was read as a class, so a near miss is as wrong as any "
            "other. pacwire only learns classes: group the numbers into a few bands."
        )


def _require_classes(values: Sequence[str], rows: int, where: str, categorical: bool) -> None:
    numbers = _as_many_numbers(values)
    too_many = len(values) > max(2, min(MAX_CLASSES, rows / MIN_ROWS_PER_CLASS))
    if numbers is not None and not categorical and (too_many or (numbers % 1 != 0).any()):
        raise InputError(
            f"{where} looks like a measurement: it has {len(values):,} different numbers, from "
            f"{numbers.min():,.6g} to {numbers.max():,.6g}. pacwire only learns classes. Group the "
            "numbers into a few bands, or name one with --positive. If they really are classes, "
            "give the column to --categorical."
        )
    if too_many:
        raise InputError(
            f"{where} has {len(values):,} values in {rows:,} rows ({some_of(values)}). There may "
            f"be {MAX_CLASSES} classes at most, with {MIN_ROWS_PER_CLASS} rows each on average. "
            "Group them, or name one to tell from the rest with --positive."
        )


def _as_many_numbers(values: Sequence[str]) -> Points | None:
    """The values as numbers, if they all are numbers in one unit and too many for a rating."""
    if len(values) <= MAX_RATING_LEVELS:
        return None
    quantities = parse_quantities(pd.Index(values, dtype="str").to_series())
    numbers = quantities.numbers(quantities.decimal_mark or ".")
    are_numbers = np.isfinite(numbers).all() and numbers.is_unique
    return numbers.to_numpy() if are_numbers and quantities.units.nunique() == 1 else None
