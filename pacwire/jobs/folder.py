"""A job's folder: its fixed settings, its journal, and the lock that admits one call at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel, ConfigDict

from pacwire.errors import InputError, PacwireError
from pacwire.files.writing import remove_abandoned, report_write_errors, write_whole
from pacwire.jobs.journal import (
    JournalEntry,
    PlanEntry,
    append_entry,
    read_journal,
    start_journal,
)
from pacwire.jobs.state import JobState

JOB_FORMAT = 1
SETTINGS = "job.json"
JOURNAL = "journal.jsonl"
LOCK = ".lock"
SECONDS_TO_WAIT_FOR_LOCK = 60


class JobSettings(BaseModel):
    """What the first call fixes. `classes` is empty if the user did not list them."""

    model_config = ConfigDict(frozen=True)

    format: int = JOB_FORMAT
    epsilon: float
    delta: float
    seed: int
    classes: tuple[str, ...] = ()


class JobFolder:
    """An existing job. Open it only while holding its `lock`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.settings = _read_settings(path / SETTINGS)
        self.state = JobState(self.settings.classes, read_journal(path / JOURNAL))
        remove_abandoned(path)

    def record(self, entry: JournalEntry) -> None:
        """Put an event on the disk, and only then into the state."""
        append_entry(self.path / JOURNAL, entry)
        self.state.apply(entry)


def is_job(path: Path) -> bool:
    return (path / SETTINGS).exists()


@contextmanager
def lock(path: Path) -> Iterator[None]:
    """Wait until no other call is using the job. A killed call's lock is released by the system."""
    with report_write_errors(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(path / LOCK).acquire(SECONDS_TO_WAIT_FOR_LOCK)
        except Timeout:
            raise PacwireError(
                f"Another call is working on {path}, so this one changed nothing. Run it again "
                "when the other has ended."
            ) from None
    with held:
        yield


def require_unused(path: Path) -> None:
    """A new job needs a new or empty folder, or what an interrupted `create_job` left."""
    if path.is_file():
        raise InputError(f"{path} is a file. Name a new folder for the job.")
    names = {each.name for each in path.glob("[!.]*")}
    if names and not is_job(path) and not (names == {JOURNAL} and _is_unstarted(path / JOURNAL)):
        raise InputError(
            f"{path} has files in it, but no {SETTINGS}. Name a new or empty folder for a new job."
        )


def create_job(path: Path, settings: JobSettings, entries: Sequence[JournalEntry]) -> None:
    """The settings are written last, so a folder that has them has the rest."""
    start_journal(path / JOURNAL, entries)
    with report_write_errors(path):
        write_whole({path / SETTINGS: settings.model_dump_json(indent=2).encode() + b"\n"})


def _is_unstarted(journal: Path) -> bool:
    return not any(isinstance(entry, PlanEntry) for entry in read_journal(journal))


def _read_settings(path: Path) -> JobSettings:
    try:
        document = json.loads(path.read_bytes())
        if (found := document["format"]) != JOB_FORMAT:
            raise InputError(
                f"{path} has format {found!r}, and this version of pacwire reads format "
                f"{JOB_FORMAT}. Upgrade pacwire to continue the job."
            )
        return JobSettings.model_validate(document)
    except (OSError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is damaged, or is not the settings of a labelling job.") from None
