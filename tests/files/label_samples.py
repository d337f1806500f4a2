"""A small set of labels, and the ways in which tools write it."""

import json

import pandas as pd

ROWS = [
    (f"t{t}", f"w{w}", "ripe" if (t % 2 == 0) != (w == 2 and t < 2) else "green")
    for t in range(6)
    for w in range(3)
]
TRIPLES = ["task", "worker", "label"]


def csv(records, **options):
    return pd.DataFrame(records).to_csv(**({"index": False} | options))


def lines(records):
    return "\n".join(map(json.dumps, records))


def by_task(rows):
    return {task: {w: x for t, w, x in rows if t == task} for task, _, _ in rows}


def grid(rows):
    return pd.DataFrame(rows, columns=TRIPLES).pivot(index="task", columns="worker", values="label")


def studio(rows, value=lambda x: {"choices": [x]}):
    def annotation(worker, label):
        return {"completed_by": worker, "result": [{"from_name": "q", "value": value(label)}]}

    return [
        {"id": task, "data": {"text": "a"}, "annotations": [annotation(*a) for a in own.items()]}
        for task, own in by_task(rows).items()
    ]


def flat_studio(rows):
    return [
        {"annotation_id": i, "annotator": w, "id": t, "lead_time": i, "fruit": x, "text": t}
        for i, (t, w, x) in enumerate(rows)
    ]


def appen(rows):
    return [
        {"_unit_id": t, "_id": i, "_tainted": "false", "_worker_id": w, "fruit": x, "photo": t}
        for i, (t, w, x) in enumerate(rows)
    ]


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def triples(file):
    answers = file.answers
    labels = [file.classes[label] for label in answers.label]
    return set(zip(file.tasks[answers.task], file.workers[answers.worker], labels, strict=True))
