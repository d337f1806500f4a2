"""Label Studio's and peerannot's JSON, turned into one row for each answer."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from pacwire.errors import InputError, some_of, suggest
from pacwire.files.table import Table
from pacwire.files.text import read_text

Row = tuple[Any, Any, Any, str]


def read_json(path: Path, task: str | None, question: str | None) -> Table:
    """For Label Studio, `task` may name a field of `data`, and `question` a `from_name`."""
    try:
        document = json.loads(read_text(path), parse_int=str, parse_float=str)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from None
    try:
        by_task = isinstance(document, dict)
        rows = _peerannot(document) if by_task else _label_studio(path, document, task, question)
        cells = [[_text(value) for value in row] for row in rows]
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError(
            f"{path} is neither a Label Studio export nor peerannot's answers.json ({error!r})."
        ) from None
    columns = ["task", "worker", "label", "status"]
    return Table(str(path), pd.DataFrame(cells, columns=columns, dtype="str"))


def _text(value: Any) -> str:
    if isinstance(value, dict | list):
        raise TypeError(f"expected a name, not {type(value).__name__}")
    return "" if value is None else str(value).strip()


def _peerannot(document: dict[str, Any]) -> Iterator[Row]:
    for task, answers in document.items():
        yield task, "", "", "unasked"
        yield from ((task, worker, label, "") for worker, label in (answers or {}).items())


def _label_studio(path: Path, tasks: Any, field: str | None, question: str | None) -> Iterator[Row]:
    asked = {name for task in tasks for a in task["annotations"] for name in _choices(a)}
    if question is None and len(asked) > 1:
        raise InputError(f"{path} has several questions: {some_of(sorted(asked))}. Give --label.")
    if question is not None and question not in asked:
        raise InputError(f"{path} has no question {question!r}. {suggest(question, sorted(asked))}")
    for task in tasks:
        name = task["data"][field] if field else task["id"]
        yield name, "", "", "unasked"
        for annotation in task["annotations"]:
            who = annotation.get("completed_by")
            chosen = _choices(annotation).get(question or min(asked, default=""), [])
            yield (
                name,
                who.get("id", who.get("email")) if isinstance(who, dict) else who,
                " + ".join(sorted(chosen)),
                "cancelled" if annotation.get("was_cancelled") else "",
            )


def _choices(annotation: dict[str, Any]) -> dict[str, list[str]]:
    results = [
        each for each in annotation.get("result") or () if "choices" in each.get("value", ())
    ]
    return {each.get("from_name", ""): each["value"]["choices"] for each in results}
