"""Orders: the CSV files that tell people which items to label."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pacwire.files.export import as_csv
from pacwire.files.sources_file import AnswerSource, AnswerSources
from pacwire.files.writing import remove_abandoned, report_write_errors, write_whole
from pacwire.jobs.state import JobState

LONGEST_NAME = 40
# With one of these in it, the filled-in order would be refused as a binary file.
_CONTROL_CHARACTER = r"[\x00-\x08\x0e-\x19]"


@dataclass(frozen=True)
class OrderFile:
    """An order that the job is waiting for.

    Attributes:
        source: Who should fill it in.
        file: The CSV file.
        count: The number of answers wanted, which is the number of rows.
    """

    source: str
    file: Path
    count: int


def write_orders(job: Path, state: JobState, notes: list[str]) -> list[OrderFile]:
    """Write what each person or crowd has yet to answer. No existing file is replaced."""
    people = [each for each in state.sources if state.awaited[each.name] and not each.is_judge]
    return [_write_order(job / "orders", state, source, notes) for source in people]


def source_of_order(stem: str, sources: AnswerSources) -> AnswerSource | None:
    """The source that a file is named after, as `expert` or `2-expert` is."""
    for source in sources:
        pattern = rf"(\d+-)?{re.escape(_file_name(source, sources))}(-\d+-left)?"
        if re.fullmatch(pattern, stem, re.IGNORECASE):
            return source
    return None


def _write_order(
    folder: Path, state: JobState, source: AnswerSource, notes: list[str]
) -> OrderFile:
    ordered = state.batches[-1][source.name]
    awaited = state.awaited[source.name]
    listed: Counter[int] = Counter()
    items = []
    for item in ordered:
        listed[item] += 1
        if listed[item] <= awaited[item]:
            items.append(item)

    # The rest of an order gets a file of its own, so that nobody is asked for an answer twice.
    rest = f"-{len(items)}-left" if len(items) < len(ordered) else ""
    path = folder / f"{len(state.batches)}-{_file_name(source, state.sources)}{rest}.csv"
    worker = "" if source.is_crowd else source.name
    rows = state.items.iloc[items].assign(worker=worker, label="")
    shown = state.items.columns[1:]
    rows[shown] = rows[shown].replace(_CONTROL_CHARACTER, " ", regex=True)
    content = as_csv(rows)
    with report_write_errors(path):
        folder.mkdir(exist_ok=True)
        remove_abandoned(folder)
        if not path.exists():
            write_whole({path: content})
        elif path.read_bytes() != content:
            notes.append(f"{path} has been edited. When it is filled in, give it with --answers.")
    return OrderFile(source.name, path, len(items))


def _file_name(source: AnswerSource, sources: AnswerSources) -> str:
    """The source's name, made safe for a file and different from the other sources' names."""
    names = [re.sub(r"\W+", "-", each.name.lower())[:LONGEST_NAME].strip("-") for each in sources]
    place = sources.index(source)
    name = names[place]
    return name if name and names.count(name) == 1 else f"{name}.{place + 1}"
