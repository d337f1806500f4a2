"""The exports of labelling tools. Each is known by its columns, and the first to match is taken."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from pacwire.files.crowd import nested
from pacwire.files.crowd.names import matching
from pacwire.files.records import KEYED_TWICE

Names = tuple[str, ...]


@dataclass(frozen=True)
class Export:
    """Column names may have a `*`. Of `task` and `worker`, the first that is there is used.

    `answers` may hold the label, but for those `never`. `inputs` show the task to the worker, and
    name it if no column does. `withdrawn` gives, for a column, the values that take an answer
    back and the reason to report. `gold` names the label's gold column, and `marks_gold` a column
    that marks a whole row as gold. `joined_by` stands between several choices. `unpack` first
    turns nested JSON into columns.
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


STATUSES = {"rejected": "rejected", "draft": "draft", "discarded": "discarded"} | dict.fromkeys(
    ("cancelled", "canceled", "skipped", "expired"), "cancelled"
)
PLAIN = Export(
    "a row for each answer",
    signature=(),
    answers=(),
    withdrawn=dict.fromkeys(("status", "assignment*status"), STATUSES),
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
        unpack=nested.mechanical_turk,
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
        unpack=nested.zooniverse,
    ),
    Export(
        "Label Studio's JSON",
        signature=("annotations", "data"),
        task=("id",),
        worker=("completed_by",),
        answers=("result.*",),
        inputs=("data.*",),
        withdrawn={"was_cancelled": {"true": "cancelled"}},
        marks_gold="ground_truth",
        unpack=nested.label_studio,
    ),
    Export(
        "Label Studio's CSV or JSON-MIN",
        signature=("annotation_id", "annotator", "id"),
        task=("id",),
        worker=("annotator",),
        never=("annotation_id", "*_at", "lead_time", "agreement", "was_cancelled", "ground_truth"),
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
        unpack=nested.prodigy,
    ),
    *(
        Export(
            "an Argilla export",
            signature=signature,
            task=("id", "external_id", "row"),
            worker=("user_id",),
            answers=("responses.*",),
            withdrawn={"response status": STATUSES},
            unpack=nested.argilla,
        )
        for signature in (("responses", "fields"), ("*.responses.users",), ("*-suggestion",))
    ),
    Export(
        "doccano's JSON Lines",
        signature=("annotations", "text", "id"),
        task=("id",),
        worker=("user",),
        answers=("label",),
        unpack=nested.doccano,
    ),
    Export(
        "a doccano export",
        signature=("id", "label", "Comments"),
        task=("id",),
        answers=("label",),
        joined_by="#",
    ),
    Export(
        "peerannot's JSON",
        signature=KEYED_TWICE,
        task=KEYED_TWICE[:1],
        worker=KEYED_TWICE[1:2],
        answers=KEYED_TWICE[2:],
    ),
)


def export_of(header: Collection[str]) -> Export:
    signed = (e for e in EXPORTS if all(matching(header, [name]) for name in e.signature))
    return next(signed, PLAIN)
