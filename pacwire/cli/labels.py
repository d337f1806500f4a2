"""The commands for a user's recorded crowd labels."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import pacwire
from pacwire.cli.options import Encoding, Json, Separator, Trials, View, spread
from pacwire.cli.simulate import compare
from pacwire.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

app = Typer()
ROWS_SHOWN = 5
Labels = Annotated[
    list[str],
    Argument(metavar="LABELS...", help="Triples, a matrix, or a labelling tool's export."),
]


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


@dataclass
class Reading:
    truth: Annotated[list[str] | None, _file("True labels, used only to score.")] = None
    gold: Annotated[list[str] | None, _file("Known labels, used to judge the workers.")] = None
    task: Annotated[str | None, Option(metavar="COL", help="The column of tasks.")] = None
    worker: Annotated[str | None, Option(metavar="COL", help="The column of workers.")] = None
    label: Annotated[str | None, Option(metavar="COL", help="The column of answers.")] = None
    layout: Annotated[
        str | None,
        Option(
            metavar="NAME", help="long, headerless, wide, by-worker, matrix, one-hot or per-worker."
        ),
    ] = None
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Repeatable; a column to ignore.")
    ] = None
    skip: Annotated[
        list[str] | None, Option(metavar="ANSWER", help="Repeatable; it means no answer.")
    ] = None
    latest: Annotated[
        str | None, Option(metavar="COL|row", help="Keep a worker's last answer, by this column.")
    ] = None
    choices: Annotated[
        str | None, Option(metavar="TEXT", help="What stands between several choices.")
    ] = None
    encoding: Encoding = None
    separator: Separator = None

    def given(self) -> dict[str, Any]:
        files = {name: _only(name, getattr(self, name)) for name in ("truth", "gold")}
        return vars(self) | files | {"drop": self.drop or [], "skip": self.skip or []}


def _only(option: str, files: list[str] | None) -> str | None:
    if len(set(files or ())) > 1:
        raise InputError(f"--{option} takes one file. Put all its labels in one.")
    return files[0] if files else None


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

    scenario = table_scenario(
        "recorded", labels[0] if len(labels) == 1 else labels, **reading.given(), **vars(learning)
    )
    compare(prepare(scenario, trials.protocols, trials.overrides()), trials, view)


@app.command()
@spread
def aggregate(
    labels: Labels,
    reading: Reading,
    method: Annotated[
        str, Option(metavar="NAME", help="pooled, majority, dawid-skene or ebcc.")
    ] = "pooled",
    features: Annotated[str | None, _file("A row for each task, as a prior.")] = None,
    texts: Annotated[str | None, _file("A text for each task, as a prior.")] = None,
    buy: Annotated[int | None, Option(metavar="N", help="Plan a batch of N more answers.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="A new folder for the tables.")] = None,
    as_json: Json = False,
) -> None:
    """Decide each task's label, find your good and bad workers, and plan what to buy next."""
    from pacwire.cli.terminal import print_json, warn
    from pacwire.files.writing import require_new_folder
    from pacwire.labels.found import FILES

    if out:
        require_new_folder(out, FILES.values())
    found = pacwire.aggregate(
        labels, method=method, features=features, texts=texts, buy=buy, **reading.given()
    )
    written = found.write(out) if out else []
    for note in found.notes:
        warn(f"Note: {note}")
    if as_json:
        print_json(found.to_dict())
    else:
        _print_aggregation(found)
    warn(f"Wrote {', '.join(written)} in {out}." if out else "Give --out DIR to keep every row.")


def _print_aggregation(found: "pacwire.Aggregation") -> None:
    from pacwire.cli.terminal import say
    from pacwire.labels.page import summary

    say("\n".join([found.read, *summary(found)]))
    workers = found.workers
    shown = workers.drop(columns=["standing", "flag", "exclude"])
    below = shown[workers["standing"] == "below"].sort_values("accuracy")
    _print_some("Workers above the median", shown[workers["standing"] == "above"])
    _print_some("Workers below the median", below)
    if (flagged := workers["flag"] != "").any():
        _print_some("Workers to look at", workers.loc[flagged, ["worker", "answers", "flag"]])
    if found.batch is None:
        _print_some("Tasks, the least sure first", found.next_tasks)
    else:
        _print_some("Tasks in the next batch", found.batch)
    say(f"\n{found.caveat}")


def _print_some(title: str, frame: "pd.DataFrame") -> None:
    from pacwire.cli.terminal import print_table, say

    say(f"\n{title}: {len(frame):,}")
    rows = frame.head(ROWS_SHOWN).itertuples(index=False)
    if cells := [
        [f"{v:.3f}" if isinstance(v, float) else str(v)[:60] for v in row] for row in rows
    ]:
        print_table(list(frame), cells)
