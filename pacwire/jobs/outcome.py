"""What a call returns: the open orders, or else the labels, the report and the model."""

import math
import tempfile
from collections import Counter
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd

from pacwire.center.labelling.certification import NOT_COVERED, Certificate
from pacwire.errors import InputError, count_of, some_of
from pacwire.files.export import as_csv
from pacwire.files.folder import Folder
from pacwire.files.owned import OwnFiles
from pacwire.files.sources_file import MILLIONTHS
from pacwire.jobs.folder import JobFolder
from pacwire.jobs.orders import OrderFile
from pacwire.jobs.planning import JobPlanner, usable_replies
from pacwire.jobs.report import render_job_report
from pacwire.jobs.state import JobState
from pacwire.jobs.status import JobStatus, Spending
from pacwire.protocol.crowds.prices import format_money
from pacwire.studies.model_file import fit_and_save

LABELS = "labels.csv"
REPORT = "report.html"
MODEL = "model.pacwire"
MOST_TRAINING_VALUES = 5_000_000  # rows times features; a column of text counts as up to 500


def describe_job(
    folder: JobFolder, planner: JobPlanner, orders: list[OrderFile], notes: list[str]
) -> JobStatus:
    """The status of a job that is waiting for these orders."""
    state = folder.state
    spent = {
        each.name: Spending(count := state.bought[each.name], count * each.millionths / MILLIONTHS)
        for each in state.sources
    }
    allowed = math.floor(Fraction(str(folder.settings.epsilon)) * len(state.items))
    counts = state.counts + Counter({"unusable reply": _count_unusable_replies(state, notes)})
    status = JobStatus(
        status="waiting",
        batch=len(state.batches),
        orders=orders,
        spent=spent,
        expected_cost=_expected_cost(state, planner) / MILLIONTHS,
        expert_alone=_cost_of_expert_alone(state, allowed),
        budget=None if state.budget is None else state.budget / MILLIONTHS,
        answers=dict(counts),
        notes=notes,
    )
    if orders and status.budget is not None and status.money + status.expected_cost > status.budget:
        notes.append(
            f"The budget of {format_money(status.budget)} may run out. The job would then end with "
            "a weaker certificate."
        )
    return status


def finish_job(folder: JobFolder, planner: JobPlanner, notes: list[str]) -> JobStatus:
    """Write the labels, the report and the model. A file that the user edited is not replaced."""
    state = folder.state
    result = planner.conclude()
    names = np.array([*state.classes, ""], object)  # an item with no label has the number -1
    labels = pd.DataFrame(
        {"task": state.items["task"], "label": names[result.labels], "source": result.sources}
    )
    labels.loc[list(state.corrections), "label"] = list(state.corrections.values())
    if not state.classes:
        labels["source"] = ""
        notes.append("The labels are blank, because no answer has named a class.")
    if guesses := int((labels["source"] == "guess").sum()):
        notes.append(
            f"Nothing is known of {count_of(guesses, 'item')}, whose source is given as 'guess'. "
            "The certificate allows for them."
        )

    ran_out = planner.progress is not None and planner.progress.status == "budget-spent"
    status = replace(
        describe_job(folder, planner, [], notes),
        status="budget-spent" if ran_out else "done",
        expected_cost=0.0,
        expert_alone=_cost_of_expert_alone(state, result.certificate.at_most_wrong),
        certificate=result.certificate,
        statement=_state_certificate(folder, result.certificate, ran_out),
    )
    files = OwnFiles(Folder(folder.path))
    contents = {
        "labels": (LABELS, as_csv(labels)),
        "model": (MODEL, _fit_model(state, planner, labels["label"], notes)),
        "report": (REPORT, render_job_report(folder, status, labels)),
    }
    paths = {
        key: folder.path / files.add(name, data) for key, (name, data) in contents.items() if data
    }
    files.write()
    notes += files.notes
    return replace(status, labels=paths["labels"], report=paths["report"], model=paths.get("model"))


def _state_certificate(folder: JobFolder, certificate: Certificate, ran_out: bool) -> str:
    name = folder.state.expert.name
    sentences = [certificate.sentence("the expert" if name == "expert" else name)]
    if certificate.epsilon > (asked := folder.settings.epsilon):
        cause = (
            "the budget ran out; a larger --budget continues the job"
            if ran_out
            else "the expert skipped items that it needs; their labels can still be given"
        )
        sentences.append(f"This is weaker than the {100 * asked:g}% asked for, because {cause}.")
    return " ".join([*sentences, NOT_COVERED])


def _cost_of_expert_alone(state: JobState, errors_allowed: int) -> float:
    """Labels that the job got from the expert for nothing would be free without it, too."""
    to_label = max(0, len(state.items) - errors_allowed - len(state.free_expert_labels))
    return to_label * state.expert.millionths / MILLIONTHS


def _expected_cost(state: JobState, planner: JobPlanner) -> int:
    """The open orders, and the protocol's forecast for the batches after this one."""
    if (progress := planner.progress) is None:
        return 0
    ordered = sum(state.sources[o.annotator].millionths * len(o.tasks) for o in progress.orders)
    return state.awaited_cost + max(0, progress.expected_cost - ordered)


def _count_unusable_replies(state: JobState, notes: list[str]) -> int:
    """Until people have named two classes, no reply can be called unusable."""
    if len(state.classes) < 2:
        return 0
    usable = {(answer.item, answer.worker) for answer in usable_replies(state)}
    unusable = [
        (p[1], text) for p, text in state.replies.items() if p not in usable and text is not None
    ]
    for judge, count in Counter(judge for judge, _ in unusable).items():
        example = next(text for name, text in unusable if name == judge)
        notes.append(
            f"In the whole job, {count_of(count, 'reply', 'replies')} from {judge!r}, such as "
            f"{some_of([example])}, named none of {some_of(state.classes)}. Each counts as no "
            "answer."
        )
    return len(unusable)


def _fit_model(
    state: JobState, planner: JobPlanner, labels: pd.Series, notes: list[str]
) -> bytes | None:
    if not planner.features:
        return None
    if labels.nunique() < 2:
        notes.append("No model was made, because the labels have fewer than two classes.")
        return None
    most_rows = MOST_TRAINING_VALUES // sum(len(each.columns) for each in planner.features)
    if len(labels) > most_rows:
        labels = labels.sample(most_rows, random_state=0)
        notes.append(
            f"To limit time and memory, the model learned from {most_rows:,} of the items."
        )
    columns = state.items.loc[labels.index, [feature.name for feature in planner.features]]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            fit_and_save(columns, labels.tolist(), path := Path(scratch, MODEL))
        except InputError as error:
            notes.append(f"No model was made. {error}")
            return None
        return path.read_bytes()
