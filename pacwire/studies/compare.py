"""The functions behind `pacwire run`, `collaborate` and `replay`."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from pacwire.results.comparison import Comparison
from pacwire.trials.prepare import Protocols, listed, prepare
from pacwire.trials.runner import Backend, Plan, Progress, run_experiment
from pacwire.trials.scenario import ScenarioSource

if TYPE_CHECKING:
    from pacwire.files.table import TableSource

TABLE_PROTOCOLS = ["local-doubling", "send-all", "personalized"]
RECORDED_PROTOCOLS = ["all-labels", "fixed-redundancy", "adaptive", "best-workers"]


class RunOptions(TypedDict, total=False):
    """Where and how often to run. `progress(finished, total)` is called as trials end."""

    seed: int
    trials: int
    backend: Backend
    hosts: int | None
    address: str | None
    out: str | os.PathLike[str] | None
    progress: Progress | None


def run(
    scenario: ScenarioSource,
    *,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Run a scenario: a bundled name, a TOML file, or a dict of the same shape.

    `protocols` replaces its list, with names or functions. `settings` overrides its dotted keys,
    as in `{"world.noise": 0.1}`. Bad input raises `InputError` before Ray starts.

    >>> [result] = pacwire.run("blocks", protocols="local", backend="inprocess").results
    >>> result.cost.examples_drawn, result.success
    (2670016, True)
    """
    return run_experiment(prepare(scenario, protocols, settings), Plan(**options))


def collaborate(
    table: "TableSource",
    *,
    label: str,
    player: str,
    positive: str | float | None = None,
    drop: str | Sequence[str] = (),
    learner: Any = "forest",
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out whether collaborating pays on a file or DataFrame whose `player` column names sites.

    `positive` is the label to tell from the rest, `drop` names columns to ignore, and `learner`
    is a name or any scikit-learn classifier. The other arguments are as for `run`.

    >>> run = pacwire.collaborate("tour/sites.csv", label="failed", player="site", learner="stump")
    >>> run.of("send-all")[0].cost.examples_sent
    800
    """
    scenario = table_scenario(table, label, player, positive, drop, learner)
    return run(scenario, protocols=protocols, settings=settings, **options)


def replay(
    labels: "TableSource",
    *,
    truth: "TableSource | None" = None,
    gold: "TableSource | None" = None,
    features: "TableSource | None" = None,
    texts: "TableSource | None" = None,
    test_features: "TableSource | None" = None,
    test_texts: "TableSource | None" = None,
    test_truth: "TableSource | None" = None,
    task: str | None = None,
    worker: str | None = None,
    label: str | None = None,
    layout: str | None = None,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out how few of a crowd's recorded labels would have been enough.

    The files and columns are as for `aggregate`. With `features` or `texts`, a classifier is
    trained on each protocol's labels and scored on the test set, or else by cross-validation.

    >>> found = pacwire.replay("tour/labels.csv", protocols="fixed-redundancy", backend="inprocess")
    >>> found.results[0].cost.labels
    900
    """
    files = {"truth": truth, "gold": gold, "features": features, "texts": texts}
    tests = {"test_features": test_features, "test_texts": test_texts, "test_truth": test_truth}
    columns = {"task": task, "worker": worker, "label": label, "layout": layout}
    scenario = recorded_scenario(labels, **files, **tests, **columns)
    return run(scenario, protocols=protocols, settings=settings, **options)


def recorded_scenario(labels: "TableSource", **world: Any) -> dict[str, Any]:
    return {"protocols": RECORDED_PROTOCOLS, "world": {"kind": "recorded", "path": labels, **world}}


def table_scenario(
    table: "TableSource", label: str, player: str, positive: Any, drop: Any, learner: Any
) -> dict[str, Any]:
    world = {"kind": "table", "path": table, "label": label, "player": player}
    world |= {"positive": positive, "drop": listed(drop), "learner": learner}
    return {"protocols": TABLE_PROTOCOLS, "world": world}
