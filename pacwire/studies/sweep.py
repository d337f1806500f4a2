"""The function behind `pacwire sweep`."""

import itertools
import math
from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from pacwire.errors import InputError
from pacwire.studies.compare import RunOptions
from pacwire.studies.grid import Sweep
from pacwire.studies.order import save_order
from pacwire.trials.prepare import Protocols, prepare
from pacwire.trials.runner import RunPlan, run_grid
from pacwire.trials.scenario import ScenarioSource
from pacwire.trials.variants import values_to_sweep

MOST_CONFIGURATIONS = 10_000


def sweep(
    scenario: ScenarioSource,
    vary: Mapping[str, Iterable[Any]] | None = None,
    *,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Sweep:
    """Run a scenario at every combination of some settings.

    A trial that raises an exception gets the status `failed`, and the others go on.

    Args:
        scenario: The name of a bundled scenario, the path of a TOML file, or a dict.
        vary: The values to try for each dotted key, such as `{"world.noise": [0, 0.1]}`.
        protocols: The protocols to run in place of the scenario's, as for `run`.
        settings: Values for other dotted keys, which are the same throughout.
        **options: `seed`, `trials`, `backend`, `hosts`, `address`, `out` and `progress`, as for
            `run`. With `out`, each trial is stored as it ends, and is not run a second time.

    Returns:
        The results at each combination, in the order given.

    Example:
        >>> vary = {"epsilon": [0.01, 0.02]}
        >>> found = pacwire.sweep("experts", vary, protocols="random-worker", backend="inprocess")
        >>> found.frame()["labels"].tolist()
        [8629, 4315]
    """
    grid = {key: _values(key, values) for key, values in (vary or {}).items()}
    if (count := math.prod(map(len, grid.values()))) > MOST_CONFIGURATIONS:
        limit = f"{MOST_CONFIGURATIONS:,}"
        raise InputError(f"That grid has {count:,} configurations, and the limit is {limit}.")
    plan = RunPlan(**options)
    with plan.holding_sites():
        experiments = {}
        for values in itertools.product(*grid.values()):
            varied = dict(zip(grid, values, strict=True))
            experiment = prepare(scenario, protocols, {**(settings or {}), **varied})
            experiments[experiment.header.point] = experiment  # a repeated value runs once
        plan.jobs(list(experiments.values()))  # refuses a bad plan before anything is written
        if len(experiments) > 1 and (store := plan.store()):
            save_order(store.folder, list(experiments))
        return Sweep(*run_grid(list(experiments.values()), plan))


def _values(key: str, values: Iterable[Any]) -> list[Any]:
    if key == "protocols":
        raise InputError("Every sweep compares its protocols: name them with --protocol.")
    return values_to_sweep(key, values)
