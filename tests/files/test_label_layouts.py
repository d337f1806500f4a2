"""Reading every layout of crowd labels."""

import json

import pandas as pd
import pytest

import pacwire

ROWS = [
    (task, worker, "cat" if (t % 2 == 0) != (w == 2 and t < 4) else "dog")
    for t, task in enumerate(["007", "7", "NA", "t3", "t4", "t5"])
    for w, worker in enumerate(["ann", "NA", "é1"])
]
TASKS = list(dict.fromkeys(task for task, _, _ in ROWS))


def lines(header, row, extra=""):
    return "\n".join([header, *(row.format(*each) for each in ROWS), extra])


def by_task(task):
    return {worker: label for name, worker, label in ROWS if name == task}


def studio(task):
    def note(worker, label, cancelled=False):
        result = [{"from_name": "pet", "value": {"choices": [label]}}]
        who = {"id": worker} if worker == "ann" else worker
        return {"completed_by": who, "was_cancelled": cancelled, "result": result}

    notes = [note(*pair) for pair in by_task(task).items()]
    return {
        "id": task,
        "data": {},
        "annotations": notes + [note("ann", "fox", True)] * (task == "7"),
    }


def wide(corner):
    return f"{corner},ann,NA,é1\n" + "\n".join(",".join([t, *by_task(t).values()]) for t in TASKS)


ONE_HOT = "\n".join(
    ["HITId,WorkerId,Answer.pet.cat,Answer.pet.dog"]
    + [f"{t},{w},{label == 'cat'},{label == 'dog'}" for t, w, label in ROWS]
)
LAYOUTS = {
    "triples.csv": (lines("task,worker,label", "{},{},{}"), {}),
    "other.csv": (lines("Pets;;\n\n Answer ;Question;Annotator", "{2};{0};{1}"), {}),
    "headerless.tsv": (lines("", "{}\t{}\t{}"), {}),
    "messy.csv": (
        lines(
            "task,performer,label", "{},{},{}", "7,ann,DOG\n7,ann,dog\n7,ann,cat\nt3,,cat\nt4,ann,"
        ),
        {"repeated": 3, "blank": 2},
    ),
    "mturk.csv": (
        lines(
            "HITId,Title,WorkerId,AssignmentId,AssignmentStatus,Input.url,Answer.pet,Approve",
            "{},Pets,{},a1,Approved,x,{},",
            "7,Pets,ann,a2,Rejected,x,fox,",
        ),
        {"rejected": 1},
    ),
    "radio.csv": (ONE_HOT, {}),
    "toloka.tsv": (
        lines(
            "INPUT:url\tOUTPUT:pet\tGOLDEN:pet\tASSIGNMENT:worker_id\tASSIGNMENT:status",
            "{0}\t{2}\t\t{1}\tAPPROVED",
            "7\tfox\t\tann\tEXPIRED",
        ),
        {"cancelled": 1},
    ),
    "wide.csv": (wide("task"), {}),
    "corner.csv": (wide(""), {}),
    "photo.csv": (wide("photo"), {}),
    "studio.json": (json.dumps(list(map(studio, TASKS))), {"cancelled": 1}),
    "answers.json": (json.dumps({task: by_task(task) for task in TASKS}), {}),
}


def frame(rows):
    return pd.DataFrame(rows, columns=["task", "worker", "label"])


