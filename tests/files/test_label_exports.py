"""One set of labels, written as each tool and shape would write it, reads back the same."""

import gzip
import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pacwire
from pacwire.errors import InputError
from pacwire.files.crowd.label_file import read_labels
from pacwire.files.crowd.request import Request
from pacwire.files.text import fold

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


def saved(folder, name, text):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


def triples(file):
    answers = file.answers
    labels = [file.classes[label] for label in answers.label]
    return set(zip(file.tasks[answers.task], file.workers[answers.worker], labels, strict=True))


@settings(max_examples=6)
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
        assert triples(read_labels(saved(folder, name, write(rows)), Request(**options))) == set(
            rows
        ), name
    (packed := folder / "plain.jsonl.gz").write_bytes(
        gzip.compress((folder / "plain.jsonl").read_bytes())
    )
    assert triples(read_labels(packed, Request())) == set(rows)
    files = [
        saved(
            folder,
            f"{worker}.jsonl",
            lines({"id": t, "label": [x], "Comments": []} for t, w, x in rows if w == worker),
        )
        for worker in ("w0", "w1", "w2")
    ]
    assert triples(read_labels(files, Request())) == set(rows)


@pytest.fixture
def read(tmp_path):
    return lambda text, name="a.csv", **options: read_labels(
        saved(tmp_path, name, text), Request(**options)
    )


def test_the_columns_and_counts_are_always_said(cli, tmp_path):
    path = saved(tmp_path, "a.csv", csv(appen(ROWS)))
    line = "(task: _unit_id, worker: _worker_id, label: fruit): 6 tasks, 3 workers, 18 answers"
    for command in ["aggregate"], ["replay", "--backend", "inprocess", "--protocol", "all-labels"]:
        assert line in " ".join(cli(*command, path)[1].split())
        assert line in json.loads(cli(*command, path, "--json")[1])["read"]


def test_a_matrix_with_no_header_is_numbered(read):
    text = "a,a,\nb,,b\n,,\na,b,a\n"
    with pytest.raises(InputError, match="--layout matrix"):
        read(text, layout="wide")
    found = triples(read(text, layout="matrix"))
    assert {task for task, _, _ in found} == {"1", "2", "4"}
    assert ("2", "3", "b") in found


def test_the_task_is_the_column_that_workers_share_and_do_not_repeat(read):
    rows = [{"question": "Ripe?", "item": t, "annotator": w, "label": x} for t, w, x in ROWS]
    assert triples(read(csv(rows))) == set(ROWS)
    twice = rows + [row | {"question": "Soft?"} for row in rows]
    with pytest.raises(InputError, match="'question', 'item'"):
        read(csv(twice))
    assert len(read(csv(twice), task="item+question").tasks) == 12


def test_columns_that_are_no_workers_are_left_out_and_named(read):
    wide = grid(ROWS).assign(text=list("uvwxyz"), majority=grid(ROWS)["w0"], other="ripe")
    file = read(wide.to_csv(), drop=["other"])
    assert triples(file) == set(ROWS)
    assert "'text', 'majority'" in file.notes[0]


def test_withdrawn_answers_do_not_count_and_gold_is_gold(read):
    tainted = [row | {"_worker_id": "cheat", "_tainted": "true"} for row in appen(ROWS)[::3]]
    file = read(
        csv(
            row | {"fruit_gold": "ripe" * (row["_unit_id"] == "t0")}
            for row in appen(ROWS) + tainted
        )
    )
    assert (triples(file), file.skipped, dict(file.gold)) == (
        set(ROWS),
        {"tainted": 6},
        {"t0": "ripe"},
    )

    drafts = [(*row, "submitted") for row in ROWS] + [
        ("t0", "w8", "a", "Draft"),
        ("t0", "w9", "a", "discarded"),
    ]
    assert read(csv(drafts, header=[*TRIPLES, "status"])).skipped == {"draft": 1, "discarded": 1}

    tasks = studio([*ROWS, ("t1", "expert", "ripe")])
    tasks[1]["annotations"][-1]["ground_truth"] = True
    file = read(json.dumps(tasks), "a.json")
    assert (triples(file), dict(file.gold), len(file.workers)) == (set(ROWS), {"t1": "ripe"}, 3)

    verdicts = ["accept", "reject", "ignore"]
    prodigy = lines({"_task_hash": 1, "_session_id": v, "answer": v} for v in verdicts)
    assert read(prodigy, "a.jsonl").skipped == {"ignored": 1}


def test_an_abstention_is_pointed_out_and_can_be_skipped(read):
    text = csv([*ROWS, ("t0", "w9", "Skip")], header=TRIPLES)
    assert "--skip=Skip" in read(text).notes[0]
    assert triples(read(text, skip=["skip"])) == set(ROWS)


