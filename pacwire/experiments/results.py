"""What a run found: one `Result` for each protocol and trial."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, TypeAdapter

from pacwire.errors import InputError
from pacwire.protocol import Cost, Ledger

if TYPE_CHECKING:
    import pandas as pd

    from pacwire.files.table import TableSource

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class PlayerResult:
    """How one collaborator fared. `error` is None if it ended with no classifier at all."""

    name: str
    assigned: bool
    error: float | None
    examples_drawn: int
    examples_sent: int


@dataclass(frozen=True, kw_only=True)
class Result:
    """One protocol on one seed. docs/results.md describes each field."""

    protocol: str
    seed: int
    status: str
    success: bool
    worst_error: float | None
    transcript: str
    seconds: float = field(compare=False)
    cost: Cost
    phases: dict[str, Cost]
    sizes: str
    erm: str
    scoring: str | None
    players: list[PlayerResult] = field(repr=False)
    details: dict[str, Any]
    notes: list[str]
    _live: Annotated[Any, Field(exclude=True)] = field(default=None, repr=False, compare=False)

    @property
    def ledger(self) -> Ledger:
        """Every charge, to break down by phase, round, direction or player."""
        ledger: Ledger = self._from_run()[0]
        return ledger

    @property
    def classifiers(self) -> Mapping[Any, Any]:
        """Each player's classifier: by name for a table, else by number; a crowd's is at CENTER."""
        classifiers: Mapping[Any, Any] = self._from_run()[1]
        return classifiers

    def predict(self, rows: "TableSource") -> "pd.DataFrame":
        """Label each row of a file or DataFrame with the classifier of the player that it names."""
        from pacwire.experiments.classifiers import TableClassifier, predict_by_player

        if not isinstance(next(iter(self.classifiers.values()), None), TableClassifier):
            raise InputError(f"{self.protocol} has no classifiers learned from a user's table.")
        return predict_by_player(self.classifiers, rows)

    def _from_run(self) -> Any:
        if self._live is None:
            raise InputError("Stored results hold no ledger or classifiers. Run the seed again.")
        return self._live


ROW = TypeAdapter(Result)


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The results of a run, with every setting and what the center was allowed to know.

    `baseline` has the plainest baseline's `protocol`, the `unit` in which protocols are compared
    with it, and its `cost` by formula, which is exact.
    """

    scenario: dict[str, Any]
    known: dict[str, Any]
    baseline: dict[str, Any]
    notes: list[str]
    results: list[Result]

    def of(self, protocol: str) -> list[Result]:
        """One protocol's results, in order of seed."""
        return [result for result in self.results if result.protocol == protocol]

    def to_json(self) -> str:
        """The document that `--json` prints."""
        from pacwire.experiments.summary import verdicts

        document = {
            "format": FORMAT,
            "scenario": self.scenario,
            "known": self.known,
            "baseline": self.baseline,
            "notes": self.notes,
            "verdicts": verdicts(self),
            "results": [ROW.dump_python(result, mode="json") for result in self.results],
        }
        return json.dumps(document, allow_nan=False)
