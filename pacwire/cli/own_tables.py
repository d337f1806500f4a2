"""The commands that learn from a user's table."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from pacwire.cli.options import Encoding, Separator, Trials, View, spread
from pacwire.cli.scale import Vary, run_sweep
from pacwire.cli.simulate import compare
from pacwire.errors import InputError

if TYPE_CHECKING:
    from pacwire.results.comparison import Comparison
    from pacwire.trials.experiment import Experiment

app = Typer()
TableFile = Annotated[
    str, Argument(metavar="TABLE", help="A CSV, JSON Lines, Parquet, xlsx or npz file.")
]
_TABLES = Argument(
    metavar="TABLE...",
    help="A CSV, JSON Lines, Parquet, xlsx or npz file, or one such file for each site.",
)
TableFiles = Annotated[list[str], _TABLES]
TestFile = Annotated[
    str | None,
    Option(metavar="TABLE", help="Score on these rows, instead of holding some of TABLE's out."),
]
Tolerance = Annotated[
    float | None,
    Option(
        metavar="E", help="How much worse than the reference model is acceptable. Default 0.01."
    ),
]
ModelFile = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Save the advised model, or that of the one --protocol, for pacwire predict.",
    ),
]
ShowColumns = Annotated[bool, Option("--columns", help="Show how each column was read.")]
_PLAYER = Option(metavar="COL", help="The column that names each row's site.")


@dataclass
class TableOptions:
    """What to learn, from which columns, and how to judge it."""

    label: Annotated[str, Option(metavar="COL", help="The column to predict.")]
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="Learn only to tell this label from the rest.")
    ] = None
    metric: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="error, auc, balanced-error, f1 or log-loss. The default is error, or auc if one "
            "label covers 85% of the rows.",
        ),
    ] = None
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Ignore this column. Repeatable.")
    ] = None
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Read this column as categories, not numbers. Repeatable."),
    ] = None
    missing: Annotated[
        list[str] | None,
        Option(
            metavar="VALUE",
            help="Read this value, such as -999, as a blank. COL=VALUE applies it to one column. "
            "Repeatable.",
        ),
    ] = None
    keep: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Use this column even if it looks like a row id. Repeatable."),
    ] = None
    group: Annotated[
        str | None,
        Option(
            metavar="COL", help="Never split rows with the same value between training and test."
        ),
    ] = None
    encoding: Encoding = None
    separator: Separator = None

    def world(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}


@app.command()
@spread
def collaborate(
    table: TableFiles,
    target: TableOptions,
    trials: Trials,
    view: View,
    player: Annotated[str | None, _PLAYER] = None,
    learner: Annotated[
        str,
        Option(metavar="NAME", help="forest, tree, svm, halfspace, stump or a scikit-learn class."),
    ] = "forest",
    predict: Annotated[
        str | None, Option(metavar="TABLE", help="Label these rows with the learned classifiers.")
    ] = None,
    predictions: Annotated[
        Path, Option(metavar="FILE", help="A new CSV file for those labels.")
    ] = Path("predictions.csv"),
    save_model: ModelFile = None,
    columns: ShowColumns = False,
) -> None:
    """Find out whether collaborating pays on your own table."""
    from pacwire.cli.terminal import warn
    from pacwire.files.export import write_csv
    from pacwire.files.writing import require_new_csv
    from pacwire.studies.compare import table_scenario
    from pacwire.studies.predictions import check_rows, predictions_of
    from pacwire.trials.prepare import prepare

    scenario = table_scenario("table", table, player=player, learner=learner, **target.world())
    prepared = prepare(scenario, trials.protocols, trials.overrides())
    if columns:
        _show_columns(prepared, view)
    if predict:
        for note in check_rows(prepared.world, predict):
            warn(f"Note: {note}")
        require_new_csv(predictions)
    comparison = _compare_and_save(prepared, trials, view, save_model)
    if predict:
        write_csv(predictions_of(comparison, predict), predictions)
        warn(f"Wrote {predictions}, with the classifiers of seed {trials.seed}.")


@dataclass
class PrivacyOptions:
    """What may leave a site."""

    no_rows: Annotated[bool, Option("--no-rows", help="Forbid every site to send a row.")] = False
    privacy: Annotated[
        float | None,
        Option(
            metavar="EPSILON", help="Each site's budget of differential privacy. Needs --schema."
        ),
    ] = None
    schema: Annotated[
        str | None,
        Option(metavar="FILE", help="The columns' public ranges and levels. See pacwire schema."),
    ] = None
    also_non_private: Annotated[
        bool,
        Option("--also-non-private", help="With --privacy, also simulate the other protocols."),
    ] = False

    def rules(self) -> dict[str, Any]:
        return {
            "no_rows": self.no_rows,
            "epsilon": self.privacy,
            "also_non_private": self.also_non_private,
        }


@app.command()
@spread
def tradeoff(
    target: TableOptions,
    restrictions: PrivacyOptions,
    trials: Trials,
    view: View,
    table: Annotated[list[str] | None, _TABLES] = None,
    sites: Annotated[
        str | None,
        Option(
            metavar="FILE", help="In place of TABLE: a list of sites that open their own tables."
        ),
    ] = None,
    player: Annotated[str | None, _PLAYER] = None,
    learner: Annotated[
        str,
        Option(
            metavar="NAME",
            help="The pooled model: forest, logistic, tree, svm or a scikit-learn class. "
            "auto is the better of boosted trees and logistic regression.",
        ),
    ] = "auto",
    model: Annotated[
        str | None,
        Option(
            metavar="FILE.py:FUNCTION",
            help="Your own PyTorch model, for fedavg, fedprox, scaffold and fedadam. The function "
            "takes no arguments and returns the module.",
        ),
    ] = None,
    reference: Annotated[
        str | None,
        Option(metavar="auto|none", help="none trains no pooled model, and adds no rivals."),
    ] = None,
    target_score: Annotated[
        float | None,
        Option(
            "--target",
            metavar="SCORE",
            help="A score to reach, such as 0.1, in place of one near the pooled model's.",
        ),
    ] = None,
    test: TestFile = None,
    tolerance: Tolerance = None,
    save_model: ModelFile = None,
    vary: Vary = None,
    columns: ShowColumns = False,
) -> None:
    """Find out how good a model your sites get for how many bits."""
    from pacwire.studies.compare import sites_scenario

    world = {"player": player, "learner": learner, "model": model, "test": test, **target.world()}
    world |= {"reference": reference, "target": target_score}
    scenario = sites_scenario(
        table or None, restrictions.rules(), sites, schema_file=restrictions.schema, **world
    )
    _run_or_sweep(scenario, tolerance, vary, columns, trials, view, save_model)


@dataclass
class CrowdOptions:
    """Who the workers are, and what they cost."""

    like: Annotated[
        str | None, Option(metavar="LABELS", help="Fit the crowd to these real workers' labels.")
    ] = None
    like_truth: Annotated[
        str | None, Option(metavar="FILE", help="Their true labels, to check the fit.")
    ] = None
    price: Annotated[
        float | None, Option(metavar="MONEY", help="The price of one worker's label.")
    ] = None
    gold_price: Annotated[
        float | None,
        Option(
            metavar="MONEY", help="The price of one true label. The default is 20 times --price."
        ),
    ] = None


@app.command()
@spread
def crowdsource(
    table: TableFile,
    target: TableOptions,
    crowd: CrowdOptions,
    trials: Trials,
    view: View,
    learner: Annotated[
        str, Option(metavar="NAME", help="logistic, forest, tree, svm or a scikit-learn class.")
    ] = "logistic",
    budget: Annotated[int | None, Option(metavar="N", help="The most labels to buy.")] = None,
    gold: Annotated[
        int | None, Option(metavar="N", help="How many true labels may be used to test workers.")
    ] = None,
    test: TestFile = None,
    tolerance: Tolerance = None,
    vary: Vary = None,
    columns: ShowColumns = False,
) -> None:
    """Find out how many of a crowd's labels would train a model on your table."""
    from pacwire.studies.compare import table_scenario

    world = {"learner": learner, "test": test, **target.world(), **vars(crowd)}
    scenario = table_scenario("pool", table, **world)
    options = {"budget": budget, "gold": gold}
    scenario["options"] = {key: value for key, value in options.items() if value is not None}
    _run_or_sweep(scenario, tolerance, vary, columns, trials, view)


