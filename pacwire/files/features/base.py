"""What every type of feature provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from pacwire.files.values import ValueParser
from pacwire.learning import Column
from pacwire.learning.sample import Points

# A column is of a type if this share of its filled cells are. The other cells are then errors.
MIN_SHARE_OF_TYPE = 0.8


@dataclass(frozen=True, eq=False)
class Feature(ABC):
    """How one column of a table becomes one or more entries of a point.

    A feature is inferred from one table, without its labels, and can then encode any other.

    Attributes:
        name: The column's name.
        notes: What the user should know about how the column was read.
    """

    type: ClassVar[str]
    name: str
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    @abstractmethod
    def columns(self) -> tuple[Column, ...]:
        """The entries that it adds to a point."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """Its levels or range, in a few words."""

    @property
    def shared_terms(self) -> tuple[str, ...]:
        """What sites must agree on, besides the name, to encode the column alike."""
        return ()

    @abstractmethod
    def encode(self, parser: ValueParser) -> Points:
        """The column of the parser's table, as an array of shape (rows, len(columns))."""

    def mismatches(self, parser: ValueParser) -> Iterator[str]:
        """Notes on how the column of a second table differs from that of the first."""
        return iter(())

    def count_blanks(self, parser: ValueParser) -> int:
        """How many rows of the parser's table are blank in this column."""
        return len(parser.table.rows) - int(parser.cells(self.name).filled.sum())
