"""How a labelled table was read, as one object that can read another table in the same way."""

import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

from pacwire.files.classes import LabelColumn
from pacwire.files.features import Feature, encode, space_of
from pacwire.files.features.declared import DeclaredRange
from pacwire.files.quantities import DecimalMark
from pacwire.files.table import Table
from pacwire.files.text import fold
from pacwire.files.values import ValueParser
from pacwire.learning import Vectors
from pacwire.learning.sample import Points


@dataclass(frozen=True, eq=False)
class TableSchema:
    """Each column's type, levels and notation, inferred from a first table or declared.

    `decimal`, `day_first` and `missing` are the user's settings, which hold for every table.
    Some of the sites lacked the `optional_columns`, so any other table may lack them too.
    """

    features: tuple[Feature, ...]
    label: LabelColumn
    decimal: DecimalMark | None = None
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    optional_columns: tuple[str, ...] = ()

    @property
    def space(self) -> Vectors:
        """The space of the points."""
        return space_of(self.features)

    @property
    def bounds(self) -> tuple[tuple[float, float] | None, ...]:
        """The lowest and highest value of each entry of a point, if a schema file gives them."""
        return tuple(
            (each.low - each.offset, each.high - each.offset)
            if isinstance(each, DeclaredRange)
            else None
            for each in self.features
            for _ in each.columns
        )

    @property
    def feature_names(self) -> list[str]:
        return [feature.name for feature in self.features]

    def parser_for(self, table: Table) -> ValueParser:
        """A parser of the table's values, with the user's settings."""
        present = set(map(fold, table.rows))
        if absent := [name for name in self.optional_columns if fold(name) not in present]:
            table = replace(table, rows=table.rows.assign(**dict.fromkeys(absent, "")))
        return ValueParser(table, self.decimal, self.day_first, self.missing)

    def encode(self, parser: ValueParser) -> Points:
        """The rows of the parser's table as points. Columns are matched by name."""
        return encode(self.features, parser)

    def without(self, names: Collection[str], points: Points) -> Points:
        """The points without the entries of the named features."""
        wanted = [each.name not in names for each in self.features for _ in each.columns]
        return points if all(wanted) else points[:, wanted]

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        """Notes on each feature that a second table holds differently from the first."""
        rows = len(parser.table.rows)
        for feature in self.features:
            if rows > 1 and feature.count_blanks(parser) == rows:
                yield f"{parser.table.name}, column {feature.name!r}: every row is blank."
            else:
                yield from feature.mismatches(parser)

    def to_bytes(self) -> bytes:
        """What sites must agree on before a row's numbers mean anything, compressed."""
        lines = [self.label.classes, *((each.name, *each.shared_terms) for each in self.features)]
        return zlib.compress("\n".join(map("\t".join, lines)).encode(), 9, wbits=-15)
