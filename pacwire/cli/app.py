"""The commands, and how they end."""

import io
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import pacwire
from pacwire.cli import options as shared
from pacwire.errors import InputError, PacwireError

app = Typer(
    help="Measure what it costs to learn from many noisy parties.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
Scenario = Annotated[str, Argument(metavar="SCENARIO", help="A bundled name or a .toml file.")]


@app.command("list")
def list_bundled() -> None:
    """List the bundled scenarios and protocols."""
    for title, lines in ("Scenarios", pacwire.scenarios()), ("Protocols", pacwire.protocols()):
        width = max(map(len, lines))
        print(title, *(f"  {name:{width}}  {line}" for name, line in lines.items()), sep="\n")


@app.command()
def show(scenario: Scenario) -> None:
    """Print a scenario's TOML, to copy and edit."""
    print(pacwire.show(scenario), end="")


@app.command()
def run(
    scenario: Scenario,
    protocols: shared.Protocols = None,
    settings: shared.Settings = None,
    seed: shared.Seed = 0,
    trials: shared.Trials = 1,
    backend: shared.Backend = "ray",
    hosts: shared.Hosts = None,
    out: shared.Out = None,
    phases: shared.Phases = False,
    as_json: shared.Json = False,
) -> None:
    """Compare protocols on a scenario."""
    from pacwire.cli.comparison import print_comparison
    from pacwire.experiments.api import experiment

    prepared = experiment(scenario, protocols, shared.parse_settings(settings))
    comparison = _run(prepared, seed=seed, trials=trials, backend=backend, hosts=hosts, out=out)
    print_comparison(comparison, phases=phases, as_json=as_json)


@app.command()
def collaborate(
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
    protocols: shared.Protocols = None,
    settings: shared.Settings = None,
    seed: shared.Seed = 0,
    trials: shared.Trials = 1,
    backend: shared.Backend = "ray",
    hosts: shared.Hosts = None,
    out: shared.Out = None,
    phases: shared.Phases = False,
    as_json: shared.Json = False,
) -> None:
    """Find out whether collaborating pays on your own table."""
    from pacwire.cli.comparison import print_comparison
    from pacwire.cli.terminal import warn
    from pacwire.experiments.api import experiment, table_scenario
    from pacwire.experiments.predictions import check_rows, predictions_of
    from pacwire.files.export import require_new, write_csv

    scenario = table_scenario(table, label, player, positive, drop or (), learner)
    prepared = experiment(scenario, protocols, shared.parse_settings(settings))
    if predict:
        check_rows(prepared.world, predict)
        require_new(predictions)
    comparison = _run(prepared, seed=seed, trials=trials, backend=backend, hosts=hosts, out=out)
    print_comparison(comparison, phases=phases, as_json=as_json)
    if predict:
        write_csv(predictions_of(comparison, predict), predictions)
        warn(f"Wrote {predictions}, with the classifiers of seed {seed}.")


def _run(prepared: Any, **options: Any) -> "pacwire.Comparison":
    from pacwire.cli.terminal import progress
    from pacwire.experiments.runner import run_experiment

    with progress("Trials on Ray" if options["backend"] == "ray" else "Trials") as update:
        return run_experiment(prepared, progress=update, **options)


def main() -> None:
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # ε on a terminal that lacks it
    try:
        app()
    except PacwireError as error:
        from pacwire.cli.terminal import warn

        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
