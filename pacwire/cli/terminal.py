"""Printing tables, sentences and progress. Users' text is never interpreted as markup."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from pacwire.files.text import printable

SECONDS_BETWEEN_LINES = 5
UNLIMITED_WIDTH = 10_000


def say(text: str = "") -> None:
    print(printable(text))


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr)


def print_json(document: object) -> None:
    print(json.dumps(document, allow_nan=False))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are aligned left. A narrow window never cuts a number short."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for place, title in enumerate(header):
        table.add_column(Text(printable(title)), justify="left" if place < left else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=UNLIMITED_WIDTH, highlight=False).print(table)


def print_frame(frame: Any, left: int = 1) -> None:
    """Print a DataFrame whose cells are already formatted as text."""
    print_table(list(frame), frame.itertuples(index=False), left)


@contextmanager
def progress(label: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function `update(finished, total)` that shows progress on standard error.

    A terminal gets a bar, and a log an occasional line. Nothing is shown before the first call.
    """
    console = Console(stderr=True)
    columns = label, BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    bar = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task = bar.add_task(label)
    last_line = -float("inf")

    def update(finished: int, total: int) -> None:
        nonlocal last_line
        if not finished:
            bar.reset(task)
        bar.update(task, completed=finished, total=total)
        if console.is_terminal:
            bar.start()
        elif finished == total or time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            left = bar.tasks[0].time_remaining
            estimate = f", about {left:,.0f} s left" if left else ""
            warn(f"{label}: {finished:,}/{total:,}{estimate}")

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
