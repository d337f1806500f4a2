"""The functions behind `pacwire run`, `collaborate`, `tradeoff`, `crowdsource` and `replay`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from pacwire.errors import InputError
from pacwire.results.comparison import Comparison
from pacwire.trials.prepare import Protocols, prepare
from pacwire.trials.runner import Backend, Progress, RunPlan, run_experiment
from pacwire.trials.scenario import ScenarioSource

if TYPE_CHECKING:
    from pacwire.files.joining.names import Examples, TableSources
    from pacwire.files.sources_file import SourcesLike
    from pacwire.files.table import TableSource

Names = str | Sequence[str]
Values = str | float | Sequence[str | float]

LOCAL = "local"
SENDING_ROWS = ["send-all", "uniform-sample", "coded-sample", "boundary-rows"]
SENDING_NO_ROWS = ["one-shot", "federated-trees", "fedavg"]
AVERAGING = ["fedavg", "fedprox", "scaffold", "fedadam"]
PRIVATE = ["private-trees"]
CERTIFICATE_DELTA = 0.05  # a replay certifies with the confidence that a labelling job does
DEFAULT_PROTOCOLS = {
    "table": "local local-doubling send-all personalized",
    "pool": "repeated-labels gold-quiz race-and-learn",
    "recorded": "all-labels fixed-redundancy adaptive best-workers",
}


class RunOptions(TypedDict, total=False):
    """Where and how often to run. Every function that runs trials takes these by keyword.

    Attributes:
        seed: The first trial's seed. The default is 0.
        trials: How many trials to run, on successive seeds. The default is 1.
        backend: `"ray"`, the default, or `"inprocess"`. The results are the same.
        hosts: How many Ray actors hold each trial's players.
        address: A running Ray cluster to use, instead of starting a local one.
        out: A folder or URI that keeps each finished trial. Trials already there are reused.
        rivals: Whether `local` and `send-all` also run, to compare with, on a table at several
            sites. The default is True.
        progress: Called as `progress(finished, total)` each time a trial ends.
    """

    seed: int
    trials: int
    backend: Backend
    hosts: int | None
    address: str | None
    out: str | os.PathLike[str] | None
    rivals: bool
    progress: Progress | None


def run(
    scenario: ScenarioSource,
    *,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Run a scenario's protocols, and compare their costs.

    Args:
        scenario: A bundled scenario's name, a TOML file, or a dict of the same shape.
        protocols: Names or functions, to replace the scenario's list.
        settings: Values for the scenario's dotted keys, as in `{"world.noise": 0.1}`.
        **options: Where and how often to run, as in `RunOptions`.

    Returns:
        A `Comparison`, with a result for each protocol and trial.

    Raises:
        InputError: A setting or a file is wrong. This is raised before Ray starts.

    Example:
        >>> [result] = pacwire.run("blocks", protocols="local", backend="inprocess").results
        >>> result.cost.examples_drawn, result.success
        (2670016, True)
    """
    plan = RunPlan(**options)
    with plan.holding_sites():
        return run_experiment(prepare(scenario, protocols, settings), plan)


