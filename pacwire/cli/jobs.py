"""The command that runs a labelling job."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Annotated

from typer import Argument, Option, Typer

import pacwire
from pacwire.cli.options import Encoding, Json, Separator, spread

app = Typer()


@dataclass
class FirstCallOptions:
    """What the first call fixes."""

    items: Annotated[
        str | None,
        Option(
            metavar="TABLE",
            help="The items: a column of tasks, and any features or text. By default they are the "
            "tasks of the first answers.",
        ),
    ] = None
    sources: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A TOML file of who can answer, and at what price. By default there is one "
            "source, expert, at a price of 1.",
        ),
    ] = None
    epsilon: Annotated[
        float | None,
        Option(metavar="E", help="The share of labels that may be wrong.  [default: 0.05]"),
    ] = None
    delta: Annotated[
        float | None,
        Option(metavar="D", help="The probability that more are wrong.  [default: 0.05]"),
    ] = None
    classes: Annotated[
        str | None,
        Option(metavar="A,B,...", help="The possible labels. By default, those that people give."),
    ] = None
    drop: Annotated[
        list[str] | None,
        Option(metavar="COL", help="A column of the items that nobody should see. Repeatable."),
    ] = None
    seed: Annotated[
        int | None,
        Option(metavar="N", help="Decides which items are audited. By default it is random."),
    ] = None


@dataclass
class AnswerOptions:
    """The new answers, and how to read them."""

    answers: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A filled-in order, or a tool's export. Repeatable."),
    ] = None
    source: Annotated[
        str | None, Option(metavar="NAME", help="The source that gave all of these answers.")
    ] = None
    task: Annotated[str | None, Option(metavar="COL", help="The column of tasks.")] = None
    worker: Annotated[str | None, Option(metavar="COL", help="The column of workers.")] = None
    label: Annotated[str | None, Option(metavar="COL", help="The column of answers.")] = None
    layout: Annotated[str | None, Option(metavar="NAME", help="As for aggregate.")] = None
    latest: Annotated[str | None, Option(metavar="COL|row", help="As for aggregate.")] = None
    choices: Annotated[str | None, Option(metavar="TEXT", help="As for aggregate.")] = None
    skip: Annotated[
        list[str] | None,
        Option(
            metavar="ANSWER", help="An answer that means no answer, as 'skip' does. Repeatable."
        ),
    ] = None
    encoding: Encoding = None
    separator: Separator = None


@app.command()
@spread
def label(
    job: Annotated[str, Argument(metavar="JOB", help="The job's folder. The first call makes it.")],
    first: FirstCallOptions,
    new: AnswerOptions,
    budget: Annotated[
        float | None, Option(metavar="MONEY", help="The most that the whole job may cost.")
    ] = None,
    close_batch: Annotated[
        int | None, Option(metavar="N", help="Stop waiting for the missing answers of batch N.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Label your items with an expert, a crowd and LLM judges, and certify how many are right.

    Each call takes the new answers and writes the next orders, which are CSV files for people to
    fill in. The first call fixes the items, sources, epsilon and delta. It is always safe to
    repeat a call.
    """
    from pacwire.cli.terminal import print_json, progress, say, warn

    given = {name: value for name, value in (vars(first) | vars(new)).items() if value is not None}
    with ExitStack() as bars:
        update = None

        def show(judge: str, finished: int, total: int) -> None:
            nonlocal update
            if update is None or not finished:
                bars.close()
                update = bars.enter_context(progress(f"Asking {_plain(judge)}"))
            update(finished, total)

        status = pacwire.label(job, budget=budget, close_batch=close_batch, progress=show, **given)

    for note in status.notes:
        warn(f"Note: {note}")
    if as_json:
        print_json(status.to_dict())
        return
    say(str(status))
    if status.status == "waiting":
        say("Fill in each file's label column, and give the files with --answers.")
        if new.answers:
            say(f"If some answers will never come, give --close-batch {status.batch}.")


def _plain(name: str) -> str:
    """A progress bar reads brackets and braces in its label as markup."""
    return "".join(each if each.isalnum() or each in "-_." else " " for each in name)
