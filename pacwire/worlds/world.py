"""What every kind of world builds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, NamedTuple, TypedDict

from pydantic import Discriminator, Field, Tag

from pacwire.center.assumptions import GroundTruth
from pacwire.errors import InputError
from pacwire.protocol.options import ConfigModel, Limits, Options, Sizes
from pacwire.protocol.privacy.rules import Privacy
from pacwire.protocol.setting import BaseSetting

if TYPE_CHECKING:
    from pacwire.runtime.sites import SiteGroup

BYTES_PER_COLLABORATOR = 3000

Rate = Annotated[float, Field(ge=0, lt=0.5)]
Noise = Annotated[
    Annotated[Rate, Tag("one")] | Annotated[list[Rate], Field(min_length=1), Tag("many")],
    Discriminator(lambda value: "many" if isinstance(value, list) else "one"),
]


class Accuracies(NamedTuple):
    """`agreement`, with what all the answers give, stands in where there is no truth."""

    labels: float | None = None
    classifier: float | None = None
    agreement: float | None = None


class RunParameters(TypedDict):
    """The part of a setting that does not come from the world."""

    epsilon: float
    delta: float
    options: Options
    limits: Limits
    privacy: Privacy


@dataclass(frozen=True, eq=False)
class World:
    """The public setting, and `populate(seed)`, which makes everything private.

    `wrap_model` wraps a learned classifier. `digest` identifies the contents of any input file, and
    `read` and `columns` say how it was read. For a recorded crowd,
    `accuracies(outcome, seed)` scores the labels and a classifier from them.
    `in_trial(setting, population)` adds what is public but differs from seed to seed.
    Where `sites` open their own tables, trials run on them, and `before_protocol(protocol, net)`
    may send what they must agree on first.
    """

    setting: BaseSetting
    populate: Callable[[int], Any]
    names: Sequence[str] | None = None
    notes: Sequence[str] = ()
    wrap_model: Callable[[Any], Any] = lambda h: h
    digest: str = ""
    read: str = ""
    columns: Sequence[dict[str, Any]] = ()
    users_objects: Sequence[Any] = ()
    ground_truth: GroundTruth = field(default_factory=GroundTruth)
    in_trial: Callable[[BaseSetting, Any], BaseSetting] = lambda setting, population: setting
    accuracies: Callable[[Any, int], Accuracies] | None = None
    sites: "SiteGroup | None" = None
    before_protocol: Callable[[Any, Any], Any] | None = None
    has_reference: bool = True  # without one, no rival is added either

    @property
    def parties(self) -> Sequence[Any]:
        """The players' names, or else their numbers."""
        return self.names or range(self.setting.parties)


class WorldConfig(ConfigModel):
    """A scenario's `[world]` table. `family` names the kind of party that it builds."""

    family: ClassVar[str] = "collaborative"
    default_sizes: ClassVar[Sizes] = "practical"
    default_epsilon: ClassVar[float] = 0.1

    def build(self, parameters: RunParameters) -> World:
        raise NotImplementedError


def deal(noise: float | list[float], players: int) -> tuple[float, ...]:
    """One rate for all, or a list dealt to the players in turn."""
    rates = noise if isinstance(noise, list) else [noise]
    return tuple(rates[i % len(rates)] for i in range(players))


def require_players(parameters: RunParameters, k: int, extra_bytes: int = 0) -> None:
    require_memory(
        parameters["limits"], k * BYTES_PER_COLLABORATOR + extra_bytes, f"{k:,} such players"
    )


def require_memory(limits: Limits, needed: float, what: str) -> None:
    if needed > limits.memory:
        raise InputError(
            f"{what} would need about {needed / 1e9:,.3g} GB of memory, and the limit is "
            f"{limits.memory_gb:g} GB. To go ahead, raise limits.memory_gb."
        )