def collaborate(
    table: "TableSources",
    *,
    label: str = "y",
    player: str | None = None,
    positive: str | float | None = None,
    metric: str | None = None,
    drop: Names = (),
    categorical: Names = (),
    missing: Values = (),
    keep: Names = (),
    group: str | None = None,
    learner: Any = "forest",
    save_model: str | os.PathLike[str] | None = None,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out whether each site gets a better model by collaborating than it could alone.

    Args:
        table: A file, a DataFrame or arrays `(x, y)`. Or one for each site, in a list or a dict.
        label: The column to predict. Arrays `(x, y)` need none.
        player: The column that names each row's site. One table needs it.
        positive: A label to tell from all the others, which makes two classes.
        metric: `error`, `auc`, `balanced-error`, `f1` or `log-loss`. The default is `error`, or
            `auc` if one label covers 85% of the rows.
        drop: Columns to ignore.
        categorical: Columns to read as categories, although they hold numbers.
        missing: Values to read as blanks, such as -999.
        keep: Columns to learn from even if they look like row ids.
        group: A column whose rows with the same value are never split between training and test.
        learner: A learner's name, or any scikit-learn classifier.
        save_model: A new file for the advised model, or for that of the only protocol named.
        protocols: Names or functions, to replace the default protocols.
        settings: Values for dotted scenario keys. `epsilon` is the error that each site aims for.
        **options: Where and how often to run, as in `RunOptions`.

    Returns:
        A `Comparison`. Its `advice` says whether collaborating pays.

    Example:
        >>> columns = {"label": "failed", "player": "site"}
        >>> run = pacwire.collaborate("tour/sites.csv", **columns, learner="stump")
        >>> run.of("send-all")[0].cost.examples_sent
        804
    """
    world = {"label": label, "player": player, "positive": positive, "learner": learner}
    world |= _reading(drop, categorical, missing, keep) | {"metric": metric, "group": group}
    scenario = table_scenario("table", table, **world)
    return _run_and_save(scenario, protocols, settings, RunPlan(**options), save_model)


def tradeoff(
    table: "TableSources | None" = None,
    *,
    label: str = "y",
    sites: str | os.PathLike[str] | None = None,
    player: str | None = None,
    test: "Examples | None" = None,
    positive: str | float | None = None,
    metric: str | None = None,
    drop: Names = (),
    categorical: Names = (),
    missing: Values = (),
    keep: Names = (),
    group: str | None = None,
    learner: Any = "auto",
    model: Any = None,
    reference: str | None = "auto",
    target: float | None = None,
    no_rows: bool = False,
    privacy: float | None = None,
    schema: str | os.PathLike[str] | None = None,
    also_non_private: bool = False,
    save_model: str | os.PathLike[str] | None = None,
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out how few bits the sites must send for a model as good as one of all their rows.

    Args:
        table: A file, a DataFrame or arrays `(x, y)`. Or one for each site, in a list or a dict.
        label: The column to predict. Arrays `(x, y)` need none.
        sites: In place of `table`, a TOML file that lists sites which open their own tables.
        player: The column that names each row's site. Without it, one table is dealt to ten
            simulated sites.
        test: Rows to score on. Without them, a fifth of the table is held out.
        positive: A label to tell from all the others, which makes two classes.
        metric: `error`, `auc`, `balanced-error`, `f1` or `log-loss`. The default is `error`, or
            `auc` if one label covers 85% of the rows.
        drop: Columns to ignore.
        categorical: Columns to read as categories, although they hold numbers.
        missing: Values to read as blanks, such as -999.
        keep: Columns to learn from even if they look like row ids.
        group: A column whose rows with the same value are never split between training and test.
        learner: The pooled model, as a name or a scikit-learn classifier. `"auto"` is the
            better of boosted trees and logistic regression.
        model: Your own model for federated averaging: a function of no arguments that returns a
            `torch.nn.Module`, a `TorchModel` or a `Trainable`. It is the pooled model too.
        reference: `"none"` or None trains no pooled model, and adds no rivals.
        target: A score to reach, such as an error of 0.1, in place of one near the pooled model's.
        no_rows: Forbid every site to send a row.
        privacy: Each site's budget ε of differential privacy. It needs a `schema`.
        schema: A file that declares the columns' ranges and levels, which are then public.
        also_non_private: With `privacy`, also simulate protocols that are not private.
        save_model: A new file for the advised model, or for that of the only protocol named.
        protocols: Names or functions, to replace the default protocols.
        settings: Values for dotted scenario keys. `epsilon` is the tolerance: how much worse
            than the pooled model is acceptable.
        **options: Where and how often to run, as in `RunOptions`.

    Returns:
        A `Comparison`. Its `advice` names the protocol to use.

    Example:
        >>> run = pacwire.tradeoff(
        ...     "tour/sites.csv", label="failed", protocols="send-all", backend="inprocess"
        ... )
        >>> [result] = run.results
        >>> result.score == result.reference_score
        True
    """
    world = {"label": label, "player": player, "test": test, "positive": positive}
    world |= _reading(drop, categorical, missing, keep) | {"metric": metric, "group": group}
    world |= {"reference": None if reference == "auto" else reference or "none", "target": target}
    rules = {"no_rows": no_rows, "epsilon": privacy, "also_non_private": also_non_private}
    world |= {"learner": learner, "model": model}
    scenario = sites_scenario(table, rules, sites=sites, schema_file=schema, **world)
    return _run_and_save(scenario, protocols, settings, RunPlan(**options), save_model)


def crowdsource(
    table: "Examples",
    *,
    label: str = "y",
    test: "Examples | None" = None,
    like: "TableSource | None" = None,
    like_truth: "TableSource | None" = None,
    price: float | None = None,
    gold_price: float | None = None,
    positive: str | float | None = None,
    metric: str | None = None,
    drop: Names = (),
    categorical: Names = (),
    missing: Values = (),
    keep: Names = (),
    group: str | None = None,
    learner: Any = "logistic",
    protocols: Protocols = None,
    settings: Mapping[str, Any] | None = None,
    **options: Unpack[RunOptions],
) -> Comparison:
    """Find out how many labels from a simulated crowd would train a model on a table's rows.

    Args:
        table: A file, a DataFrame or arrays `(x, y)`.
        label: The column of true labels.
        test: Rows to score on. Without them, a quarter of the table is held out.
        like: Real workers' labels, to which the simulated crowd is fitted.
        like_truth: The true labels of the tasks in `like`.
        price: The price of one worker's label.
        gold_price: The price of one true label. The default is 20 times `price`.
        positive: A label to tell from all the others, which makes two classes.
        metric: `error`, `auc`, `balanced-error`, `f1` or `log-loss`. The default is `error`, or
            `auc` if one label covers 85% of the rows.
        drop: Columns to ignore.
        categorical: Columns to read as categories, although they hold numbers.
        missing: Values to read as blanks, such as -999.
        keep: Columns to learn from even if they look like row ids.
        group: A column whose rows with the same value are never split between training and test.
        learner: A learner's name, or any scikit-learn classifier.
        protocols: Names or functions, to replace the default protocols.
        settings: Values for dotted scenario keys. `options.budget` is the most labels to buy,
            `options.gold` the true labels that may be used, and `epsilon` the tolerance.
        **options: Where and how often to run, as in `RunOptions`.

    Returns:
        A `Comparison`. Its `advice` names the protocol to use.

    Example:
        >>> run = pacwire.crowdsource("tour/sites.csv", label="failed", backend="inprocess")
        >>> [result] = run.of("race-and-learn")
        >>> result.details["selected_error"]
        0.02
    """
    world = {"label": label, "test": test, "positive": positive, "learner": learner}
    world |= _reading(drop, categorical, missing, keep) | {"metric": metric, "group": group}
    crowd = {"like": like, "like_truth": like_truth, "price": price, "gold_price": gold_price}
    scenario = table_scenario("pool", table, **world, **crowd)
    return run(scenario, protocols=protocols, settings=settings, **options)


def replay(
    labels: "TableSource | Sequence[TableSource]",
    *,
    truth: "TableSource | None" = None,
    gold: "TableSource | None" = None,
    sources: "SourcesLike | None" = None,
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

    Args:
        labels: The workers' answers, in one or more files or DataFrames that `aggregate` reads.
        truth: True labels, used only for scoring.
        gold: True labels that the protocols may use.
        sources: A sources file, or its tables as dictionaries, with prices and a trusted worker.
        features: A row for each task. A classifier is then trained on each protocol's labels.
        texts: A text for each task, in place of `features`.
        test_features: Rows to score that classifier on. Without them it is cross-validated.
        test_texts: Texts to score that classifier on.
        test_truth: The true labels of the test rows or texts.
        task: The column of tasks, if it is not recognised.
        worker: The column of workers, if it is not recognised.
        label: The column of answers, if it is not recognised.
        layout: How the file is laid out, if that is not recognised.
        protocols: Names or functions, to replace the default protocols.
        settings: Values for dotted scenario keys, such as `world.skip` or `options.budget`.
        **options: Where and how often to run, as in `RunOptions`.

    Returns:
        A `Comparison`, with each protocol's labels bought and accuracy.

    Example:
        >>> run = pacwire.replay("tour/labels.csv", protocols="fixed-redundancy")
        >>> run.results[0].cost.labels
        900
    """
    files = {"truth": truth, "gold": gold, "features": features, "texts": texts}
    tests = {"test_features": test_features, "test_texts": test_texts, "test_truth": test_truth}
    columns = {"task": task, "worker": worker, "label": label, "layout": layout}
    scenario = replay_scenario(labels, sources, **files, **tests, **columns)
    return run(scenario, protocols=protocols, settings=settings, **options)


def table_scenario(kind: str, table: Any, **world: Any) -> dict[str, Any]:
    """The scenario for a world that is read from a file or DataFrame."""
    given = {key: value for key, value in world.items() if value is not None}
    protocols = DEFAULT_PROTOCOLS.get(kind, "").split()
    return {"protocols": protocols, "world": given | {"kind": kind, "path": table}}


def replay_scenario(labels: Any, sources: "SourcesLike | None", **world: Any) -> dict[str, Any]:
    """The scenario for `replay`. With prices, the cheap sources alone are one more baseline."""
    as_in_a_job: dict[str, Any] = {"delta": CERTIFICATE_DELTA}
    if sources is None:
        return table_scenario("recorded", labels, **world) | as_in_a_job
    given = os.fspath(sources) if isinstance(sources, str | os.PathLike) else list(sources)
    scenario = table_scenario("recorded", labels, sources=given, **world) | as_in_a_job
    return scenario | {"protocols": [*scenario["protocols"], "cheap-sources"]}


def sites_scenario(
    table: Any, privacy: Mapping[str, Any], sites: Any = None, **world: Any
) -> dict[str, Any]:
    """The scenario for `tradeoff`, with the default protocols that its `privacy` table allows."""
    has_budget = privacy["epsilon"] is not None
    if (table is None) == (sites is None):
        raise InputError("Give either a table, or --sites with a file that lists the sites.")
    if sites is not None:
        for key in "player", "test":
            if world.get(key) is not None:
                raise InputError(
                    f"--{key} cannot go with --sites, where each site has its own table and sets "
                    "its own test rows aside."
                )
        sending = SENDING_NO_ROWS if world.get("model") is None else AVERAGING
        protocols = PRIVATE if has_budget else [LOCAL, *sending]
        scenario = table_scenario("site-files", sites, **world | {"reference": None})
        return scenario | {"protocols": list(protocols), "privacy": privacy}
    protocols = [LOCAL]
    if world.get("model") is not None:
        protocols += AVERAGING  # under a budget they are refused, since they are not private
    elif not has_budget or privacy["also_non_private"]:
        protocols += [] if privacy["no_rows"] else SENDING_ROWS
        protocols += SENDING_NO_ROWS
    protocols += PRIVATE if has_budget else []
    return table_scenario("sites", table, **world) | {"protocols": protocols, "privacy": privacy}


def _run_and_save(
    scenario: ScenarioSource,
    protocols: Protocols,
    settings: Mapping[str, Any] | None,
    plan: RunPlan,
    model_file: str | os.PathLike[str] | None,
) -> Comparison:
    """What was saved is added to the notes."""
    with plan.holding_sites():
        experiment = prepare(scenario, protocols, settings)
        if model_file is None:
            return run_experiment(experiment, plan)
        from pacwire.studies.model_file import require_savable

        require_savable(experiment, model_file)
        comparison = run_experiment(experiment, plan)
        return replace(comparison, notes=[*comparison.notes, comparison.save_model(model_file)])


def _reading(drop: Names, categorical: Names, missing: Values, keep: Names) -> dict[str, Any]:
    """Each may be one value or several."""
    lists = {"drop": drop, "categorical": categorical, "missing": missing, "keep": keep}
    return {
        key: [given] if isinstance(given, str | int | float) else list(given)
        for key, given in lists.items()
        if not (isinstance(given, tuple) and not given)
    }
