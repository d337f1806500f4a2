"""What a label file's reading skips, points out and refuses."""

import json

import pandas as pd
import pytest
from files.label_samples import (
    ROWS,
    TRIPLES,
    appen,
    csv,
    grid,
    lines,
    saved,
    studio,
    triples,
)

import pacwire
from pacwire.errors import InputError
from pacwire.files.crowd.columns import describe_columns
from pacwire.files.crowd.label_file import read_labels
from pacwire.files.crowd.options import LabelOptions


@pytest.fixture
def read(tmp_path):
    return lambda text, name="a.csv", **options: read_labels(
        saved(tmp_path, name, text), LabelOptions(**options)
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
    ("rows", "note"),
    [
        ([(i, w, x) for i, (_, w, x) in enumerate(ROWS)], "No task has a second answer"),
        ([(t, w, i / 100) for i, (t, w, _) in enumerate(ROWS)], "almost no two answers match"),
        ([("t", w + x, x) for _, w, x in ROWS], "only one task"),
        ([*ROWS, ("t0", "w9", "ripe.")], "spellings of one value: 'ripe', 'ripe.'"),
        ([*ROWS, ("t0", "w9", "\uff52ipe")], "kept as different values"),
        ([*ROWS, ("T0", "w0", "ripe")], "are separate tasks"),
        ([*ROWS, ("t0", "w0.", "ripe")], "are separate workers"),
        ([*ROWS, ("1.23457E+18", "w0", "ripe")], "were rounded"),
    ],
)
def test_an_implausible_reading_gets_a_note(read, rows, note):
    assert note in " ".join(read(csv(rows, header=TRIPLES)).notes)
    assert read(csv(ROWS, header=TRIPLES)).notes == []


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("id,a,b,c\np,4,1,0\nq,0,5,0\nr,1,0,4\ns,5,0,0\nt,0,1,4", [], "counts of votes"),
        ('task,worker,label\n1,a,x\n2,a,"y', [], "line 3: a quotation mark"),
        ('task,worker,label\n1,a,"{""box"": 1}"', [], "JSON with the keys 'box'"),
        ("task,worker,label,label\n1,a,x,y\n1,b,y,y", [], "two columns named 'label'"),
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


def test_an_id_is_the_same_however_its_accent_is_stored(read):
    rows = [(t, w.replace("w0", "é" if t < "t3" else "e\u0301"), x) for t, w, x in ROWS]
    assert len(read(csv(rows, header=TRIPLES)).workers) == 3


def test_a_resent_hit_is_pointed_out(read):
    again = csv(
        {"HITId": t + w, "WorkerId": w, "Input.photo": t, "Answer.q": x} for t, w, x in ROWS
    )
    assert "--task Input.photo" in read(again).notes[0]


def test_labels_that_differ_only_in_case_stay_apart_in_answers_and_truth(read):
    file = read(csv(ROWS, header=TRIPLES).replace("ripe", "A").replace("green", "a"))
    assert file.classes == ["A", "a"]
    assert file.numbered(pd.Series(["a", "A", "b"])).tolist() == [1, 0, 2]
    assert "kept as different values: " in file.notes[0]


@pytest.mark.parametrize(
    ("column", "kept", "withdrawn"),
    [
        ("response_status", "submitted", "draft"),
        ("Annotation State", "done", "DISCARDED"),
        ("is_draft", "False", "True"),
    ],
)
def test_a_status_column_withdraws_answers(read, column, kept, withdrawn):
    rows = [*((*row, kept) for row in ROWS), ("t0", "w9", "green", withdrawn)]
    file = read(csv(rows, header=[*TRIPLES, column]))
    assert (triples(file), sum(file.skipped.values())) == (set(ROWS), 1)


def test_the_status_of_what_is_labelled_withdraws_nothing(read):
    rows = [(*row, "rejected") for row in ROWS]
    assert triples(read(csv(rows, header=[*TRIPLES, "loan_status"]))) == set(ROWS)


@pytest.mark.parametrize("failure", ["error", "API_ERROR", "Error: rate limit", "timeout"])
def test_a_judges_failure_is_no_class(read, failure):
    text = csv([*ROWS, ("t0", "w8", failure), ("t3", "w9", failure)], header=TRIPLES)
    file = read(text)
    assert (triples(file), file.skipped) == (set(ROWS), {"failed": 2})
    assert failure in read(text, skip=[""]).classes
    assert read(text, skip=[failure]).skipped == {"abstaining": 2}


def test_failures_that_two_judges_share_are_no_class(read):
    shared = [
        (t, w, x)
        for t in ("t8", "t9")
        for w, x in [("w0", "ripe"), ("w1", "error"), ("w2", "error")]
    ]
    assert read(csv(ROWS + shared, header=TRIPLES)).skipped == {"failed": 4}


def test_error_is_a_class_where_workers_agree_on_it(read):
    file = read(csv([*ROWS, *(("t9", f"w{w}", "error") for w in range(3))], header=TRIPLES))
    assert "error" in file.classes
    assert "--skip=error" in file.notes[0]


def test_a_row_for_each_ticked_choice_is_refused_until_it_is_named(read):
    ticked = {"d0": ["salty", "sour"], "d1": ["sweet"], "d2": ["sour", "sweet"]}
    text = csv([(t, w, x) for t in ticked for w in "abc" for x in ticked[t]], header=TRIPLES)
    with pytest.raises(InputError, match="--choices rows"):
        read(text)
    expected = {(t, w, " + ".join(ticked[t])) for t in ticked for w in "abc"}
    assert triples(read(text, choices="rows")) == expected


def test_each_columns_role_and_counts_are_described(tmp_path):
    rows = [(*row, "submitted", "hard" * (row[0] == "t0")) for row in ROWS]
    path = saved(tmp_path, "a.csv", csv(rows, header=["item", "judge", "vote", "status", "why"]))
    described = describe_columns(path, LabelOptions())
    assert described[["column", "role", "distinct", "blanks"]].to_numpy().tolist() == [
        ["item", "task", 6, 0],
        ["judge", "worker", 3, 0],
        ["vote", "label", 2, 0],
        ["status", "status", 1, 0],
        ["why", "not used", 1, 15],
    ]
