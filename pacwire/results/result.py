"""What a run found: one `Result` for each protocol and trial."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from statistics import fmean
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict  # pydantic needs this one before Python 3.12

from pacwire.errors import InputError
from pacwire.protocol import CENTER, Cost, Ledger

if TYPE_CHECKING:
    import pandas as pd

    from pacwire.files.table import TableSource
    from pacwire.results.topology import NetworkCost, NetworkSource

FORMAT = 1
# A frame's columns are these fields, then the costs and forecasts, then every other plain field.
_FIRST_COLUMNS = ("protocol", "seed", "status", "success", "worst_error", "accuracy")
_NOT_COLUMNS = ("aim", "target", "sizes", "erm", "scoring")
COMPLETE = ("ok", "unassigned")  # the statuses of a trial that was not cut short


class Artifacts(NamedTuple):
    """What a result holds when it is fresh, and not once it is stored."""

    ledger: Ledger
    classifiers: Mapping[Any, Any]
    parties: Sequence[Any]


@dataclass(frozen=True, kw_only=True)
class PlayerResult:
    """How one collaborator fared. `error` is None if it ended with no classifier at all.

    On a table, `error` and `score` are measured on its own `test_rows`, and `disclosed` says who
    received each kind of content that it sent.
    """

    name: str
    assigned: bool
    error: float | None
    examples_drawn: int
    examples_sent: int
    score: float | None = None
    test_rows: int | None = None
    disclosed: dict[str, str] | None = None
    privacy_epsilon: float | None = None


class PrivacySpent(TypedDict):
    """The most that any site spent. `seeded` noise only simulates the guarantee."""

    epsilon: float
    delta: float
    noise: str


class VariantOf(TypedDict):
    """The `protocol` behind a name, and its own `options`.

    Results with one `series` differ only in the `varied` options, and make one line of a frontier.
    """

    protocol: str
    options: dict[str, Any]
    series: str
    varied: dict[str, str]


class CurvePoint(TypedDict):
    """A checkpoint's error and score, and the costs so far."""

    total_bits: int
    labels: int
    rounds: int
    error: float
    link_bits: int | None
    uplink_bits: int | None
    score: float | None


