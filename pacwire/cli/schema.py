"""The command that drafts a schema for `tradeoff --privacy`."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

from pacwire.cli.options import Encoding, Json, Separator

app = Typer()


@app.command()
def schema(
    tables: Annotated[
        list[str], Argument(metavar="TABLE...", help="One table, or several with the same columns.")
    ],
    label: Annotated[
        str | None, Option(metavar="COL", help="The column to predict. It gets levels.")
    ] = None,
    player: Annotated[
        str | None, Option(metavar="COL", help="The column that names each row's site.")
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="Mark this column as ignored. Repeatable.")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        Option(metavar="COL", help="Give this column levels, not a range. Repeatable."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        Option(metavar="VALUE", help="Read this value, such as -999, as a blank. Repeatable."),
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar="MARK", help="The decimal mark, as in world.decimal.")
    ] = None,
    day_first: Annotated[
        bool | None,
        Option("--day-first/--month-first", help="The order in dates, as in world.day_first."),
    ] = None,
    encoding: Encoding = None,
    separator: Separator = None,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write the draft to this new file.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Draft the columns' ranges and levels, for you to review.

    tradeoff --privacy needs such a schema, and treats everything in it as public.
    """
    import json
    import tomllib

    from pacwire.cli.terminal import warn
    from pacwire.worlds import schema_draft

    notation: dict[str, Any] = {"decimal": decimal, "day_first": day_first}
    draft = schema_draft.schema(
        tables,
        label=label,
        player=player,
        drop=drop or (),
        categorical=categorical or (),
        missing=missing or (),
        encoding=encoding,
        separator=separator,
        out=out,
        **notation,
    )
    if as_json:
        print(json.dumps(tomllib.loads(draft), default=str))
    elif out is None:
        sys.stdout.buffer.write(draft.encode())  # TOML is UTF-8, whatever the terminal is
        sys.stdout.flush()
    warn(" ".join([f"Wrote {out}." if out else "Note:", *schema_draft.REVIEW]))
