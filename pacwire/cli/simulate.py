"""The commands that list, show and run scenarios and protocols."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

import pacwire
from pacwire.cli.options import Trials, View, spread

if TYPE_CHECKING:
    from pacwire.trials.experiment import Experiment

app = Typer()
Scenario = Annotated[
    str, Argument(metavar="SCENARIO", help="A bundled scenario's name, or a .toml file.")
]


@app.command("list")
def list_bundled() -> None:
    """List the bundled scenarios and protocols."""
    from pacwire.trials.catalog import listing

    print(*listing(), sep="\n")


@app.command()
def show(
    scenario: Annotated[str, Argument(metavar="NAME", help="A scenario or a protocol.")],
) -> None:
    """Print a scenario's TOML, or a protocol's options and source code."""
    print(pacwire.show(scenario), end="")


@app.command()
def samples(
    folder: Annotated[Path, Argument(metavar="DIR", help="The folder to write to.")],
) -> None:
    """Write small sample files, on which to try the other commands."""
    print(*pacwire.write_samples(folder), sep="\n")


@app.command()
@spread
def run(scenario: Scenario, trials: Trials, view: View) -> None:
    """Compare protocols on a scenario."""
    from pacwire.trials.prepare import prepare
    from pacwire.trials.runner import RunPlan

    with RunPlan(**trials.placement()).holding_sites():
        compare(prepare(scenario, trials.protocols, trials.overrides()), trials, view)


def compare(prepared: "Experiment", trials: Trials, view: View) -> "pacwire.Comparison":
    """Run an experiment's trials with a progress bar, and print the results."""
    from pacwire.cli.tables import print_comparison
    from pacwire.cli.terminal import progress, warn
    from pacwire.files.writing import require_new
    from pacwire.trials.runner import RunPlan, run_experiment

    topologies = []
    for network in view.networks or ():
        from pacwire.results.topology import Topology

        topologies.append(Topology(network, prepared.world.parties, view.latency, view.bandwidth))
    if view.log:
        require_new(view.log)
    plan = RunPlan(**trials.placement())
    plan.jobs([prepared])  # a bad option is refused before any note is printed
    plan.store()
    # A note may show that the input was misread, so it should not wait for the run.
    for note in dict.fromkeys(prepared.header.notes):
        warn(f"Note: {note}")
    with progress(trials.title) as update:
        comparison = run_experiment(prepared, replace(plan, progress=update))
    priced = [[each.price(result.ledger) for each in topologies] for result in comparison.results]
    print_comparison(comparison, priced, view, said=prepared.header.notes)
    if view.log:
        comparison.write_log(view.log)
    return comparison
