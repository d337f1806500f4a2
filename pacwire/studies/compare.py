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

USUAL_PROTOCOLS = {
    "table": "local-doubling send-all personalized",
    "sites": "local send-all uniform-sample coded-sample boundary-rows one-shot fedavg",
    "pool": "repeated-labels race-and-learn",
    "recorded": "all-labels fixed-redundancy adaptive best-workers",
}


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
    group: str | None = None,
    learner: Any = "forest",
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out whether collaborating pays on a file or DataFrame whose `player` column names sites.

    `positive` is a label to tell from the rest, `drop` names columns to ignore, and `group` one
    whose rows stay in one part. `learner` is a name or any scikit-learn classifier. The other
    arguments are as for `run`.

    >>> run = pacwire.collaborate("tour/sites.csv", label="failed", player="site", learner="stump")
    >>> run.of("send-all")[0].cost.examples_sent
    804
    """
    world = {"label": label, "player": player, "positive": positive, "learner": learner}
    scenario = table_scenario("table", table, drop=listed(drop), group=group, **world)
    return run(scenario, protocols=protocols, settings=settings, **options)


def tradeoff(
    table: "TableSource",
    *,
    label: str,
    player: str | None = None,
    test: "TableSource | None" = None,
    positive: str | float | None = None,
    drop: str | Sequence[str] = (),
    group: str | None = None,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out how good a model the sites of a file or DataFrame get for how many bits.

    With no `player` column the rows are dealt to ten sites. `test` replaces the rows that the
    referee would set aside. The setting `epsilon` is the tolerance above the pooled model's error.
    The rest is as for `collaborate`.

    >>> found = pacwire.tradeoff("tour/digits.csv", label="digit", protocols="boundary-rows")
    >>> [result] = found.results
    >>> result.test_error < result.reference_error + 0.01
    True
    """
    world = {"label": label, "player": player, "test": test, "positive": positive}
    scenario = table_scenario("sites", table, drop=listed(drop), group=group, **world)
    return run(scenario, protocols=protocols, settings=settings, **options)


def crowdsource(
    table: "TableSource",
    *,
    label: str,
    test: "TableSource | None" = None,
    like: "TableSource | None" = None,
    like_truth: "TableSource | None" = None,
    price: float | None = None,
    positive: str | float | None = None,
    drop: str | Sequence[str] = (),
    group: str | None = None,
    learner: Any = "logistic",
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out how many labels from a simulated crowd would train a model on a table's rows.

    The `label` column is the truth. `like` is a file of real workers' labels to fit the crowd to,
    and `like_truth` their true labels. `price` is that of one label. The setting `options.budget`
    caps the labels. The rest is as for `tradeoff` and `collaborate`.

    >>> found = pacwire.crowdsource("tour/sites.csv", label="failed", backend="inprocess")
    >>> [result] = found.of("race-and-learn")
    >>> result.details["selected_error"]
    0.02
    """
    world = {"label": label, "test": test, "positive": positive, "learner": learner}
    crowd = {"like": like, "like_truth": like_truth, "price": price}
    scenario = table_scenario("pool", table, drop=listed(drop), group=group, **world, **crowd)
    return run(scenario, protocols=protocols, settings=settings, **options)


def replay(
    labels: "TableSource | Sequence[TableSource]",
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

    The files and columns are as for `aggregate`, whose other ways of reading are settings here,
    such as `world.skip`. With `features` or `texts`, a classifier is
    trained on each protocol's labels and scored on the test set, or else by cross-validation.

    >>> found = pacwire.replay("tour/labels.csv", protocols="fixed-redundancy", backend="inprocess")
    >>> found.results[0].cost.labels
    900
    """
    files = {"truth": truth, "gold": gold, "features": features, "texts": texts}
    tests = {"test_features": test_features, "test_texts": test_texts, "test_truth": test_truth}
    columns = {"task": task, "worker": worker, "label": label, "layout": layout}
    scenario = table_scenario("recorded", labels, **files, **tests, **columns)
    return run(scenario, protocols=protocols, settings=settings, **options)


def table_scenario(kind: str, table: Any, **world: Any) -> dict[str, Any]:
    """The scenario for a world that is read from a file or DataFrame."""
    world |= {"kind": kind, "path": table}
    return {"protocols": USUAL_PROTOCOLS[kind].split(), "world": world}
