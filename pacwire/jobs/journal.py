"""A job's journal: a file to which each event is added, as a line of JSON, before it is acted on.

Items are referred to by their position in the first entry. Money is in millionths.
"""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from pacwire.errors import InputError
from pacwire.files.writing import report_write_errors, write_whole


class JobAnswer(NamedTuple):
    """One answer. `source` is None if no source covers the worker, and `label` if they skipped."""

    item: int
    source: str | None
    worker: str
    label: str | None
    confidence: float | None = None


class ItemsEntry(BaseModel):
    """The items' table, by column. The first column holds the ids."""

    kind: Literal["items"] = "items"
    columns: dict[str, list[str]]


class SourcesEntry(BaseModel):
    """The `[[source]]` tables. A later entry changes how a judge is reached."""

    kind: Literal["sources"] = "sources"
    tables: list[dict[str, Any]]


class BudgetEntry(BaseModel):
    """The most that the whole job may cost, or None for no limit."""

    kind: Literal["budget"] = "budget"
    limit: int | None


class PlanEntry(BaseModel):
    """A step of the protocol: its checkpoint, and the items ordered from each source, if any."""

    kind: Literal["plan"] = "plan"
    orders: dict[str, list[int]]
    checkpoint: str


class CloseEntry(BaseModel):
    """The user stopped waiting for the current batch."""

    kind: Literal["close"] = "close"


class FileEntry(BaseModel):
    """A file's new answers, and how many of its other rows were left out for each reason."""

    kind: Literal["file"] = "file"
    name: str
    digest: str
    answers: list[JobAnswer]
    left_out: dict[str, int]
    closes_crowd_order: bool = False


class ReplyEntry(BaseModel):
    """A judge's reply as it came. `text` is None if the request failed on every try."""

    kind: Literal["reply"] = "reply"
    source: str
    item: int
    text: str | None


JournalEntry = (
    ItemsEntry | SourcesEntry | BudgetEntry | PlanEntry | CloseEntry | FileEntry | ReplyEntry
)
_ENTRY: TypeAdapter[JournalEntry] = TypeAdapter(
    Annotated[JournalEntry, Field(discriminator="kind")]
)


def start_journal(path: Path, entries: Iterable[JournalEntry]) -> None:
    with report_write_errors(path):
        write_whole({path: map(_as_line, entries)})


def append_entry(path: Path, entry: JournalEntry) -> None:
    """Returns once the entry is on the disk."""
    with report_write_errors(path), path.open("ab") as file:
        file.write(_as_line(entry))
        file.flush()
        os.fsync(file.fileno())


def read_journal(path: Path) -> list[JournalEntry]:
    """The entries. An unfinished last line, which nothing has acted on, is removed."""
    advice = "Restore the job's folder from a copy."
    try:
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. {advice}") from None
    *lines, unfinished = data.split(b"\n")
    entries = []
    for number, line in enumerate(lines, 1):
        try:
            entries.append(_ENTRY.validate_json(line))
        except ValidationError:
            raise InputError(f"{path}, line {number}, is damaged. {advice}") from None
    if not entries or not isinstance(entries[0], ItemsEntry):
        raise InputError(f"{path} has lost its beginning. {advice}")
    if unfinished:
        with report_write_errors(path):
            os.truncate(path, len(data) - len(unfinished))
    return entries


def _as_line(entry: JournalEntry) -> bytes:
    return entry.model_dump_json().encode() + b"\n"
