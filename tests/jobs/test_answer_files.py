"""Answers as they really come: in part, twice, late, corrected, or through a spreadsheet."""

import json

import pandas as pd
import pytest
from labelling_jobs import CROWD, EXPERT, TRUTH, earlier_answers, fill, items, read, walk

import pacwire
from pacwire.jobs.folder import JobFolder
from pacwire.jobs.items import AMBIGUOUS, UNKNOWN, ItemFinder


def start(folder, **terms):
    usual = {"items": items(), "answers": earlier_answers(), "epsilon": 0.05, "seed": 1}
    return pacwire.label(folder, **usual | terms)


def expert_labels(folder):
    answers = JobFolder(folder).state.answers.values()
    return {f"{each.item:04}": each.label for each in answers if each.source == "expert"}


def test_the_rest_of_a_partly_filled_order_gets_a_file_of_its_own(folder):
    [order] = start(folder).orders
    rows = fill(order)
    job = pacwire.label(folder, answers=rows.assign(label=rows["label"].head(2)))
    assert (job.batch, job.spent["expert"].answers) == (1, 2)
    assert read(job.orders[0].file)["task"].tolist() == rows["task"][2:].tolist()

    job = pacwire.label(folder, answers=rows)
    assert (job.batch, job.spent["expert"].answers) == (2, order.count)
    assert (job.answers["repeated"], job.answers["blank"]) == (2, order.count - 2)


def test_every_row_is_taken_or_counted(folder):
    [order] = start(folder, classes="cat,dog").orders
    a, b, c, *_ = read(order.file)["task"]
    unordered = next(task for task in TRUTH.index if task not in set(read(order.file)["task"]))
    rows = [
        *[(a, "expert", "cat")] * 2,
        *[(b, "expert", "cat"), (b, "expert", "dog")],
        (c, "expert", "dgo"),
        (unordered, "Expert", "DOG"),
        ("nothing", "expert", "cat"),
    ]
    job = pacwire.label(folder, answers=pd.DataFrame(rows, columns=["task", "worker", "label"]))
    assert job.answers == {
        **{"received": 402, "not ordered": 401, "repeated": 1},
        **{"contradicting": 2, "unknown label": 1, "unknown task": 1},
    }
    assert expert_labels(folder) == {a: "cat", unordered: "dog"}
    assert (job.spent["expert"].answers, job.orders[0].count) == (1, order.count - 1)


def test_closing_a_batch_twice_closes_one_and_its_late_answers_are_paid_once(folder):
    [order] = start(folder).orders
    assert [pacwire.label(folder, close_batch=1).batch for _ in range(2)] == [2, 2]
    for _ in range(2):
        job = pacwire.label(folder, answers=fill(order))
    assert job.spent["expert"].answers == job.answers["repeated"] == order.count
    assert expert_labels(folder).items() == TRUTH[fill(order)["task"]].to_dict().items()


def test_a_correction_reaches_the_labels_and_the_old_file_cannot_undo_it(folder):
    [order] = start(folder).orders
    right = fill(order)
    mistyped = right.assign(label=["dgo", *right["label"][1:]])
    job = pacwire.label(folder, answers=mistyped)
    assert any("had not seen: 'dgo'" in note for note in job.notes)
    pacwire.label(folder, answers=right)
    job = walk(folder, pacwire.label(folder, answers=mistyped))[-1]
    assert read(job.labels).set_index("task")["label"][right["task"][0]] == right["label"][0]
    assert job.answers["corrected"] == 1


