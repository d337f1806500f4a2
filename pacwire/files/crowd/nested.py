"""Exports that nest their answers in JSON, each unpacked into a row for each worker and task."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pandas as pd

from pacwire.files.records import as_frame, in_cell

Record = dict[str, Any]


def spread(rows: pd.DataFrame, column: str, prefix: str) -> pd.DataFrame:
    """A column of JSON objects becomes a column for each key."""
    objects = (_merged(in_cell(cell)) for cell in rows[column])
    keys = as_frame(objects).set_axis(rows.index).add_prefix(prefix)
    return pd.concat([rows.drop(columns=[column, *keys], errors="ignore"), keys], axis=1)


def _merged(value: Any) -> Record:
    parts = value if isinstance(value, list) else [value]
    return {key: each for part in parts if isinstance(part, dict) for key, each in part.items()}


def _records(rows: pd.DataFrame) -> Iterator[Record]:
    for row in rows.to_dict("records"):
        yield {name: in_cell(cell) for name, cell in row.items()}


def mechanical_turk(rows: pd.DataFrame) -> pd.DataFrame:
    """Crowd HTML elements put every answer in one cell."""
    return spread(rows, "Answer.taskAnswers", "Answer.") if "Answer.taskAnswers" in rows else rows


def zooniverse(rows: pd.DataFrame) -> pd.DataFrame:
    """A question is known by its key, such as T0, since its wording can change."""
    answers = (
        {f"annotations.{each['task']}": each.get("value") for each in in_cell(cell) or ()}
        for cell in rows["annotations"]
    )
    return rows.drop(columns="annotations").join(as_frame(answers).set_axis(rows.index))


def label_studio(rows: pd.DataFrame) -> pd.DataFrame:
    unpacked = []
    for task in _records(rows):
        shown = {"id": task.get("id")} | {f"data.{k}": v for k, v in (task["data"] or {}).items()}
        for annotation in task["annotations"] or [{}]:
            who = annotation.get("completed_by")
            row: Record = {key: annotation.get(key) for key in _OF_AN_ANNOTATION} | shown
            row["completed_by"] = who.get("id", who.get("email")) if isinstance(who, dict) else who
            for result in annotation.get("result") or ():
                if "value" in result:
                    row.setdefault(f"result.{result.get('from_name', '')}", []).append(
                        result["value"]
                    )
            unpacked.append(row)
    return as_frame(unpacked)


_OF_AN_ANNOTATION = ("was_cancelled", "ground_truth", "created_at", "updated_at")


def prodigy(rows: pd.DataFrame) -> pd.DataFrame:
    """Where there were options to choose from, `answer` only says whether the choice stands."""
    if "accept" in rows:
        return rows.rename(columns={"answer": "verdict"})
    return rows.assign(verdict=rows["answer"].where(rows["answer"] == "ignore", ""))


def argilla(rows: pd.DataFrame) -> pd.DataFrame:
    unpacked = []
    for number, record in enumerate(_records(rows), 1):
        by_user: dict[str, Record] = defaultdict(dict)
        for question, response in _argilla_responses(record):
            own = by_user[response.get("user_id") or ""]
            own[f"responses.{question}"] = response.get("value")
            own["response status"] = response.get("status")
        shown: Record = {name: value for name, value in record.items() if isinstance(value, str)}
        shown |= _merged(record.get("fields")) | {"row": number}
        unpacked += [shown | own | {"user_id": user} for user, own in (by_user or {"": {}}).items()]
    return as_frame(unpacked)


def _argilla_responses(record: Record) -> Iterator[tuple[str, Record]]:
    """Its releases have kept them by question, by user, in parallel lists, and in a column each."""
    responses = record.get("responses") or []
    if isinstance(responses, dict):
        yield from ((question, each) for question in responses for each in responses[question])
        return
    for each in responses:
        yield from ((question, each | given) for question, given in (each["values"] or {}).items())
    for name, users in record.items():
        if (question := name.removesuffix(".responses.users")) != name:
            values = record[f"{question}.responses"]
            statuses = record.get(f"{question}.responses.status") or [""] * len(users)
            for user, value, status in zip(users, values, statuses, strict=True):
                yield question, {"user_id": user, "value": value, "status": status}
        elif (question := name.removesuffix("-suggestion")) != name:
            yield from ((question, each) for each in record.get(question) or ())


def doccano(rows: pd.DataFrame) -> pd.DataFrame:
    unpacked = []
    for record in _records(rows):
        by_user: dict[str, list[Any]] = defaultdict(list)
        for each in record.pop("annotations") or ():
            by_user[each["user"]].append(each if "start_offset" in each else each["label"])
        users = (by_user or {"": []}).items()
        unpacked += [record | {"user": user, "label": labels or None} for user, labels in users]
    return as_frame(unpacked)
