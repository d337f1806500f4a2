"""Exports that nest their answers in JSON, each unpacked into a row for each worker and task."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacwire.files.records import as_frame, parse_cell

Record = dict[str, Any]


def spread(rows: pd.DataFrame, column: str, prefix: str) -> pd.DataFrame:
    """A column of JSON objects becomes a column for each key."""
    objects = (_merge_objects(parse_cell(cell)) for cell in rows[column])
    keys = as_frame(objects).set_axis(rows.index).add_prefix(prefix)
    return pd.concat([rows.drop(columns=[column, *keys], errors="ignore"), keys], axis=1)


def _merge_objects(value: Any) -> Record:
    """One object, from an object or a list of them."""
    parts = value if isinstance(value, list) else [value]
    return {key: each for part in parts if isinstance(part, dict) for key, each in part.items()}


def _parse_rows(rows: pd.DataFrame) -> Iterator[Record]:
    """Each row, with the JSON in its cells parsed."""
    for row in rows.to_dict("records"):
        yield {name: parse_cell(cell) for name, cell in row.items()}


def unpack_mechanical_turk(rows: pd.DataFrame) -> pd.DataFrame:
    """Crowd HTML elements put every answer in one cell."""
    return spread(rows, "Answer.taskAnswers", "Answer.") if "Answer.taskAnswers" in rows else rows


def unpack_zooniverse(rows: pd.DataFrame) -> pd.DataFrame:
    """A question is known by its key, such as T0, since its wording can change."""
    answers = (
        {f"annotations.{each['task']}": each.get("value") for each in parse_cell(cell) or ()}
        for cell in rows["annotations"]
    )
    return rows.drop(columns="annotations").join(as_frame(answers).set_axis(rows.index))


def unpack_label_studio(rows: pd.DataFrame) -> pd.DataFrame:
    """A task's `drafts` and `predictions` are not answers, and are not read."""
    unpacked = []
    for task in _parse_rows(rows):
        shown = {"id": task.get("id")} | {f"data.{k}": v for k, v in (task["data"] or {}).items()}
        annotations = task.get("annotations") or task.get("completions") or [{}]
        unpacked += [shown | _label_studio_annotation(each) for each in annotations]
    return as_frame(unpacked)


def _label_studio_annotation(annotation: Record) -> Record:
    row = {key: annotation.get(key) for key in ("ground_truth", "created_at", "updated_at")}
    row["was_cancelled"] = annotation.get("was_cancelled") or annotation.get("skipped")
    who = annotation.get("completed_by") or annotation.get("created_username")
    row["completed_by"] = who.get("id", who.get("email")) if isinstance(who, dict) else who
    results = defaultdict(list)
    for result in annotation.get("result") or ():
        if "value" in result:
            results[f"result.{result.get('from_name', '')}"].append(result["value"])
    return row | results


def unpack_sagemaker(rows: pd.DataFrame) -> pd.DataFrame:
    """Each worker's answer is JSON text, inside the JSON of its task."""
    unpacked = []
    for task in _parse_rows(rows):
        for annotation in task["annotations"] or [{}]:
            content = annotation.get("annotationData", {}).get("content") or {}
            answers = parse_cell(content) if isinstance(content, str) else content
            ids = {
                "datasetObjectId": task["datasetObjectId"],
                "workerId": annotation.get("workerId"),
            }
            unpacked.append(ids | {f"content.{key}": value for key, value in answers.items()})
    return as_frame(unpacked)


def unpack_prodigy(rows: pd.DataFrame) -> pd.DataFrame:
    """Where there were options to choose from, `answer` only says whether the choice stands."""
    if "accept" in rows:
        return rows.rename(columns={"answer": "verdict"})
    return rows.assign(verdict=rows["answer"].where(rows["answer"] == "ignore", ""))


def unpack_argilla(rows: pd.DataFrame) -> pd.DataFrame:
    unpacked = []
    for number, record in enumerate(_parse_rows(rows), 1):
        by_user: dict[str, Record] = defaultdict(dict)
        for question, response in _argilla_responses(record):
            own = by_user[response.get("user_id") or ""]
            own[f"responses.{question}"] = response.get("value")
            own["response status"] = response.get("status")
        shown: Record = {name: value for name, value in record.items() if isinstance(value, str)}
        shown |= _merge_objects(record.get("fields")) | {"row": number}
        unpacked += [shown | own | {"user_id": user} for user, own in (by_user or {"": {}}).items()]
    return as_frame(unpacked)


def _argilla_responses(record: Record) -> Iterator[tuple[str, Record]]:
    """Each (question, response). Argilla's versions have stored these in four different ways."""
    responses = record.get("responses") or []
    if isinstance(responses, dict):  # by question
        yield from ((question, each) for question in responses for each in responses[question])
        return
    for each in responses:  # by user
        yield from ((question, each | given) for question, given in (each["values"] or {}).items())
    for name, users in record.items():
        if (question := name.removesuffix(".responses.users")) != name:  # in parallel lists
            values = record[f"{question}.responses"]
            statuses = record.get(f"{question}.responses.status") or [""] * len(users)
            for user, value, status in zip(users, values, statuses, strict=True):
                yield question, {"user_id": user, "value": value, "status": status}
        elif (question := name.removesuffix("-suggestion")) != name:  # in a column each
            yield from ((question, each) for each in record.get(question) or ())


def unpack_doccano(rows: pd.DataFrame) -> pd.DataFrame:
    unpacked = []
    for record in _parse_rows(rows):
        by_user: dict[str, list[Any]] = defaultdict(list)
        for each in record.pop("annotations") or ():
            by_user[each["user"]].append(each if "start_offset" in each else each["label"])
        users = (by_user or {"": []}).items()
        unpacked += [record | {"user": user, "label": labels or None} for user, labels in users]
    return as_frame(unpacked)