SAVED_AS = {
    "semicolons": lambda rows, path: rows.to_csv(path, sep=";", index=False, encoding="utf-8-sig"),
    "unicode text": lambda rows, path: rows.to_csv(path, sep="\t", index=False, encoding="utf-16"),
    "capitals": lambda rows, path: rows.map(str.upper).rename(columns=str.title).to_csv(path),
    "lost zeros": lambda rows, path: rows.astype({"task": int}).to_csv(path, index=False),
    "decimals": lambda rows, path: rows.astype({"task": float}).to_csv(path, index=False),
    "empty rows": lambda rows, path: rows.reindex(range(-2, 99)).to_csv(path, index=False),
    "no worker": lambda rows, path: rows[["task", "label"]].to_csv(path, index=False),
    "a comment": lambda rows, path: rows.assign(comment="ok").to_csv(path, index=False),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_an_order_saved_by_a_spreadsheet_reads_the_same(folder, how):
    [order] = start(folder, items=items(status="rejected", answer='=1+1, "a"\nb\0')).orders
    rows = fill(order)
    SAVED_AS[how](rows, order.file)
    assert "has been edited" in pacwire.label(folder).notes[0]
    assert pacwire.label(folder, answers=order.file).batch == 2
    assert expert_labels(folder) == TRUTH[rows["task"]].to_dict()


def test_ids_that_a_spreadsheet_merged_or_overwrote_are_told_apart_by_the_other_columns():
    ids = ["007", "7", "1234567890123456789", "1234567890123456788", "3-4", "08"]
    finder = ItemFinder(pd.DataFrame({"task": ids, "text": list("abcdef")}))
    returned = pd.Series(["7", "7", "1.23457E+18", "1,23457E+18", "4-Mar", "8", "other"])
    shown = pd.DataFrame({"text": list("abcdefa")})
    assert finder.find(returned, shown).tolist() == [0, 1, 2, 3, 4, 5, UNKNOWN]
    by_id_alone = [AMBIGUOUS, AMBIGUOUS, UNKNOWN, UNKNOWN, UNKNOWN, 5, UNKNOWN]
    assert finder.find(returned, pd.DataFrame()).tolist() == by_id_alone
    assert finder.find(pd.Series(ids), pd.DataFrame()).tolist() == [0, 1, 2, 3, 4, 5]


def test_a_tools_export_is_the_experts_when_the_call_says_so(folder, tmp_path):
    [order] = start(folder).orders
    export = [
        {
            "id": number,
            "data": {"task": task},
            "annotations": [{"completed_by": 3, "result": [choice(label)]}],
        }
        for number, (task, label) in enumerate(fill(order)[["task", "label"]].to_numpy())
    ]
    (path := tmp_path / "export.json").write_text(json.dumps(export))
    assert pacwire.label(folder, answers=path, source="expert").batch == 2
    assert expert_labels(folder) == TRUTH[fill(order)["task"]].to_dict()


def choice(label):
    return {"from_name": "kind", "type": "choices", "value": {"choices": [label]}}


@pytest.mark.parametrize("worker", ["", "Crowd"])
def test_a_crowds_order_may_come_back_without_names_and_in_parts(folder, worker):
    orders = start(folder, sources=[EXPERT, CROWD], answers=()).orders
    [order] = [each for each in orders if each.source == "crowd"]
    rows = fill(order).assign(worker=worker)
    for filled in 20, 40, 40, order.count:
        rows.assign(label=rows["label"].head(filled)).to_csv(order.file, index=False)
        job = pacwire.label(folder, answers=order.file)
        assert job.spent["crowd"].answers == filled
    assert job.answers["repeated"] == 20 + 40 + 40
    assert [each.source for each in job.orders] == ["expert"]


def test_the_job_stops_waiting_for_a_crowd_that_has_no_more_but_not_for_the_expert(folder):
    def waited_for(answers):
        return {each.source: each for each in pacwire.label(folder, answers=answers).orders}

    orders = start(folder, sources=[EXPERT, CROWD], answers=()).orders
    assert set(waited_for([each.file for each in orders])) == {"expert", "crowd"}
    halves = [fill(each).assign(label=fill(each)["label"].head(5)) for each in orders]
    assert (rest := waited_for(halves)) == waited_for(halves)
    assert set(waited_for([each.file for each in rest.values()])) == {"expert"}


def test_a_stated_confidence_is_kept(folder):
    start(folder, answers=earlier_answers(1).assign(Confidence="80%"))
    assert {each.confidence for each in JobFolder(folder).state.answers.values()} == {0.8}
