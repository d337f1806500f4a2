"""The commands that run many trials, report on them, and start a cluster for them."""

import signal
import sys
import time
from contextlib import suppress
from typing import Annotated, Any

from typer import Argument, Option, Typer

import pacwire
from pacwire.cli.options import (
    Address,
    BackendName,
    Json,
    Seed,
    Trials,
    split_assignment,
    spread,
)
from pacwire.cli.simulate import Scenario
from pacwire.errors import InputError, PacwireError, count_of
from pacwire.files.toml_values import parse_values

app = Typer()
Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=V1,V2,...", help="A setting and its values. Repeat it for a grid."),
]
Unit = Annotated[
    str | None,
    Option(
        metavar="NAME", help="The cost to compare and draw, such as uplink, downlink or rounds."
    ),
]


@app.command()
@spread
def sweep(
    scenario: Scenario,
    trials: Trials,
    vary: Vary = None,
    unit: Unit = None,
    as_json: Json = False,
) -> None:
    """Run a scenario over a grid of settings. Run it again to resume."""
    run_sweep(scenario, trials, vary, unit, as_json)


def run_sweep(scenario: Any, trials: Trials, vary: Vary, unit: Unit, as_json: bool) -> None:
    from pacwire.center.printed import NOTE_START
    from pacwire.cli.terminal import print_frame, print_json, progress, say, warn
    from pacwire.files.uris import without_keys
    from pacwire.reporting.findings import findings
    from pacwire.reporting.slopes import slope_table
    from pacwire.reporting.tables import cost_table
    from pacwire.results.units import check_unit

    unit = check_unit(unit)
    grid = {key: parse_values(text) for key, text in map(split_assignment, vary or ())}
    if len(grid) < len(vary or ()):
        raise InputError("A key is varied twice. List all its values in one --vary.")
    if trials.out is None:
        raise InputError("A sweep stores each trial as it ends, so it needs --out DIR.")
    with progress(trials.title) as update:
        found = pacwire.sweep(scenario, grid, progress=update, **trials.arguments())
    results = [result for comparison in found.comparisons for result in comparison.results]
    failed = [result.notes[0] for result in results if result.status == "failed"]
    notes = [*found.notes, *(note for each in found.comparisons for note in each.notes)]
    notes += [f"{r.protocol}: {n}" for r in results for n in r.notes if n.startswith(NOTE_START)]
    for note in dict.fromkeys(notes):
        warn(f"Note: {note}")
    if as_json:
        print_json(found.to_dict(unit))
    else:
        for read in dict.fromkeys(each.read for each in found.comparisons if each.read):
            say(read)
        print_frame(cost_table(found, unit), left=len(found.varied) + 1)
        if len(slopes := slope_table(found, unit)):
            say()
            print_frame(slopes, left=2)
        say("\n" + "\n".join(findings(found, unit)))
    if failed and as_json:
        warn(f"{count_of(len(failed), 'trial')} failed. The first: {failed[0]}")
    if len(failed) == len(results):
        raise PacwireError("Every trial failed.")
    folder = without_keys(str(trials.out))
    warn(f"For figures and CSV: pacwire report {folder}" + (f" --unit {unit}" if unit else ""))


@app.command()
@spread
def calibrate(scenario: Scenario, trials: Trials, as_json: Json = False) -> None:
    """Find the smallest sample-size multiplier that still meets epsilon and delta."""
    from pacwire.cli.terminal import print_json, print_table, progress, say
    from pacwire.results.result import FORMAT

    with progress(trials.title) as update:
        found = pacwire.calibrate(scenario, progress=update, **trials.arguments())
    if as_json:
        print_json({"format": FORMAT, "calibrations": list(map(vars, found))})
        return
    unit = found[0].unit.replace("_", " ")
    header = [
        "protocol",
        "multiplier",
        unit,
        "at multiplier 1",
        "failures on new seeds",
        "confirmed",
    ]
    rows = (
        [
            each.protocol,
            f"{each.multiplier:g}" + (" (floor)" if each.floor else ""),
            f"{each.cost:,.0f}",
            f"{each.cost_at_one:,.0f}",
            f"{each.failures:,} of {each.trials:,} (rate at most {each.failure_high:.1%})",
            "yes" if each.confirmed else "no",
        ]
        for each in found
    )
    print_table(header, rows)
    if any(each.floor for each in found):
        say("\nThe floor is the smallest multiplier tried, so a smaller one might do as well.")


@app.command()
def report(
    folder: Annotated[str, Argument(metavar="DIR|URI", help="The --out of a run or a sweep.")],
    unit: Unit = None,
    as_json: Json = False,
) -> None:
    """Write report.html, figures and CSV files beside stored results."""
    from pacwire.cli.terminal import print_json, say, warn
    from pacwire.reporting.build import write_report
    from pacwire.results.result import FORMAT

    stored = pacwire.load(folder)
    page, sentences, left_alone = write_report(stored, folder, unit)
    for note in stored.notes + left_alone:
        warn(f"Note: {note}")
    if as_json:
        print_json({"format": FORMAT, "report": page, "findings": sentences})
    else:
        say("\n".join([*sentences, "", f"Wrote {page}, with figures and CSV files beside it."]))


@app.command()
def reproduce(
    out: Annotated[str, Option(metavar="DIR|URI", help="Where to put the report and the trials.")],
    quick: Annotated[bool, Option("--quick", help="Run fewer trials, in a few minutes.")] = False,
    only: Annotated[
        list[str] | None, Option(metavar="CLAIM", help="Test only this claim. May be repeated.")
    ] = None,
    seed: Seed = 0,
    backend: BackendName = "ray",
    address: Address = None,
    as_json: Json = False,
) -> None:
    """Test the papers' claims by measurement, and write a report."""
    from pacwire.claims.reproduction import conclusion, overview, run_claims, to_dict
    from pacwire.cli.terminal import print_frame, print_json, progress, say
    from pacwire.trials.runner import RunPlan

    where: dict[str, Any] = {"seed": seed, "backend": backend, "address": address}
    with progress("Claims") as update:
        claims, page = run_claims(out, quick, only or (), RunPlan(progress=update, **where))
    if as_json:
        print_json(to_dict(claims, quick))
    else:
        print_frame(overview(claims), left=4)
        say("\n".join(["", *conclusion(claims, quick), f"The measurements are in {page}."]))


@app.command()
def cluster(
    nodes: Annotated[int, Option(metavar="N", help="The number of Ray nodes to start.")] = 3,
    as_json: Json = False,
) -> None:
    """Run a Ray cluster on this machine until Ctrl-C, and print its address."""
    from pacwire.cli.terminal import print_json, say, warn

    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt), pacwire.local_cluster(nodes) as address:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has replaced the handler
        print_json({"address": address, "nodes": nodes}) if as_json else say(address)
        sys.stdout.flush()
        running = f"A cluster of {count_of(nodes, 'node')} is running."
        warn(f"{running} To use it, add --address {address} to a command. Ctrl-C stops it.")
        while True:
            time.sleep(3600)
