"""The tables and figures that `aggregate` produces, apart from how they are shown or stored."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd


@dataclass(frozen=True, kw_only=True, eq=False)
class Findings:
    """The fields of an `Aggregation`, whose docstring describes them."""

    method: str
    classes: list[Any]
    tasks: pd.DataFrame
    workers: pd.DataFrame
    next_tasks: pd.DataFrame
    accuracy: float | None
    scored: int
    skipped: dict[str, int]
    notes: list[str]
    source: str = ""
    read: str = ""
    caveat: str = ""
    agreement: dict[str, float | None] = field(default_factory=dict)
    expected: dict[str, float | None] = field(default_factory=dict)
    expected_after: dict[str, float | None] | None = None
    probabilities: pd.DataFrame | None = None
    confusions: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    batch: pd.DataFrame | None = None
    spending: pd.DataFrame | None = None
    last_batch: dict[str, Any] | None = None
    check: pd.DataFrame | None = None
