"""The function behind `pacwire sweep`."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from pacwire.errors import InputError
from pacwire.studies.compare import RunOptions
from pacwire.studies.grid import Sweep
from pacwire.trials.prepare import Protocols, prepare
from pacwire.trials.runner import Plan, run_grid
from pacwire.trials.scenario import ScenarioSource

MOST_POINTS = 10_000


def sweep(
    scenario: ScenarioSource,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Sweep:
    """Run a scenario at every combination of the values in `vary`, by dotted key.

    With `out`, each trial is kept as it ends, and one that is already there is not run again.
    A trial that raises gets the status `failed`, and the rest go on. The rest is as for `run`.

    >>> vary = {"epsilon": [0.01, 0.02]}
    >>> found = pacwire.sweep("experts", vary, protocols="random-worker", out="curves")
    >>> found.frame()["labels"].tolist()
    [8629, 4315]
    >>> pacwire.load("curves").varied
    ['epsilon']
    >>> pacwire.report("curves")
    'curves/report.html'
    """
    axes = {key: _values(key, values) for key, values in (vary or {}).items()}
    if (count := math.prod(map(len, axes.values()))) > MOST_POINTS:
        raise InputError(f"That grid has {count:,} points, and the limit is {MOST_POINTS:,}.")
    points = (dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values()))
    prepared = (prepare(scenario, protocols, {**(settings or {}), **p}) for p in points)
    distinct = {each.header.point: each for each in prepared}
    return Sweep(*run_grid(list(distinct.values()), Plan(**options)))


def _values(key: str, values: Iterable[Any]) -> list[Any]:
    if key == "protocols":
        raise InputError("Every sweep compares its protocols: name them with --protocol.")
    if isinstance(values, str) or not isinstance(values, Iterable) or not (listed := list(values)):
        raise InputError(f"{key} needs a list of values to sweep, not {values!r}.")
    return [value.tolist() if hasattr(value, "tolist") else value for value in listed]
