"""The commands for a user's recorded crowd labels."""

from dataclasses import dataclass, fields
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
WIDEST_CELL = 60
LabelFiles = Annotated[
    list[str],
    Argument(
        metavar="LABELS...",
        help="Files of answers: task, worker and label columns, a matrix, or a tool's export.",
    ),
]

ShowColumns = Annotated[bool, Option("--columns", help="Show how each column was read.")]


Sources = Annotated[
    str | None,
    Option(metavar="FILE", help="A TOML file with each source's price, and the trusted worker."),
]


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


def _column(help: str) -> Any:
    return Option(metavar="COL", help=help)


@dataclass
class LabelFlags:
    """How to read the label files, and the true labels that go with them."""

    truth: Annotated[list[str] | None, _file("True labels, used only to score the result.")] = None
    gold: Annotated[list[str] | None, _file("Known labels, used to rate the workers.")] = None
    task: Annotated[str | None, _column("The column of tasks.")] = None
    worker: Annotated[str | None, _column("The column of workers.")] = None
    label: Annotated[str | None, _column("The column of answers.")] = None
    layout: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="How the file is arranged, if that is not detected: long, headerless, wide, "
            "by-worker, matrix, one-hot or per-worker.",
        ),
    ] = None
    drop: Annotated[list[str] | None, _column("A column to ignore. Repeatable.")] = None
    skip: Annotated[
        list[str] | None,
        Option(
            metavar="ANSWER",
            help="An answer that means no answer, such as 'unsure'. Repeatable. A judge's 'error' "
            "is skipped unless you give --skip=''.",
        ),
    ] = None
    latest: Annotated[
        str | None,
        Option(
            metavar="COL|row",
            help="If a worker answered a task twice, keep the later answer, by this column or by "
            "the order of the rows.",
        ),
    ] = None
    choices: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="The text between several choices in one answer, such as ';'. Give 'rows' if each "
            "ticked choice has a row of its own.",
        ),
    ] = None
    encoding: Encoding = None
    separator: Separator = None

    def as_keywords(self) -> dict[str, Any]:
        files = {name: _single_file(name, getattr(self, name)) for name in ("truth", "gold")}
        return vars(self) | files | {"drop": self.drop or [], "skip": self.skip or []}


def _single_file(option: str, files: list[str] | None) -> str | None:
    if len(set(files or ())) > 1:
        raise InputError(f"--{option} takes one file. Put all its labels in one.")
    return files[0] if files else None


@dataclass
class ClassifierOptions:
    """The classifier that `replay` trains on each protocol's labels."""

    features: Annotated[str | None, _file("A row for each task, to train a classifier on.")] = None
    texts: Annotated[str | None, _file("A text for each task, to train a classifier on.")] = None
    test_features: Annotated[str | None, _file("Held-out rows to score the classifier on.")] = None
    test_texts: Annotated[str | None, _file("Held-out texts to score the classifier on.")] = None
    test_truth: Annotated[str | None, _file("The true labels of the held-out tasks.")] = None


@app.command()
@spread
def replay(
    labels: LabelFiles,
    reading: LabelFlags,
    classifier: ClassifierOptions,
    trials: Trials,
    view: View,
    sources: Sources = None,
    epsilon: Annotated[
        float | None,
        Option(
            metavar="E", help="For certified: the share of labels that may be wrong. Default: 0.05."
        ),
    ] = None,
    delta: Annotated[
        float | None,
        Option(metavar="D", help="For certified: the chance that more are wrong. Default: 0.05."),
    ] = None,
    columns: ShowColumns = False,
) -> None:
    """Find out how few of your crowd's labels would have been enough."""
    from pacwire.studies.compare import replay_scenario
    from pacwire.trials.prepare import prepare

    if columns:
        _show_columns(labels, reading, view.as_json)
    path = labels[0] if len(labels) == 1 else labels
    scenario = replay_scenario(path, sources, **reading.as_keywords(), **vars(classifier))
    bounds = {"epsilon": epsilon, "delta": delta}
    scenario |= {name: value for name, value in bounds.items() if value is not None}
    compare(prepare(scenario, trials.protocols, trials.overrides()), trials, view)


