"""The commands for a user's recorded crowd labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import pacwire
from pacwire.cli.options import Json, Trials, View, spread
from pacwire.cli.simulate import compare

if TYPE_CHECKING:
    import pandas as pd

app = Typer()
ROWS_SHOWN = 5
Labels = Annotated[
    str, Argument(metavar="LABELS", help="Triples, a matrix, or a crowd platform's export.")
]


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


@dataclass
class Reading:
    truth: Annotated[str | None, _file("True labels, used only to score.")] = None
    gold: Annotated[str | None, _file("Known labels, used to judge the workers.")] = None
    task: Annotated[str | None, Option(metavar="COL", help="The column of tasks.")] = None
    worker: Annotated[str | None, Option(metavar="COL", help="The column of workers.")] = None
    label: Annotated[str | None, Option(metavar="COL", help="The column of answers.")] = None
    layout: Annotated[
        str | None, Option(metavar="long|headerless|wide", help="If it cannot be told.")
    ] = None


@dataclass
class Learning:
    features: Annotated[str | None, _file("A row for each task, to train a classifier.")] = None
    texts: Annotated[str | None, _file("A text for each task, to train a classifier.")] = None
    test_features: Annotated[str | None, _file("Held-out tasks to score it on.")] = None
    test_texts: Annotated[str | None, _file("Held-out texts to score it on.")] = None
    test_truth: Annotated[str | None, _file("The held-out tasks' labels.")] = None


@app.command()
@spread
def replay(
    labels: Labels, reading: Reading, learning: Learning, trials: Trials, view: View
) -> None:
    """Find out how few of your crowd's labels would have been enough."""
    from pacwire.studies.compare import table_scenario
    from pacwire.trials.prepare import prepare

    scenario = table_scenario("recorded", labels, **vars(reading), **vars(learning))
    compare(prepare(scenario, trials.protocols, trials.overrides()), trials, view)


@app.command()
@spread
def aggregate(
    labels: Labels,
    reading: Reading,
    method: Annotated[
        str, Option(metavar="NAME", help="pooled, majority or dawid-skene.")
    ] = "pooled",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="For tasks.csv, workers.csv and next.csv.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Decide each task's label, and find your good and bad workers."""
    from pacwire.cli.terminal import print_json, warn

    found = pacwire.aggregate(labels, method=method, **vars(reading))
    if out:
        found.write(out)
    for note in found.notes:
        warn(f"Note: {note}")
    if as_json:
        print_json(found.to_dict())
    else:
        _print_aggregation(labels, found)
    warn(
        f"Wrote tasks.csv, workers.csv and next.csv in {out}."
        if out
        else "Give --out DIR to keep every row."
    )


def _print_aggregation(name: str, found: "pacwire.Aggregation") -> None:
    from pacwire.cli.terminal import say

    tasks = found.tasks
    workers = found.workers
    say(
        f"{name}: {len(workers):,} workers, {len(tasks):,} tasks, {tasks['answers'].sum():,} "
        f"labels, {len(found.classes):,} classes, method {found.method}"
    )
    if found.accuracy is not None:
        say(f"Accuracy: {found.accuracy:.2%} of {found.scored:,} true labels.")
    shown = workers.drop(columns="standing")
    _print_some("Workers above the median", shown[workers["standing"] == "above"])
    _print_some("Workers below the median", shown[workers["standing"] == "below"][::-1])
    _print_some("Tasks worth another label", found.next_tasks)
    say("\nConfidence assumes that workers err independently. Real ones do not, so it runs high.")


def _print_some(title: str, frame: "pd.DataFrame") -> None:
    from pacwire.cli.terminal import print_table, say

    say(f"\n{title}: {len(frame):,}")
    rows = frame.head(ROWS_SHOWN).itertuples(index=False)
    if cells := [
        [f"{v:.3f}" if isinstance(v, float) else str(v)[:60] for v in row] for row in rows
    ]:
        print_table(list(frame), cells)