@pytest.mark.parametrize(
    ("early", "late"),
    [
        ("9", "10"),
        ("2024-03-14T10:00", "2024-03-15T09:00"),
        ("Sun Mar 14 10:00:00 PDT 2021", "Fri Apr 02 09:00:00 PDT 2021"),
    ],
)
def test_the_latest_of_revised_answers_is_kept(read, early, late):
    text = csv(
        [("t0", "w0", "green", late)] + [(*row, early) for row in ROWS], header=[*TRIPLES, "at"]
    )
    assert ("t0", "w0", "green") in triples(read(text, latest="at"))
    assert triples(read(text, latest="row")) == set(ROWS)
    assert "--latest" in read(text).notes[0]


@pytest.mark.parametrize(
    ("spell", "options"), [(json.dumps, {}), (str, {}), (";".join, {"choices": ";"})]
)
def test_several_choices_are_decided_one_by_one(spell, options):
    chosen = {
        "t0": [["red", "soft"], ["soft", "red"], ["red"]],
        "t1": [["green"], ["green", "hard"], ["green"]],
        "t2": [["red"], ["red", "hard"], ["soft"]],
    }
    rows = [(t, f"w{w}", spell(each)) for t in chosen for w, each in enumerate(chosen[t])]
    truth = pd.DataFrame({"task": ["t0", "t1"], "label": [spell(["soft", "red"]), "hard"]})
    found = pacwire.aggregate(pd.DataFrame(rows, columns=TRIPLES), truth=truth, buy=2, **options)
    assert found.tasks["label"].tolist() == ["red + soft", "green", "red"]
    assert (found.classes, found.accuracy) == (["green", "hard", "red", "soft"], 0.5)
    assert (found.tasks["answers"].sum(), found.batch["buy"].sum()) == (9, 2)


@pytest.mark.parametrize(
    ("rows", "doubt"),
    [
        ([(i, w, x) for i, (_, w, x) in enumerate(ROWS)], "No task has a second answer"),
        ([(t, w, i / 100) for i, (t, w, _) in enumerate(ROWS)], "almost no two answers match"),
        ([("t", w + x, x) for _, w, x in ROWS], "only one task"),
        ([*ROWS, ("t0", "w9", "ripe.")], "'ripe', 'ripe.' differ only"),
        ([*ROWS, ("t0", "w9", "\uff52ipe")], "differ only"),
    ],
)
def test_an_implausible_reading_gets_a_note(read, rows, doubt):
    assert doubt in " ".join(read(csv(rows, header=TRIPLES)).notes)
    assert read(csv(ROWS, header=TRIPLES)).notes == []


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("id,a,b,c\np,4,1,0\nq,0,5,0\nr,1,0,4\ns,5,0,0\nt,0,1,4", [], "counts of votes"),
        ('task,worker,label\n1,a,x\n2,a,"y', [], "line 3: a quotation mark"),
        ('task,worker,label\n1,a,"{""box"": 1}"', [], "JSON with the keys 'box'"),
        ('{"task": 1}\n{"task": 2}', [], "name it .json"),
        (grid(ROWS).to_csv(), ["--layout", "wide", "--label", "w0"], "--label cannot apply"),
        (csv(ROWS, header=False), ["--layout", "headerless", "--task", "a"], "column numbers"),
        (csv(ROWS, header=TRIPLES), ["--skip", "pass"], "--skip cannot apply"),
        (csv(ROWS, header=TRIPLES), ["--choices", ";"], "--choices cannot apply"),
        (csv(ROWS, header=TRIPLES), ["--encoding", "klingon"], "Unknown --encoding"),
        (csv(ROWS, header=TRIPLES), ["--separator", "::"], "one character"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(text, arguments, cause, tmp_path, refused):
    assert cause in refused("aggregate", saved(tmp_path, "a.csv", text), *arguments)


def test_a_resent_hit_and_swapped_columns_are_pointed_out(read):
    again = csv(
        {"HITId": t + w, "WorkerId": w, "Input.photo": t, "Answer.q": x} for t, w, x in ROWS
    )
    assert "--task Input.photo" in read(again).notes[0]
    assert (
        "--task 2 --worker 1" in read(csv([(w, t, x) for t, w, x in ROWS], header=False)).notes[0]
    )


def test_text_that_is_not_utf_8_is_noted_and_can_be_named(tmp_path):
    path = tmp_path / "a.csv"
    path.write_bytes(csv(ROWS, header=TRIPLES).replace("green", "żółty").encode("cp1250"))
    assert "--encoding" in read_labels(path, Request()).notes[0]
    named = read_labels(path, Request(encoding="cp1250"))
    assert (named.classes, named.notes) == (["ripe", "żółty"], [])


def test_the_size_limit_is_for_what_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr("pacwire.files.text.LARGEST_FILE", 10_000)
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,a,x\n" * 10_000))
    with pytest.raises(InputError, match="larger than the limit"):
        read_labels(path, Request())
    path.write_bytes(path.read_bytes()[:20])
    with pytest.raises(InputError, match="not a whole gzip"):
        read_labels(path, Request())
