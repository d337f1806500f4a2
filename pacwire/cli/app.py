"""The `pacwire` command, and how it ends."""

import gc
import inspect
import io
import sys
from typing import Annotated

from typer import Exit, Option, Typer

from pacwire.cli import jobs, labels, networks, own_tables, predict, scale, schema, simulate
from pacwire.errors import InputError, PacwireError

# At Python's default, a tenth of a short command goes on tracing the libraries that it imports.
OBJECTS_BETWEEN_COLLECTIONS = 50_000

app = Typer(
    help="Measure what it costs to learn from many noisy parties.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(simulate.app)
app.add_typer(own_tables.app)
app.add_typer(predict.app)
app.add_typer(schema.app)
app.add_typer(labels.app)
app.add_typer(jobs.app)
app.add_typer(scale.app)
app.add_typer(networks.app, name="resilience")
for module in simulate, own_tables, predict, schema, labels, jobs, scale, networks:
    for command in module.app.registered_commands:
        # Click wraps a short help that it is given, and cuts off one that it makes.
        command.short_help = (inspect.getdoc(command.callback) or "").partition("\n\n")[0]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"pacwire {version('pacwire')}")
        raise Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # ε on a terminal that lacks it
    try:
        app(prog_name="pacwire")
    except PacwireError as error:
        from pacwire.cli.terminal import warn

        warn(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