def _run_or_sweep(
    scenario: dict[str, Any],
    tolerance: float | None,
    vary: Vary,
    columns: bool,
    trials: Trials,
    view: View,
    model_file: Path | None = None,
) -> None:
    from pacwire.trials.prepare import prepare
    from pacwire.trials.runner import RunPlan

    if tolerance is not None:
        if not 0 < tolerance < 1:
            raise InputError("--tolerance must be between 0 and 1. One percentage point is 0.01.")
        scenario["epsilon"] = tolerance
    if vary and (view.phases or view.networks or view.log or columns):
        raise InputError("--phases, --network, --log and --columns cannot go with --vary.")
    if vary and model_file:
        raise InputError("--save-model saves the model of one run, so it cannot go with --vary.")
    if vary:
        run_sweep(scenario, trials, vary, None, view.as_json)
        return
    with RunPlan(**trials.placement()).holding_sites():
        prepared = prepare(scenario, trials.protocols, trials.overrides())
        if columns:
            _show_columns(prepared, view)
        _compare_and_save(prepared, trials, view, model_file)


def _compare_and_save(
    prepared: "Experiment", trials: Trials, view: View, model_file: Path | None
) -> "Comparison":
    """The results are printed first, so that a model that cannot be saved does not lose them."""
    if model_file is None:
        return compare(prepared, trials, view)
    from pacwire.cli.terminal import warn
    from pacwire.studies.model_file import require_savable

    require_savable(prepared, model_file)
    comparison = compare(prepared, trials, view)
    warn(comparison.save_model(model_file))
    return comparison


def _show_columns(prepared: "Experiment", view: View) -> None:
    """Before the run, so that a misreading costs no wait. JSON always has the columns."""
    from pacwire.cli.tables import print_columns

    if not view.as_json:
        print_columns(prepared.world.columns)
