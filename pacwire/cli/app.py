"""The `pacwire` command, and how it ends."""

import io
import sys

from typer import Typer

from pacwire.cli import labels, networks, scale, simulate
from pacwire.errors import InputError, PacwireError

app = Typer(
    help="Measure what it costs to learn from many noisy parties.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.add_typer(simulate.app)
app.add_typer(labels.app)
app.add_typer(scale.app)
app.add_typer(networks.app, name="resilience")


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