@dataclass(frozen=True, kw_only=True)
class Result:
    """One protocol on one seed. docs/results.md describes each field."""

    protocol: str
    variant: VariantOf | None = None
    seed: int
    status: str
    success: bool
    worst_error: float | None = None
    mean_error: float | None = None
    test_error: float | None = None
    reference_error: float | None = None
    commonest_error: float | None = None
    metric: str | None = None
    score: float | None = None
    reference_score: float | None = None
    commonest_score: float | None = None
    recall: float | None = None
    precision: float | None = None
    privacy: PrivacySpent | None = None
    jackknife: dict[str, list[float | None]] = field(default_factory=dict, repr=False)
    accuracy: float | None = None
    classifier_accuracy: float | None = None
    target: float | None = None
    aim: str
    transcript: str = ""
    seconds: float = field(default=0.0, compare=False)
    cost: Cost = field(default_factory=Cost)
    uplink_bits: int | None = None
    downlink_bits: int | None = None
    to_target: float | None = None
    curve: list[CurvePoint] = field(default_factory=list, repr=False)
    predicted: dict[str, int] | None = None
    overhead: float = 0.0
    phases: dict[str, Cost] = field(default_factory=dict, repr=False)
    uplink_by_phase: dict[str, int] | None = field(default=None, repr=False)
    sizes: str | None = None
    erm: str | None = None
    scoring: str | None = None
    players: list[PlayerResult] = field(default_factory=list, repr=False)
    load: dict[str, int] = field(default_factory=dict, repr=False)
    details: dict[str, Any] = field(default_factory=dict, repr=False)
    notes: list[str]
    _artifacts: Annotated[Any, Field(exclude=True)] = field(default=None, repr=False, compare=False)

    @property
    def ledger(self) -> Ledger:
        """Every charge, to break down by phase, round, direction or player."""
        return self._from_run().ledger

    @property
    def classifiers(self) -> Mapping[Any, Any]:
        """Each player's classifier: by name for a table, else by number; a crowd's is at CENTER."""
        return self._from_run().classifiers

    @property
    def classifier(self) -> Any:
        """The one classifier of a protocol that learns the same model for every player."""
        classifiers = list(self.classifiers.values())
        if len({id(getattr(each, "_hypothesis", each)) for each in classifiers}) != 1:
            raise InputError(f"{self.protocol} did not end with one model. See classifiers.")
        return classifiers[0]

    @property
    def labels(self) -> "pd.Series":
        """For a recorded crowd, the label decided for each task."""
        if self.aim != "labels" or CENTER not in self.classifiers:
            raise InputError(f"{self.protocol} decided no labels of a recorded crowd.")
        return self.classifiers[CENTER]

    def predict(self, rows: "TableSource") -> "pd.DataFrame":
        """Label each row of a file or DataFrame with the classifier of the player that it names."""
        from pacwire.results.classifiers import TableClassifier, predict_by_player

        if not isinstance(next(iter(self.classifiers.values()), None), TableClassifier):
            raise InputError(f"{self.protocol} has no classifiers learned from a user's table.")
        return predict_by_player(self.classifiers, rows)

    def save_model(self, path: str | os.PathLike[str]) -> str:
        """Save this trial's model of a table, for `pacwire.load_model` or `pacwire predict`.

        Args:
            path: A new file. One that exists is never replaced.

        Returns:
            A few sentences that say what the file holds.

        Example:
            >>> run = pacwire.tradeoff(
            ...     "tour/sites.csv", label="failed", protocols="one-shot", backend="inprocess",
            ...     rivals=False,
            ... )
            >>> run.results[0].save_model("trial.pacwire")
            'Saved the model of one-shot, seed 0, to trial.pacwire.'
        """
        from pacwire.results.saving import LearnedModels, save_models

        if self.privacy and self.privacy["noise"] == "secure" and callable(self._artifacts):
            raise InputError(
                f"This trial of {self.protocol} was reused, and stored trials hold no model. "
                "Learning it again would spend more of the privacy budget, so nothing was saved."
            )
        rows_at = {player.name: player.examples_drawn for player in self.players}
        return save_models(LearnedModels(self.protocol, self.seed, self.classifiers, rows_at), path)

    def price(
        self, network: "NetworkSource", *, latency: float = 0.02, bandwidth: float = 1e7
    ) -> "NetworkCost":
        """This run's cost on `broadcast`, `star`, `tree`, a networkx graph or a graph file.

        `latency` is in seconds a hop, and `bandwidth` in bits a second on every link.
        """
        from pacwire.results.topology import Topology

        return Topology(network, self._from_run().parties, latency, bandwidth).price(self.ledger)

    def messages(self) -> Iterator[dict[str, Any]]:
        """The message log, with each party's draws. Its sums equal `cost`."""
        from pacwire.results.message_log import lines_of

        ledger, _, parties = self._from_run()
        return lines_of(ledger, parties, self.protocol, self.seed)

    def _from_run(self) -> Artifacts:
        if self._artifacts is None:
            raise InputError("Stored results hold no ledger or classifiers. Run the seed again.")
        # A result that was reused from a folder holds a function that runs its trial again.
        return Artifacts(*(self._artifacts() if callable(self._artifacts) else self._artifacts))


def completed(results: Sequence[Result]) -> list[Result]:
    """The trials that a mean is taken over. One that was cut short would look cheap.

    A trial that ends at its budget with a model of a table has done its job, and counts. If all
    were cut short, what they spent is all that there is to show.
    """
    complete = [r for r in results if r.status in COMPLETE or r.test_error is not None]
    return complete or [result for result in results if result.status != "failed"]


def mean_error_of(result: Result) -> float | None:
    """Format 1 did not store it."""
    if result.mean_error is not None or not result.players:
        return result.worst_error if result.mean_error is None else result.mean_error
    errors = [player.error for player in result.players if player.error is not None]
    return fmean(errors) if errors else None


def row_of(result: Result) -> dict[str, Any]:
    """A trial's row in a frame."""
    first = {name: getattr(result, name) for name in _FIRST_COLUMNS}
    forecasts = {f"predicted_{unit}": cost for unit, cost in (result.predicted or {}).items()}
    others = {name: getattr(result, name) for name in _PLAIN_FIELDS if name not in _NOT_COLUMNS}
    derived = {"mean_error": mean_error_of(result)}
    if result.variant:
        derived |= {f"own.{key}": value for key, value in result.variant["options"].items()}
    if result.privacy:
        derived["privacy_epsilon"] = result.privacy["epsilon"]
    return first | vars(result.cost) | forecasts | others | derived


def as_stored(result: Result) -> Result:
    """Without the ledger and the classifiers."""
    return replace(result, _artifacts=None)


ROW = TypeAdapter(Result)
_PLAIN_TYPES = (str, float, str | None, int | None, float | None)
_PLAIN_FIELDS = [each.name for each in fields(Result) if each.type in _PLAIN_TYPES]
