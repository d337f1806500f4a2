"""The commands that compare protocols."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import pacwire
from pacwire.cli.options import Trials, View, spread

if TYPE_CHECKING:
    from pacwire.trials.experiment import Experiment

app = Typer()
Scenario = Annotated[str, Argument(metavar="SCENARIO", help="A bundled name or a .toml file.")]


@app.command("list")
def list_bundled() -> None:
    """List the bundled scenarios and protocols."""
    from pacwire.trials.catalog import listing

    print(*listing(), sep="\n")


@app.command()
def show(
    scenario: Annotated[str, Argument(metavar="NAME", help="A scenario or a protocol.")],
) -> None:
    """Print a scenario's TOML, or a protocol's options."""
    print(pacwire.show(scenario), end="")


@app.command()
def samples(folder: Annotated[Path, Argument(metavar="DIR", help="Where to put them.")]) -> None:
    """Write small generated files on which to try the other commands."""
    print(*pacwire.write_samples(folder), sep="\n")


@app.command()
@spread
def run(scenario: Scenario, trials: Trials, view: View) -> None:
    """Compare protocols on a scenario."""
    from pacwire.trials.prepare import prepare

    compare(prepare(scenario, trials.protocols, trials.overrides()), trials, view)


@app.command()
@spread
def collaborate(
    trials: Trials,
    view: View,
    table: Annotated[str, Argument(metavar="TABLE", help="A CSV, TSV, Parquet or xlsx file.")],
    label: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    player: Annotated[str, Option(metavar="COL", help="The column that says whose row it is.")],
    positive: Annotated[
        str | None, Option(metavar="VALUE", help="The label to tell from the rest.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Repeatable; a column to ignore.")
    ] = None,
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

    scenario = table_scenario(table, label, player, positive, drop or (), learner)
    prepared = prepare(scenario, trials.protocols, trials.overrides())
    if predict:
        check_rows(prepared.world, predict)
        require_new_csv(predictions)
    comparison = compare(prepared, trials, view)
    if predict:
        write_csv(predictions_of(comparison, predict), predictions)
        warn(f"Wrote {predictions}, with the classifiers of seed {trials.seed}.")


def compare(prepared: "Experiment", trials: Trials, view: View) -> "pacwire.Comparison":
    from pacwire.cli.tables import print_comparison
    from pacwire.cli.terminal import progress
    from pacwire.files.writing import require_new
    from pacwire.trials.runner import Plan, run_experiment

    topologies = []
    for network in view.networks or ():
        from pacwire.results.topology import Topology

        topologies.append(Topology(network, prepared.world.parties, view.latency, view.bandwidth))
    if view.log:
        require_new(view.log)
    with progress(trials.title) as update:
        comparison = run_experiment(prepared, Plan(progress=update, **trials.placement()))
    priced = [[each.price(result.ledger) for each in topologies] for result in comparison.results]
    print_comparison(comparison, priced, view)
    if view.log:
        comparison.write_log(view.log)
    return comparison
