"""What the user says about a network's file, and what every format is turned into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pacwire.errors import InputError
from pacwire.files.text import Saved

WEIGHTS = "Weights and other values of edges are ignored: every edge counts the same."
MOST_LINES = 5_000_000


@dataclass(frozen=True)
class Request:
    bipartite: bool = False
    header: bool | None = None
    source: str | None = None
    target: str | None = None
    format: str | None = None
    encoding: str | None = None
    separator: str | None = None

    def __post_init__(self) -> None:
        if (self.source is None) != (self.target is None) or self.source == self.target is not None:
            raise InputError("Give --source and --target together, as two different columns.")

    @property
    def saved(self) -> Saved:
        return Saved(self.encoding, self.separator)

    def refuse(self, kind: str, *options: str) -> None:
        for option in (option for option in options if getattr(self, option) is not None):
            raise InputError(f"--{option} cannot apply to {kind}.")


@dataclass(frozen=True)
class Pairs:
    """Each of `ends` is an edge, or has one name blank and is a vertex. `kind` names the format.

    In a `two_sided` file the first and second names are of separate sets. `notes` may grow as
    `ends` is read.
    """

    kind: str
    ends: Iterable[Sequence[str]]
    notes: list[str] = field(default_factory=list)
    two_sided: bool = False
