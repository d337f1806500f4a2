"""The HTML report on a finished job."""

from collections import Counter

import numpy as np
import pandas as pd

from pacwire.files.figures import COLOURS, drawable, legend, new_axes, styled
from pacwire.files.page import Picture, Section, render
from pacwire.files.sources_file import CROWD, MILLIONTHS
from pacwire.jobs.folder import JobFolder
from pacwire.jobs.planning import tabulate_answers
from pacwire.jobs.state import JobState
from pacwire.jobs.status import JobStatus, describe_cost
from pacwire.protocol.crowds.prices import format_money

LONGEST_NAME = 24
_ORIGINS = {
    "combined": "Several cheap sources, weighed together",
    "model": "A model trained on the answers",
    "guess": "A guess, with no evidence",
}
_COUNTS = {
    "received": "Answers received, each counted once",
    "not ordered": "Of those, not ordered by the job: used, and not charged",
    "late": "Of those, later than their batch: used, and charged",
    "skipped": "Of those, skips",
    "unusable reply": "Of those, replies from a judge that named no class",
    "corrected": "Answers that replaced an earlier one",
    "failed": "Requests that failed",
}


def render_job_report(folder: JobFolder, job: JobStatus, labels: pd.DataFrame) -> bytes:
    """The page, which opens with the certificate and the cost."""
    state = folder.state
    with styled():
        sections = [
            _labels_section(state, labels),
            _cost_section(state, job),
            *_agreement_section(state),
            _answers_section(job),
        ]
        title = f"The labels of {folder.path.resolve().name}"
        return render(title, [str(job.statement), *describe_cost(job)], sections)


def _labels_section(state: JobState, labels: pd.DataFrame) -> Section:
    def count(column: pd.Series, heading: str) -> pd.DataFrame:
        counts = column.value_counts()
        rows = [(name, f"{n:,}", f"{n / len(labels):.1%}") for name, n in counts.items()]
        return pd.DataFrame(rows, columns=[heading, "Items", "Share"])

    origins = {name: words for name, words in _ORIGINS.items() if name not in state.bought}
    text = [
        "The expert labelled the most doubtful items, and a random sample of the others. The "
        "sample is what the certificate rests on. An expert's label is never overruled."
    ]
    tables = [
        count(labels["source"].replace(origins), "Labelled by"),
        count(labels["label"], "Class"),
    ]
    return Section("Where the labels came from", text, tables=tables)


def _cost_section(state: JobState, job: JobStatus) -> Section:
    rows = [
        (
            source.name,
            format_money(source.price),
            f"{job.spent[source.name].answers:,}",
            format_money(job.spent[source.name].money),
        )
        for source in state.sources
    ]
    table = pd.DataFrame(rows, columns=["Source", "Price", "Answers bought", "Cost"])
    if not state.batches:
        return Section("Cost", tables=[table])

    axes = new_axes("Batch", "Cost of the orders", height=3.2)
    numbers = np.arange(1, len(state.batches) + 1)
    below = np.zeros(len(numbers))
    for place, source in enumerate(state.sources):
        counts = np.array([len(batch.get(source.name, ())) for batch in state.batches])
        costs = counts * source.millionths / MILLIONTHS
        name = drawable(source.name[:LONGEST_NAME])
        axes.bar(numbers, costs, bottom=below, color=COLOURS[place % len(COLOURS)], label=name)
        below += costs
    axes.set_xticks(numbers)
    axes.grid(False, axis="x")
    legend(axes)
    picture = Picture("batches", "What each batch ordered, by source.", axes.figure)
    return Section("Cost", pictures=[picture], tables=[table])


def _agreement_section(state: JobState) -> list[Section]:
    answers = tabulate_answers(state).fillna({"source": CROWD})
    by_expert = answers["source"] == state.expert.name
    truth = answers[by_expert].set_index("item")["label"]
    checked = answers[~by_expert & answers["item"].isin(truth.index)]
    if checked.empty:
        return []
    agrees = (checked["label"] == checked["item"].map(truth)).groupby(checked["source"])
    rows = [(source, f"{len(each):,}", f"{each.mean():.1%}") for source, each in agrees]
    table = pd.DataFrame(rows, columns=["Source", "Answers checked", "Same as the expert"])
    text = [
        "These are the answers to items that the expert also labelled. The expert was sent the "
        "hardest items, so a source is probably right more often than this on the rest."
    ]
    return [Section("Agreement with the expert", text, tables=[table])]


def _answers_section(job: JobStatus) -> Section:
    counts = Counter(job.answers)
    rows = [(words, counts.pop(key)) for key, words in _COUNTS.items() if key in counts]
    rows += [(f"Rows left out: {reason}", count) for reason, count in sorted(counts.items())]
    table = pd.DataFrame([(words, f"{n:,}") for words, n in rows], columns=["", "Count"])
    return Section("What became of the answers", tables=[table])
