"""One set of labels, written as each tool and shape would write it, reads back the same."""

import gzip
import json
import zipfile

import pandas as pd
import pytest
from files.label_samples import (
    ROWS,
    TRIPLES,
    appen,
    by_task,
    csv,
    flat_studio,
    grid,
    lines,
    saved,
    studio,
    triples,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from pacwire.errors import InputError
from pacwire.files.crowd.label_file import read_labels
from pacwire.files.crowd.options import LabelOptions
from pacwire.files.text import fold


def turk(rows, answer):
    return csv({"HITId": t, "WorkerId": w, "Input.photo": t} | answer(x) for t, w, x in rows)


def turk_pairs(rows):
    """Two tasks in a HIT, and a blank where a worker has only one left."""
    hits = []
    for worker, own in pd.DataFrame(rows, columns=TRIPLES).groupby("worker"):
        for i in range(0, len(own), 2):
            hit = {"HITId": f"{worker}{i}", "WorkerId": worker}
            for n, row in enumerate(own[i : i + 2].itertuples(), 1):
                hit |= {f"Input.photo{n}": row.task, f"Answer.fruit{n}": row.label}
            hits.append(hit)
    return csv(hits)


def argilla(rows, record):
    return [{"id": task} | record(own) for task, own in by_task(rows).items()]


def sagemaker(rows):
    def annotation(worker, label):
        content = json.dumps({"crowd-classifier": {"label": label}})
        return {"workerId": worker, "annotationData": {"content": content}}

    return [
        {"datasetObjectId": task, "annotations": [annotation(*a) for a in own.items()]}
        for task, own in by_task(rows).items()
    ]


def responses(own):
    return [{"user_id": w, "value": x, "status": "submitted"} for w, x in own.items()]


SHAPES = {
    "plain.csv": (lambda rows: csv(rows, header=TRIPLES), {}),
    "plain.jsonl": (lambda rows: lines(dict(zip(TRIPLES, r, strict=True)) for r in rows), {}),
    "pandas.json": (lambda rows: pd.DataFrame(rows, columns=TRIPLES).to_json(), {}),
    "spaces.txt": (lambda rows: csv(rows, header=TRIPLES, sep=" "), {"separator": "space"}),
    "swapped.csv": (
        lambda rows: csv([(w, t, x) for t, w, x in rows], header=False),
        {"layout": "headerless", "task": "2", "worker": "1"},
    ),
    "wide.csv": (lambda rows: grid(rows).to_csv(), {"layout": "wide"}),
    "by-worker.csv": (lambda rows: grid(rows).T.to_csv(), {"layout": "by-worker"}),
    "one-hot.csv": (
        lambda rows: pd.get_dummies(
            pd.DataFrame(rows, columns=TRIPLES), "", "", columns=["label"], dtype=int
        ).to_csv(index=False),
        {"layout": "one-hot"},
    ),
    "peerannot.json": (lambda rows: json.dumps(by_task(rows)), {}),
    "appen.csv": (lambda rows: csv(appen(rows)), {"label": "fruit"}),
    "turk.csv": (lambda rows: turk(rows, lambda x: {"Answer.fruit": x}), {}),
    "turk-json.csv": (
        lambda rows: turk(
            rows, lambda x: {"Answer.taskAnswers": json.dumps([{"q": {"label": x}, "why": ""}])}
        ),
        {},
    ),
    "turk-radio.csv": (
        lambda rows: turk(
            rows, lambda x: {"Answer.taskAnswers": json.dumps([{"q": {x: True, "no": False}}])}
        ),
        {},
    ),
    "turk-pairs.csv": (turk_pairs, {}),
    "toloka.tsv": (
        lambda rows: csv(rows, header=["INPUT:a", "ASSIGNMENT:worker_id", "OUTPUT:b"], sep="\t"),
        {},
    ),
    "studio.json": (lambda rows: json.dumps(studio(rows)), {}),
    "rating.json": (lambda rows: json.dumps(studio(rows, lambda x: {"rating": x})), {}),
    "taxonomy.json": (lambda rows: json.dumps(studio(rows, lambda x: {"taxonomy": [[x]]})), {}),
    "pairwise.json": (lambda rows: json.dumps(studio(rows, lambda x: {"selected": x})), {}),
    "old-studio.json": (
        lambda rows: json.dumps(studio(rows)).replace('"annotations"', '"completions"'),
        {},
    ),
    "sagemaker.json": (lambda rows: json.dumps(sagemaker(rows)), {}),
    "wrapped.json": (
        lambda rows: json.dumps(
            {"n": 1, "rows": [dict(zip(TRIPLES, r, strict=True)) for r in rows]}
        ),
        {},
    ),
    "by-judge.json": (
        lambda rows: json.dumps(by_task([(w, t, x) for t, w, x in rows])),
        {"layout": "by-worker"},
    ),
    "studio.csv": (lambda rows: csv(flat_studio(rows)), {"label": "fruit"}),
    "min.json": (lambda rows: json.dumps(flat_studio(rows)), {"label": "fruit"}),
    "prodigy.jsonl": (
        lambda rows: lines(
            {"_task_hash": t, "_annotator_id": w, "accept": [x], "answer": "accept"}
            for t, w, x in rows
        ),
        {},
    ),
    "argilla.json": (
        lambda rows: json.dumps(
            argilla(rows, lambda own: {"fields": {}, "responses": {"q": responses(own)}})
        ),
        {},
    ),
    "argilla-lists.jsonl": (
        lambda rows: lines(
            argilla(rows, lambda own: {"q.responses": [*own.values()], "q.responses.users": [*own]})
        ),
        {},
    ),
    "argilla-columns.jsonl": (
        lambda rows: lines(argilla(rows, lambda own: {"q": responses(own), "q-suggestion": "a"})),
        {},
    ),
    "doccano.jsonl": (
        lambda rows: lines(
            {"id": t, "text": "a", "annotations": [{"user": w, "label": x} for w, x in own.items()]}
            for t, own in by_task(rows).items()
        ),
        {},
    ),
    "zooniverse.csv": (
        lambda rows: csv(
            {
                "classification_id": i,
                "user_name": w,
                "annotations": json.dumps([{"task": "T0", "task_label": i, "value": x}]),
                "subject_ids": t,
            }
            for i, (t, w, x) in enumerate(rows)
        ),
        {},
    ),
}


@settings(max_examples=3)
@given(
    st.lists(
        st.text('aé,;" 7', min_size=1).map("x{}z".format), min_size=2, max_size=4, unique_by=fold
    ),
    st.randoms(),
)
def test_every_shape_reads_back_the_same(tmp_path_factory, classes, random):
    rows = [(t, w, classes[i % len(classes)]) for i, (t, w, _) in enumerate(ROWS)]
    rows = rows[:8] + [(t, w, random.choice(classes)) for t, w, _ in random.sample(rows[8:], 6)]
    folder = tmp_path_factory.mktemp("shapes")
    for name, (write, options) in SHAPES.items():
        assert triples(
            read_labels(saved(folder, name, write(rows)), LabelOptions(**options))
        ) == set(rows), name
    (packed := folder / "plain.jsonl.gz").write_bytes(
        gzip.compress((folder / "plain.jsonl").read_bytes())
    )
    assert triples(read_labels(packed, LabelOptions())) == set(rows)
    files = [
        saved(
            folder,
            f"{worker}.jsonl",
            lines({"id": t, "label": [x], "Comments": []} for t, w, x in rows if w == worker),
        )
        for worker in ("w0", "w1", "w2")
    ]
    assert triples(read_labels(files, LabelOptions())) == set(rows)


@pytest.fixture
def read(tmp_path):
    return lambda text, name="a.csv", **options: read_labels(
        saved(tmp_path, name, text), LabelOptions(**options)
    )


def test_label_studio_questions_may_end_in_at(read):
    text = csv(row | {"created_at": i} for i, row in enumerate(flat_studio(ROWS)))
    assert triples(read(text.replace("fruit", "looked_at"))) == set(ROWS)


def test_the_label_is_told_from_the_text_when_all_workers_agree(read):
    unanimous = [(t, w, "ripe" if t < "t3" else "green") for t, w, _ in ROWS]
    file = read(csv(flat_studio(unanimous)))
    assert triples(file) == set(unanimous)
    assert "Took 'fruit' as the label" in file.notes[0]
    assert "what they were shown" in read(csv(flat_studio(unanimous)), label="text").notes[0]


def test_an_argilla_export_without_statuses_says_which_export_has_them(read):
    text = SHAPES["argilla.json"][0](ROWS)
    assert read(text, "a.json").notes == []
    assert "to_datasets()" in read(text.replace(', "status": "submitted"', ""), "a.json").notes[0]


@pytest.mark.parametrize(
    ("name", "records", "cause"),
    [
        (
            "output.manifest",
            [{"source-ref": t, "job": 1, "job-metadata": {"class-name": x}} for t, _, x in ROWS],
            "output manifest.*consolidation-request",
        ),
        ("input.manifest", [{"source-ref": t} for t, _, _ in ROWS], "input manifest"),
        ("a.json", [{"answers": [{"workerId": "w", "answerContent": {}}]}], "worker response"),
        ("a.json", [[{"id": 1, "data": {}, "completions": [{"result": []}]}]], "who gave each"),
    ],
)
def test_an_export_that_lacks_workers_or_tasks_is_refused_by_name(read, name, records, cause):
    with pytest.raises(InputError, match=cause):
        read(lines(records), name)


def test_doccanos_archive_has_a_file_for_each_worker_and_no_other_archive_does(tmp_path):
    def archive(extra):
        with zipfile.ZipFile(path := tmp_path / "export.zip", "w") as file:
            for worker in {w for _, w, _ in ROWS}:
                own = ({"id": t, "label": [x], **extra} for t, w, x in ROWS if w == worker)
                file.writestr(f"{worker}.jsonl", lines(own))
        return path

    assert triples(read_labels(archive({"Comments": []}), LabelOptions())) == set(ROWS)
    with pytest.raises(InputError, match="Unpack it"):
        read_labels(archive({}), LabelOptions())


@pytest.mark.parametrize("answer", [str, lambda label: json.dumps([{"selected": label}])])
def test_label_studios_history_is_no_label_and_its_pairwise_choice_is(tmp_path, answer):
    rows = [
        row | {"fruit": answer(row["fruit"]), "history": f"[{number % 2}]"}
        for number, row in enumerate(flat_studio(ROWS))
    ]
    file = read_labels(saved(tmp_path, "studio.csv", csv(rows)), LabelOptions())
    assert triples(file) == set(ROWS)
