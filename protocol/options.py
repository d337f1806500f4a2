"""The `[options]` and `[limits]` tables of a scenario. Every party knows them.

Only the options that the message layer reads are here. A protocol's file declares its own.
"""

from numbers import Real
from typing import Annotated, Any, Literal, Protocol, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue


def _whole(value: Any) -> Any:
    """Lets a count be written 1e9, or come from numpy."""
    whole = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
    return int(value) if whole else value


Count = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
PositiveCount = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Sizes = Literal["proved", "practical", "doubling"]


class ConfigModel(BaseModel):
    """A table of a scenario: unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class ProtocolOptions(ConfigModel):
    """Subclass it to declare a protocol's options: a typed field, with a default, for each."""

    @classmethod
    def of(cls, setting: "HasOptions") -> Self:
        """The values that these options have in a setting."""
        return options_of(cls, setting.options)


class Sizing(ProtocolOptions):
    sizes: Sizes = Field(
        default="practical", description="how samples are sized; doubling is for tables"
    )
    multiplier: float = Field(default=1.0, gt=0, description="scales practical sizes")


class Budget(ProtocolOptions):
    budget: PositiveCount | None = Field(default=None, description="the most labels to buy")


class Options(Sizing, Budget):
    """Every protocol's options, side by side. Each was checked by the class that declares it."""

    model_config = ConfigDict(extra="allow")
    custom: dict[str, JsonValue] = Field(default={})


class HasOptions(Protocol):
    @property
    def options(self) -> Options: ...


Declared = TypeVar("Declared", bound=ProtocolOptions)


def options_of(declared: type[Declared], options: Options) -> Declared:
    values = vars(options) | (options.model_extra or {})
    return declared.model_construct(**{n: values[n] for n in declared.model_fields if n in values})


class Limits(ConfigModel):
    draws: PositiveCount = 10**9
    bits: PositiveCount | None = None
    link_bits: PositiveCount | None = None
    memory_gb: float = Field(default=4.0, gt=0)

    @property
    def memory(self) -> float:
        return self.memory_gb * 1e9