@app.command()
@spread
def aggregate(
    labels: LabelFiles,
    reading: LabelFlags,
    trusted: Annotated[
        list[str] | None,
        Option(metavar="WORKER", help="A worker whose answers are never overruled. Repeatable."),
    ] = None,
    sources: Sources = None,
    method: Annotated[
        str, Option(metavar="NAME", help="How to decide: pooled, majority, dawid-skene or ebcc.")
    ] = "pooled",
    features: Annotated[
        str | None, _file("A row for each task. A classifier trained on them adds its opinion.")
    ] = None,
    texts: Annotated[str | None, _file("A text for each task, used like --features.")] = None,
    buy: Annotated[int | None, Option(metavar="N", help="Plan a batch of N more answers.")] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="A new folder for the tables and the report.")
    ] = None,
    columns: ShowColumns = False,
    as_json: Json = False,
) -> None:
    """Decide each task's label, find your good and bad workers, and plan what to buy next."""
    from pacwire.cli.terminal import print_json, warn
    from pacwire.files.writing import require_new_folder
    from pacwire.labels.result import FILES

    if out:
        require_new_folder(out, FILES.values())
    if columns:
        _show_columns(labels, reading, as_json)
    result = pacwire.aggregate(
        labels,
        trusted=trusted or (),
        sources=sources,
        method=method,
        features=features,
        texts=texts,
        buy=buy,
        **reading.as_keywords(),
    )
    written = result.write(out) if out else []
    for note in result.notes:
        warn(f"Note: {note}")
    if as_json:
        print_json(result.to_dict())
    else:
        _print_aggregation(result)
    warn(f"Wrote {', '.join(written)} in {out}." if out else "Give --out DIR to keep every row.")


def _show_columns(labels: list[str], reading: LabelFlags, as_json: bool) -> None:
    """Print this first, so that it is seen even if the reading then proves unusable."""
    from pacwire.cli.terminal import print_table, say, warn
    from pacwire.files.crowd.columns import describe_columns
    from pacwire.files.crowd.options import LabelOptions
    from pacwire.labels.wording import format_table

    options = reading.as_keywords()
    request = LabelOptions(**{field.name: options[field.name] for field in fields(LabelOptions)})
    table = format_table(describe_columns(labels, request))
    if as_json:  # standard output is kept for the document
        warn(table.to_string(index=False))
    else:
        print_table(list(table), table.itertuples(index=False), left=3)
        say()


def _print_aggregation(result: "pacwire.Aggregation") -> None:
    from pacwire.cli.terminal import say
    from pacwire.labels.wording import list_details, state_decision

    say("\n".join([*list_details(result), "", *state_decision(result)]))
    workers = result.workers
    shown = workers.drop(columns=["standing", "flag", "exclude"])
    below = shown[workers["standing"] == "below"].sort_values("accuracy")
    _print_first_rows("Workers above the median", shown[workers["standing"] == "above"])
    _print_first_rows("Workers below the median", below)
    if (flagged := workers["flag"] != "").any():
        _print_first_rows("Workers to look at", workers.loc[flagged, ["worker", "answers", "flag"]])
    if result.spending is not None:
        _print_first_rows("Sources", result.spending, most=len(result.spending))
    if result.batch is None:
        _print_first_rows("Tasks, the least sure first", result.next_tasks)
    else:
        _print_first_rows("Orders in the next batch", result.batch)
    say(f"\n{result.caveat}")


def _print_first_rows(title: str, table: "pd.DataFrame", most: int = ROWS_SHOWN) -> None:
    from pacwire.cli.terminal import print_table, say
    from pacwire.labels.wording import format_table

    say(f"\n{title}: {len(table):,}")
    if len(table):
        rows = format_table(table.head(most)).itertuples(index=False)
        print_table(list(table), [[cell[:WIDEST_CELL] for cell in row] for row in rows])
