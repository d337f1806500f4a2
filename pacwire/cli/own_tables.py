"""The commands that learn from a user's table."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from pacwire.cli.options import Encoding, Separator, Trials, View, spread
from pacwire.cli.scale import Vary, run_sweep
from pacwire.cli.simulate import compare
from pacwire.errors import InputError

app = Typer()
TableFile = Annotated[
    str, Argument(metavar="TABLE", help="A CSV, JSON Lines, Parquet or xlsx file.")
]
TestFile = Annotated[
    str | None, Option(metavar="TABLE", help="Rows to score on, in place of some set aside.")
]
_PLAYER = Option(metavar="COL", help="The column that says whose row it is.")
Tolerance = Annotated[
    float | None, Option(metavar="E", help="Error allowed above the reference model's: 0.01.")
]


@dataclass
class Target:
    """What to learn, and from which columns."""

    label: Annotated[str, Option(metavar="COL", help="The column to predict.")]
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="Learn only to tell this label from the rest.")
    ] = None
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Repeatable; a column to ignore.")
    ] = None
    group: Annotated[
        str | None, Option(metavar="COL", help="Keep rows with the same value in one part.")
    ] = None
    encoding: Encoding = None
    separator: Separator = None

    def world(self) -> dict[str, Any]:
        return vars(self) | {"drop": self.drop or []}


@app.command()
@spread
def collaborate(
    table: TableFile,
    target: Target,
    trials: Trials,
    view: View,
    player: Annotated[str, _PLAYER],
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
    if predict:
        check_rows(prepared.world, predict)
        require_new_csv(predictions)
    comparison = compare(prepared, trials, view)
    if predict:
        write_csv(predictions_of(comparison, predict), predictions)
        warn(f"Wrote {predictions}, with the classifiers of seed {trials.seed}.")


@app.command()
@spread
def tradeoff(
    table: TableFile,
    target: Target,
    trials: Trials,
    view: View,
    player: Annotated[str | None, _PLAYER] = None,
    test: TestFile = None,
    tolerance: Tolerance = None,
    vary: Vary = None,
) -> None:
    """Find out how good a model your sites get for how many bits."""
    from pacwire.studies.compare import table_scenario

    scenario = table_scenario("sites", table, player=player, test=test, **target.world())
    _run_or_sweep(scenario, tolerance, vary, trials, view)


@dataclass
class Buying:
    like: Annotated[
        str | None, Option(metavar="LABELS", help="Fit the crowd to these real workers' labels.")
    ] = None
    like_truth: Annotated[
        str | None, Option(metavar="FILE", help="Their true labels, to check the fit.")
    ] = None
    price: Annotated[float | None, Option(metavar="MONEY", help="The price of a label.")] = None


@app.command()
@spread
def crowdsource(
    table: TableFile,
    target: Target,
    buying: Buying,
    trials: Trials,
    view: View,
    learner: Annotated[
        str, Option(metavar="NAME", help="logistic, forest, tree, svm or a scikit-learn class.")
    ] = "logistic",
    budget: Annotated[int | None, Option(metavar="N", help="The most labels to buy.")] = None,
    test: TestFile = None,
    tolerance: Tolerance = None,
    vary: Vary = None,
) -> None:
    """Find out how many of a crowd's labels would train a model on your table."""
    from pacwire.studies.compare import table_scenario

    world = {"learner": learner, "test": test, **target.world(), **vars(buying)}
    scenario = table_scenario("pool", table, **world)
    if budget is not None:
        scenario["options"] = {"budget": budget}
    _run_or_sweep(scenario, tolerance, vary, trials, view)


def _run_or_sweep(
    scenario: dict[str, Any], tolerance: float | None, vary: Vary, trials: Trials, view: View
) -> None:
    from pacwire.trials.prepare import prepare

    if tolerance is not None:
        if not 0 < tolerance < 1:
            raise InputError("--tolerance is a share between 0 and 1: one point is 0.01.")
        scenario["epsilon"] = tolerance
    if not vary:
        compare(prepare(scenario, trials.protocols, trials.overrides()), trials, view)
    elif view.phases or view.networks or view.log:
        raise InputError("--phases, --network and --log are for one run, and not for --vary.")
    else:
        run_sweep(scenario, trials, vary, None, view.as_json)
