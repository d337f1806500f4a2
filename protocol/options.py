"""The `[options]` and `[limits]` tables of a scenario. Every party knows them."""

from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _whole(value: Any) -> Any:
    """Lets a count be written 1e9, or come from numpy."""
    whole = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
    return int(value) if whole else value


Count = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
PositiveCount = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Sizes = Literal["proved", "practical", "doubling"]
TestName = Literal["sequential", "exact", "safe", "printed"]


class Section(BaseModel):
    """A table of a scenario: unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Options(Section):
    sizes: Sizes = "practical"
    multiplier: float = Field(default=1.0, gt=0)
    test: TestName = "sequential"
    max_passes: PositiveCount = 20
    selector: Literal["naive"] = "naive"
    top: PositiveCount = 1


class Limits(Section):
    draws: PositiveCount = 10**9
    memory_gb: float = Field(default=4.0, gt=0)

    @property
    def memory(self) -> float:
        return self.memory_gb * 1e9
