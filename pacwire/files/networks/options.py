"""The user's options for reading a network, and the edges that every format is turned into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pacwire.errors import InputError
from pacwire.files.text import TextFormat

WEIGHTS_NOTE = "Weights and other values of edges are ignored: every edge counts the same."
MOST_LINES = 5_000_000


@dataclass(frozen=True)
class NetworkOptions:
    """The options for reading a network's file. `read_graph` describes each."""

    bipartite: bool = False
    header: bool | None = None
    source: str | None = None
    target: str | None = None
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        only_one_given = (self.source is None) != (self.target is None)
        same_column = self.source is not None and self.source == self.target
        if only_one_given or same_column:
            raise InputError("Give --source and --target together, as two different columns.")

    @property
    def names_columns_by_number(self) -> bool:
        return all(name and name.isdecimal() for name in (self.source, self.target))

    @property
    def text_format(self) -> TextFormat:
        return TextFormat(self.encoding, self.separator)

    def refuse(self, kind: str, *options: str) -> None:
        """Raise if any of these options was given, since a file of this kind cannot use it."""
        for option in options:
            if getattr(self, option) is not None:
                raise InputError(f"--{option} cannot apply to {kind}.")


@dataclass(frozen=True)
class NamedEdges:
    """A file's edges, by the names of their ends, before repeats and self-loops are removed.

    Attributes:
        kind: The file's format, in words.
        ends: The two names of each edge. With only one name, it declares a vertex.
        notes: What the user should know about this reading. It may grow while `ends` is read.
        two_sided: Whether the file says that first and second names are of separate sets.
    """

    kind: str
    ends: Iterable[Sequence[str]]
    notes: list[str] = field(default_factory=list)
    two_sided: bool = False
