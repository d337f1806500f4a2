"""The `[options]` and `[limits]` tables of a scenario. Every party knows them.

docs/protocols.md says what each option does.
"""

from numbers import Real
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, JsonValue, model_validator


def _whole(value: Any) -> Any:
    """Lets a count be written 1e9, or come from numpy."""
    whole = isinstance(value, Real) and not isinstance(value, bool) and value % 1 == 0
    return int(value) if whole else value


Count = Annotated[int, Field(ge=0), BeforeValidator(_whole)]
PositiveCount = Annotated[int, Field(ge=1), BeforeValidator(_whole)]
Fraction = Annotated[float, Field(gt=0, lt=1)]
Sizes = Literal["proved", "practical", "doubling"]
TestName = Literal["sequential", "exact", "safe", "printed"]


class Section(BaseModel):
    """A table of a scenario: unknown keys and values of the wrong type are errors."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Options(Section):
    sizes: Sizes = "practical"
    multiplier: float = Field(default=1.0, gt=0)
    custom: dict[str, JsonValue] = Field(default={})

    # Collaborators
    test: TestName = "sequential"
    max_passes: PositiveCount = 20
    constants: Literal["practical", "printed"] = "practical"
    max_rounds: PositiveCount = 99
    adversaries: Count | None = None

    # Boosting. None leaves a size to its formula.
    step: Literal["fixed", "adaptive"] = "fixed"
    rounds: PositiveCount | None = None
    per_round: PositiveCount | None = None
    reservoir: PositiveCount | None = None
    gamma: Fraction | None = None
    kappa: Fraction | None = None
    weight_bits: Annotated[PositiveCount, Field(ge=6, le=64)] = 10
    projection: Literal["lazy", "exact"] = "lazy"

    # Crowds
    budget: PositiveCount | None = None
    votes: Literal["fixed", "lead", "unknown"] = "fixed"
    selector: Literal["naive", "perfect-worker", "successive-elimination", "optmai"] = "naive"
    top: PositiveCount = 1
    slack: Annotated[float, Field(gt=0, lt=0.5)] | None = None
    known_rates: bool = True
    flip: bool = False
    max_gold: PositiveCount = 10_000
    task_limit: PositiveCount | None = None
    super_sample: bool = False
    active: bool = False

    # Recorded crowds
    redundancy: PositiveCount = 3
    confidence: Fraction = 0.9999
    pilot_tasks: PositiveCount | None = None
    pilot_depth: PositiveCount | None = None

    @model_validator(mode="before")
    @classmethod
    def _defaults_that_follow_other_options(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("sizes") == "proved":
            given = {"weight_bits": 64, "projection": "exact"} | given
        if isinstance(given, dict) and given.get("known_rates") is False:
            given = {"votes": "unknown", "selector": "successive-elimination"} | given
        return given


class Limits(Section):
    draws: PositiveCount = 10**9
    memory_gb: float = Field(default=4.0, gt=0)

    @property
    def memory(self) -> float:
        return self.memory_gb * 1e9
