"""Reads files of answers for a job."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from pacwire.errors import InputError, suggest
from pacwire.files.crowd.exports import PLAIN, detect_export
from pacwire.files.crowd.layouts import read_rows
from pacwire.files.crowd.long import read_long
from pacwire.files.crowd.names import WORKER, find_usual_column, match_columns
from pacwire.files.crowd.options import ROLES, AnswerRows, LabelOptions
from pacwire.files.headers import find_header
from pacwire.files.sources_file import CROWD, AnswerSource, AnswerSources
from pacwire.files.table import TableSource, name_of, read_grid, with_header
from pacwire.files.text import fold, printable, unpacked_name
from pacwire.jobs.intake import UNNAMED, describe_file, take_answers
from pacwire.jobs.journal import FileEntry
from pacwire.jobs.orders import source_of_order
from pacwire.jobs.state import JobState

UPLOADED_IDS = ("data.task", "Input.task", "INPUT:task", "task")


@dataclass(frozen=True)
class AnswerFiles:
    """The files of one call. `source` is who gave all of their answers, if the user said so."""

    files: Sequence[TableSource]
    options: LabelOptions
    source: str | None

    def take_all(
        self,
        state: JobState,
        classes_are_fixed: bool,
        record: Callable[[FileEntry], None],
        notes: list[str],
    ) -> list[FileEntry]:
        """Pass each file's entry to `record`, which must apply it to the state."""
        read = [self.read(file, list(state.items), state.sources) for file in self.files]
        entries = []
        for file, rows in zip(self.files, read, strict=True):
            name = printable(name_of(file))
            entry = take_answers(state, name, rows, self.options, classes_are_fixed, notes)
            record(entry)
            entries.append(entry)
            notes.append(describe_file(entry))
        return entries

    def read(
        self, file: TableSource, item_columns: Sequence[str], who: AnswerSources
    ) -> AnswerRows:
        """A file's rows. One with no worker takes it from --source, or from the file's name."""
        stem = "" if isinstance(file, pd.DataFrame) else unpacked_name(Path(file)).stem
        stated = _find_source(self.source, who) if self.source else None
        giver = stated or source_of_order(stem, who)
        default = UNNAMED if giver is None or giver.is_crowd else giver.name
        if giver is None and len(self.files) > 1 and stem:
            file_worker: str | None = stem
        else:
            file_worker = default if giver else None

        rows = self._read_order(file, item_columns, file_worker)
        rows = rows or read_rows(file, self.options, file_worker)
        if not self.options.task and rows.format != PLAIN.name:
            rows = _with_uploaded_ids(rows)
        workers = rows.table["worker"].fillna("")
        if stated and not stated.is_crowd:
            workers = pd.Series(stated.name, workers.index)
        workers = workers.mask(workers == "", default).mask(workers.str.lower() == CROWD, UNNAMED)
        table = rows.table.assign(worker=workers).fillna("")
        return replace(rows, table=table)

    def _read_order(
        self, file: TableSource, item_columns: Sequence[str], file_worker: str | None
    ) -> AnswerRows | None:
        """A filled-in order, or None. An item's column is never taken for a status or a label."""

        def is_order(row: Sequence[str]) -> bool:
            return {"task", "label"} <= set(map(fold, row))

        if self.options.named_columns or self.options.layout or not item_columns:
            return None
        grid = read_grid(file, is_order, self.options.text_format)
        top = find_header(grid.rows, is_order)
        if not is_order(list(grid.rows.iloc[top])):
            return None
        table = with_header(grid, top)
        own = set(map(fold, item_columns)) - set(ROLES)
        answers = table.without([column for column in table.rows if fold(column) in own])
        if detect_export(answers.rows.columns) is not PLAIN:
            return None
        names_workers = find_usual_column(answers.rows.columns, WORKER)
        if not (names_workers or file_worker):
            raise InputError(
                f"{table.name} does not say who gave its answers. Add a column named worker, or "
                "give --source with the source's name."
            )
        rows = read_long(answers, replace(self.options, task="task", label="label"), file_worker)
        return replace(rows, source=table.rows)


def _with_uploaded_ids(rows: AnswerRows) -> AnswerRows:
    """A tool numbers the tasks of an uploaded order itself, and keeps our ids among its inputs."""
    columns = match_columns(rows.source.columns, UPLOADED_IDS)
    if not columns or not rows.table.index.equals(rows.source.index):
        return rows
    return replace(rows, table=rows.table.assign(task=rows.source[columns[0]]))


def _find_source(name: str, sources: AnswerSources) -> AnswerSource:
    for source in sources:
        if fold(source.name) == fold(name):
            return source
    advice = suggest(name, [source.name for source in sources])
    raise InputError(f"The job has no source named {name!r}. {advice}")
