"""The exports of labelling tools. Each is known by its columns, and the first to match is taken."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from pacwire.errors import InputError
from pacwire.files.crowd import nested
from pacwire.files.crowd.names import match_columns
from pacwire.files.records import KEYED_TWICE

Names = tuple[str, ...]


@dataclass(frozen=True)
class Export:
    """Where one tool's export keeps each thing. A `*` in a column's name stands for any text.

    Attributes:
        name: The format in words, for messages.
        signature: The columns by which it is recognised. All must be there.
        task: Columns that name the task. The first that is there is used.
        worker: Columns that name the worker. The first that is there is used.
        answers: Columns that may hold the label.
        never: Columns that match `answers`, but never hold the label.
        inputs: What the worker was shown. These name the task if no other column does.
        withdrawn: For a column, the values that take an answer back, and the reason to report.
        gold: The name of the column of true labels, with {} for the label column's name.
        marks_gold: A column that is "true" where the row's label is a true label, and no vote.
        joined_by: The text between several choices in one answer.
        unpack: Turns nested JSON into columns, before any of the above is looked for.
        note_without_statuses: A note to give if the `withdrawn` columns are blank or missing.
    """

    name: str
    signature: Names
    task: Names = ()
    worker: Names = ()
    answers: Names = ("*",)
    never: Names = ()
    inputs: Names = ()
    withdrawn: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    gold: str | None = None
    marks_gold: str | None = None
    joined_by: str | None = None
    unpack: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    note_without_statuses: str | None = None


# A status that takes an answer back, and the reason under which it is counted.
STATUSES = {
    **{status: status for status in ("rejected", "draft", "discarded", "deleted")},
    **dict.fromkeys(("cancelled", "canceled", "skipped", "expired"), "cancelled"),
    **dict.fromkeys(("in progress", "in_progress", "incomplete", "unsubmitted"), "draft"),
    **dict.fromkeys(("error", "failed", "timeout"), "failed"),
}
# Other columns that end in "status", such as "loan_status", describe the task.
_STATUS_COLUMNS = (
    "status",
    *(
        f"{noun}*{status}"
        for noun in ("assignment", "submission", "response", "answer", "annotation", "label")
        for status in ("status", "state")
    ),
)
_FLAG_COLUMNS = {
    pattern: dict.fromkeys(("true", "yes", "1"), STATUSES[status])
    for status in ("draft", "discarded", "cancelled")
    for pattern in (f"is_{status}", f"was_{status}")
}
PLAIN = Export(
    "a row for each answer",
    signature=(),
    answers=(),
    withdrawn=dict.fromkeys(_STATUS_COLUMNS, STATUSES) | _FLAG_COLUMNS,
)
EXPORTS = (
    Export(
        "an Appen or CrowdFlower report",
        signature=("_unit_id", "_worker_id"),
        task=("_unit_id",),
        worker=("_worker_id",),
        never=("_*", "*_gold", "*_gold_reason", "orig_*"),
        withdrawn={"_tainted": {"true": "tainted"}},
        gold="{}_gold",
        joined_by="\n",
    ),
    Export(
        "a Mechanical Turk batch",
        signature=("Answer.*",),
        task=("HITId",),
        worker=("WorkerId",),
        answers=("Answer.*",),
        inputs=("Input.*",),
        withdrawn={"AssignmentStatus": STATUSES},
        joined_by="|",
        unpack=nested.unpack_mechanical_turk,
    ),
    Export(
        "a Toloka export",
        signature=("OUTPUT:*",),
        task=("ASSIGNMENT:task_id",),
        worker=("ASSIGNMENT:worker_id",),
        answers=("OUTPUT:*",),
        inputs=("INPUT:*",),
        withdrawn={"ASSIGNMENT:status": STATUSES},
        gold="GOLDEN:{}",
    ),
    Export(
        "a Zooniverse export",
        signature=("classification_id", "annotations", "subject_ids"),
        task=("subject_ids",),
        worker=("user_name", "user_id"),
        answers=("annotations.*",),
        marks_gold="gold_standard",
        unpack=nested.unpack_zooniverse,
    ),
    *(
        Export(
            "Label Studio's JSON",
            signature=(annotations, "data"),
            task=("id",),
            worker=("completed_by",),
            answers=("result.*",),
            inputs=("data.*",),
            withdrawn={"was_cancelled": {"true": "cancelled"}},
            marks_gold="ground_truth",
            unpack=nested.unpack_label_studio,
        )
        for annotations in ("annotations", "completions")  # the name before version 1.0
    ),
    Export(
        "Label Studio's CSV or JSON-MIN",
        signature=("annotation_id", "annotator", "id"),
        task=("id",),
        worker=("annotator",),
        never=(
            *("annotation_id", "*created_at", "*updated_at", "updated_by", "lead_time"),
            *("agreement", "was_cancelled", "ground_truth", "history"),
        ),
        withdrawn={"was_cancelled": {"true": "cancelled"}},
        marks_gold="ground_truth",
    ),
    Export(
        "a Prodigy export",
        signature=("_task_hash", "answer"),
        task=("_task_hash",),
        worker=("_annotator_id", "_session_id"),
        answers=("accept", "answer"),
        withdrawn={"verdict": {"ignore": "ignored", "reject": "rejected"}},
        unpack=nested.unpack_prodigy,
    ),
    *(
        Export(
            "an Argilla export",
            signature=signature,
            task=("id", "external_id", "row"),
            worker=("user_id",),
            answers=("responses.*",),
            withdrawn={"response status": STATUSES},
            unpack=nested.unpack_argilla,
            note_without_statuses=(
                "This Argilla export does not say which responses are drafts or were discarded, "
                "so all of them were counted. Export with dataset.records.to_datasets() or "
                "to_list(flatten=True), which keep the statuses."
            ),
        )
        for signature in (("responses", "fields"), ("*.responses.users",), ("*-suggestion",))
    ),
    Export(
        "doccano's JSON Lines",
        signature=("annotations", "text", "id"),
        task=("id",),
        worker=("user",),
        answers=("label",),
        unpack=nested.unpack_doccano,
    ),
    Export(
        "a doccano export",
        signature=("id", "label", "Comments"),
        task=("id",),
        answers=("label",),
        joined_by="#",
    ),
    Export(
        "a SageMaker Ground Truth consolidation request",
        signature=("datasetObjectId", "annotations"),
        task=("datasetObjectId",),
        worker=("workerId",),
        answers=("content.*",),
        unpack=nested.unpack_sagemaker,
    ),
    Export(
        "peerannot's JSON",
        signature=KEYED_TWICE,
        task=KEYED_TWICE[:1],
        worker=KEYED_TWICE[1:2],
        answers=KEYED_TWICE[2:],
    ),
)

_SAGEMAKER_ADVICE = (
    "Give the JSON files under the job's annotations/consolidated-annotation/"
    "consolidation-request folder, which hold every worker's answer to every task."
)
# Formats that lack the tasks or the workers' own answers, by their signatures.
UNREADABLE = {
    ("source*", "*-metadata"): (
        "a SageMaker Ground Truth output manifest, which has only the final label of each task. "
        + _SAGEMAKER_ADVICE
    ),
    ("source-ref",): "a SageMaker Ground Truth input manifest, which has no answers. "
    + _SAGEMAKER_ADVICE,
    ("answerContent", "workerId"): (
        "a SageMaker Ground Truth worker response, which does not name its task. "
        + _SAGEMAKER_ADVICE
    ),
}


def detect_export(header: Collection[str]) -> Export:
    return next((each for each in EXPORTS if _has_signature(header, each.signature)), PLAIN)


def refuse_if_unreadable(name: str, header: Collection[str]) -> None:
    """Raise if the header is that of a known format that cannot be used."""
    for signature, explanation in UNREADABLE.items():
        if _has_signature(header, signature):
            raise InputError(f"{name} is {explanation}")


def _has_signature(header: Collection[str], signature: Names) -> bool:
    return all(match_columns(header, [pattern]) for pattern in signature)