def saved(tmp_path, text, name="labels.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_gives_the_same_result(name, tmp_path):
    text, skipped = LAYOUTS[name]
    found, clean = pacwire.aggregate(saved(tmp_path, text, name)), pacwire.aggregate(frame(ROWS))
    assert found.skipped == skipped
    assert found.tasks.equals(clean.tasks)
    assert found.workers.equals(clean.workers)
    assert dict(zip(found.tasks["task"], found.tasks["label"], strict=True)) == {
        task: by_task(task)["ann"] for task in TASKS
    }


def test_unusual_columns_are_asked_for_and_then_read(tmp_path, refused):
    path = saved(tmp_path, lines("img,who,tag", "{},{},{}"))
    assert "--task, --worker and --label" in refused("aggregate", path)
    assert len(pacwire.aggregate(path, task="IMG", worker="who", label="tag").tasks) == 6


def test_classes_may_be_called_task_and_worker(tmp_path):
    text = lines("", "{},{},{}").replace("cat", "task").replace("dog", "worker")
    found = pacwire.aggregate(saved(tmp_path, text))
    assert (found.classes, found.tasks["answers"].sum()) == (["task", "worker"], 18)


def test_tasks_and_workers_with_no_answer_are_kept_and_named(tmp_path):
    found = pacwire.aggregate(saved(tmp_path, "task,a,b,idle\n1,x,x,\n2,y,y,\n3,,,\n4,x,NA,"))
    assert found.tasks["label"].tolist() == ["x", "y", "", "x"]
    assert found.to_dict()["workers"][-1]["accuracy"] is None
    assert "'3'" in found.notes[0]


def test_a_worker_who_contradicts_itself_has_no_vote():
    found = pacwire.aggregate(frame([*ROWS, ("7", "ann", "cat")]))
    assert found.skipped == {"self-contradicting": 2}


def test_true_is_one_and_a_class_nobody_chose_is_a_miss():
    labels = frame([(1, "a", True), (2, "a", False), (1, "b", "1.0"), (2, "b", "FALSE")])
    assert pacwire.aggregate(labels, truth=pd.DataFrame({"id": [1, 2], "y": [1, 0]})).accuracy == 1
    found = pacwire.aggregate(
        frame(ROWS), truth=pd.DataFrame({"task": TASKS[:2], "y": ["cat", "ox"]})
    )
    assert (found.accuracy, found.notes) == (
        0.5,
        ["The truth has a class that no worker chose: 'ox'."],
    )


def test_tolokas_golden_column_is_gold(tmp_path):
    text = LAYOUTS["toloka.tsv"][0].replace("t5\tdog\t\t", "t5\tdog\tcat\t")
    assert pacwire.aggregate(saved(tmp_path, text)).tasks.set_index("task")["label"]["t5"] == "cat"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "task,worker,label\n", "no rows"),
        ("a.csv", "task,worker,label\n1,a,\n", "1 blank"),
        ("a.csv", "task,worker,label\n1,a,x\n2,a,x\n", "every answer is 'x'"),
        ("a.csv", "task,worker,tag\n1,a,x\n", "--label"),
        ("a.csv", "HITId,WorkerId,Answer.a,Answer.b\n1,a,x,y\n", "several answers"),
        ("a.json", "[{", "not JSON"),
        ("a.json", "[1, 2]", "neither"),
        ("a.json", "{}", "is empty"),
    ],
)
def test_bad_files_name_the_cause(name, text, cause, tmp_path, refused):
    for command in "aggregate", "replay":
        assert cause in refused(command, saved(tmp_path, text, name))


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        ("task,label\n8,cat", "none of the tasks"),
        ("7,cat\n7,dog", "different labels"),
        ("7,0\nt3,1", "Spell"),
    ],
)
def test_a_truth_that_does_not_fit_is_refused(truth, cause, tmp_path, refused):
    labels = saved(tmp_path, LAYOUTS["triples.csv"][0])
    assert cause in refused("aggregate", labels, "--truth", saved(tmp_path, truth, "truth.csv"))


def test_other_sheets_and_workers_who_differ_in_case_are_pointed_out(tmp_path):
    rows = pd.DataFrame({"task": [1, 1, 2, 2], "worker": ["a", "A"] * 2, "label": list("xxyy")})
    with pd.ExcelWriter(tmp_path / "l.xlsx") as book:
        pd.DataFrame({"about": ["a pilot"]}).to_excel(book, sheet_name="cover", index=False)
        for name in "first", "second":
            rows.to_excel(book, sheet_name=name, index=False)
    notes = " ".join(pacwire.aggregate(tmp_path / "l.xlsx").notes)
    assert ("sheet 'first'" in notes, "not 'second'" in notes, "cover" in notes) == (1, 1, 0)
    assert "separate workers" in notes


def test_a_second_gold_file_is_refused_and_not_swapped_in(refused):
    assert "one file" in refused("aggregate", "l.csv", "--gold", "a.csv", "--gold", "b.csv")
