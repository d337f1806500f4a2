"""The command that labels a table with a saved model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from pacwire.cli.options import Encoding, Json, Separator
from pacwire.errors import InputError, count_of

app = Typer()
# The table reader's messages name the settings of a scenario, which are options here.
_OPTION_FOR = {
    "Set world.decimal to ',' or '.'": "Give --decimal ',' or --decimal '.'",
    "Set world.day_first to true or false": "Give --day-first or --month-first",
    ", read it as blank with --missing, or give the column to --categorical or --drop": (
        ", or read it as blank with --missing"
    ),
}


@app.command()
def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --save-model wrote.")],
    table: Annotated[str, Argument(metavar="TABLE", help="The rows to label.")],
    out: Annotated[Path, Option(metavar="FILE", help="A new CSV file for the labelled rows.")],
    site: Annotated[
        str | None,
        Option(metavar="NAME", help="Use this site's model, if each site has its own."),
    ] = None,
    function: Annotated[
        str | None,
        Option(
            "--model", metavar="FILE.py:FUNCTION", help="Your PyTorch model, if the run had one."
        ),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="Read this value, such as -999, as a blank. Repeatable."),
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, if TABLE does not show it.")
    ] = None,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="The order in dates, if TABLE does not show it."),
    ] = None,
    encoding: Encoding = None,
    separator: Separator = None,
    as_json: Json = False,
) -> None:
    """Label new rows with a saved model.

    FILE gets the table's rows in order, with a prediction and a probability for each class.
    """
    from pacwire.cli.terminal import print_json, say, warn
    from pacwire.files.export import write_csv
    from pacwire.files.writing import require_new_csv
    from pacwire.results.saved_model import label_rows, with_predictions
    from pacwire.studies.loading import load_model

    require_new_csv(out)
    saved = load_model(model, model=function)
    options: Any = {"site": site, "missing": missing or [], "decimal": decimal}
    options |= {"day_first": day_first, "encoding": encoding, "separator": separator}
    try:
        labelled = label_rows(saved, table, options)
    except InputError as error:
        message = str(error)
        for setting, option in _OPTION_FOR.items():
            message = message.replace(setting, option)
        raise InputError(message) from None
    write_csv(with_predictions(labelled, saved.classes), out)

    for note in labelled.notes:
        warn(f"Note: {note}")
    counts = {name: int((labelled.labels == name).sum()) for name in saved.classes}
    rows = len(labelled.labels)
    if as_json:
        print_json({"out": str(out), "rows": rows, "predicted": counts, "notes": labelled.notes})
    else:
        say(f"Wrote {out}: {count_of(rows, 'row')}, labelled by the model of {saved.protocol}.")
