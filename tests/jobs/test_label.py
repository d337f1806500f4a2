"""Whole jobs: what they cost, what they return, and what they refuse."""

import json
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, SAMPLES
from labelling_jobs import (
    CROWD,
    EXPERT,
    ITEMS,
    TASKS,
    TRUTH,
    count_wrong,
    earlier_answers,
    fill,
    items,
    read,
    walk,
)

import pacwire


def start(folder, **terms):
    usual = {"items": items(), "sources": [EXPERT, CROWD], "epsilon": 0.1, "seed": 1}
    return pacwire.label(folder, **usual | terms)


def test_a_job_charges_for_exactly_the_rows_of_its_orders(folder):
    calls = walk(folder, start(folder))
    job = calls[-1]
    rows = Counter()
    for path in folder.glob("orders/*.csv"):
        rows[path.stem.partition("-")[2]] += len(read(path))
    assert rows["crowd"] > 0
    assert job.to_dict()["spent"] == {
        "expert": {"answers": rows["expert"], "money": 2.0 * rows["expert"]},
        "crowd": {"answers": rows["crowd"], "money": pytest.approx(0.03 * rows["crowd"])},
    }
    assert (job.status, job.certificate) == ("done", (0.1, 0.05, ITEMS, 20))
    assert count_wrong(job) <= 20
    assert job.money < job.expert_alone == 2.0 * (ITEMS - 20)
    for call in calls[:-1]:
        price = {"expert": 2.0, "crowd": 0.03}
        assert call.expected_cost >= sum(price[o.source] * o.count for o in call.orders) - 1e-9

    asked = pd.concat(map(read, folder.glob("orders/*-expert.csv")))["task"]
    labels = read(job.labels).set_index("task")
    assert asked.is_unique
    assert set(labels.index[labels["source"] == "expert"]) == set(asked)
    assert labels["label"][asked].tolist() == TRUTH[asked].tolist()


def test_a_crowd_that_is_always_wrong_does_not_break_the_certificate(folder):
    wrong = TRUTH.map({"cat": "dog", "dog": "cat"})
    answers = pd.DataFrame({"task": TASKS, "worker": "w", "label": wrong.to_numpy()})
    job = walk(folder, pacwire.label(folder, answers=answers, epsilon=0.1, seed=1))[-1]
    assert count_wrong(job) <= job.certificate.at_most_wrong == 20
    assert list(job.spent) == ["expert"]
    assert "leaves out 200 answers that the job did not order" in str(job)


@pytest.mark.parametrize(("known", "left"), [(150, 30), (ITEMS, 0)])
def test_labels_that_the_expert_had_given_are_not_counted_as_a_saving(folder, known, left):
    answers = pd.DataFrame({"task": TASKS, "worker": "expert", "label": TRUTH.to_numpy()})
    job = walk(folder, start(folder, sources=[EXPERT], answers=answers.head(known)))[-1]
    assert job.money == job.expert_alone == 2.0 * left
    assert "saved" not in str(job)


@pytest.mark.slow
def test_items_without_an_answer_are_labelled_too(folder):
    job = walk(folder, start(folder, sources=None, answers=earlier_answers().head(30)))[-1]
    assert count_wrong(job) <= 20


def test_the_experts_order_is_shuffled_and_shows_no_cheap_label(folder):
    shown = items(note="=HYPERLINK(1)", guess=TRUTH.to_numpy())
    job = start(
        folder, items=shown, drop="guess", sources=None, answers=earlier_answers(), epsilon=0.05
    )
    order = read(job.orders[0].file)
    assert list(order) == ["task", "note", "worker", "label"]
    assert set(order["note"] + order["worker"] + order["label"]) == {"'=HYPERLINK(1)expert"}
    assert not order["task"].is_monotonic_increasing


def test_the_seed_is_drawn_once_and_kept(tmp_path):
    first, second = (start(tmp_path / name, seed=None) for name in "ab")
    assert first.orders[0].file.read_bytes() != second.orders[0].file.read_bytes()
    order = first.orders[0].file.read_bytes()
    shutil.rmtree(tmp_path / "a" / "orders")
    assert start(tmp_path / "a", seed=None).orders[0].file.read_bytes() == order


@pytest.mark.parametrize("budget", [0, 1.99, 40, 111.11])
def test_a_budget_is_never_passed_and_the_certificate_says_what_it_bought(folder, budget):
    calls = walk(folder, start(folder, budget=budget, epsilon=0.02))
    job = calls[-1]
    assert job.status == "budget-spent"
    assert job.money <= budget
    assert job.certificate.epsilon > 0.02
    assert count_wrong(job) <= job.certificate.at_most_wrong
    assert "weaker than the 2% asked for, because the budget ran out" in job.statement


@pytest.mark.slow
def test_a_larger_budget_continues_the_job(folder):
    stopped = walk(folder, start(folder, budget=40))[-1]
    assert pacwire.label(folder).to_dict() | {"notes": []} == stopped.to_dict() | {"notes": []}
    job = walk(folder, pacwire.label(folder, budget=1000))[-1]
    assert (job.status, job.certificate.at_most_wrong) == ("done", 20)
    assert pd.concat(map(read, folder.glob("orders/*-expert.csv")))["task"].is_unique


@pytest.mark.slow
def test_late_answers_cannot_take_a_job_over_its_budget(folder):
    first = start(folder, budget=100)
    walk(folder, pacwire.label(folder, close_batch=1))
    job = pacwire.label(folder, answers=[fill(order) for order in first.orders])
    assert job.answers["late"] > 0
    assert job.money <= 100


def test_a_budget_below_the_open_orders_needs_the_batch_to_be_closed(folder):
    start(folder)
    with pytest.raises(pacwire.InputError, match="also give --close-batch 1"):
        pacwire.label(folder, budget=0)
    assert pacwire.label(folder, budget=0, close_batch=1).status == "budget-spent"


@pytest.mark.slow
def test_an_expert_who_skips_items_is_not_asked_again_and_the_certificate_allows_for_it(folder):
    def skip_many(order):
        rows = fill(order)
        return rows.assign(label=rows["label"].mask(rows["task"] < "0080", "Skip"))

    job = walk(folder, start(folder, sources=None), skip_many)[-1]
    assert pd.concat(map(read, folder.glob("orders/*.csv")))["task"].is_unique
    assert count_wrong(job) <= job.certificate.at_most_wrong
    assert job.certificate.epsilon > 0.1
    assert "because the expert skipped" in job.statement


def test_an_edited_file_of_labels_is_not_replaced(folder):
    job = walk(folder, start(folder, budget=10))[-1]
    job.labels.write_text("mine")
    again = pacwire.label(folder)
    assert (job.labels.read_text(), len(read(again.labels))) == ("mine", ITEMS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"epsilon": 0.2}, "fixed --epsilon at 0.1"),
        ({"delta": 0.2}, "fixed --delta"),
        ({"seed": 2}, "fixed --seed"),
        ({"classes": "cat,dog"}, "fixed --classes"),
        ({"items": items().head(100)}, "fixed the items"),
        ({"sources": [EXPERT | {"price": 1}, CROWD]}, "fixed the sources"),
        ({"close_batch": 2}, "no batch 2"),
    ],
)
def test_a_later_call_cannot_change_the_terms(folder, change, message):
    start(folder)
    journal = (folder / "journal.jsonl").read_bytes()
    with pytest.raises(pacwire.InputError, match=message):
        start(folder, **change)
    assert (folder / "journal.jsonl").read_bytes() == journal


@pytest.mark.parametrize(
    ("terms", "message"),
    [
        ({"items": None}, "needs --items"),
        ({"epsilon": 5}, "--epsilon must be above 0 and below 1"),
        ({"budget": np.nan}, "--budget must be"),
        ({"sources": [CROWD]}, "needs trusted = true"),
        ({"classes": "cat,Cat"}, "two or more different"),
        ({"items": items(Label="cat")}, "give --drop Label"),
        ({"items": pd.DataFrame({"text": ["a b", "c d"]})}, "holds the items' ids"),
        ({"items": pd.DataFrame({"task": ["a", "a"], "x": [1, 2]})}, "different rows for task 'a'"),
        ({"items": pd.DataFrame({"task": ["a", ""], "x": [1, 2]})}, "needs an id"),
        ({"answers": "missing.csv"}, "missing.csv"),
        ({"answers": earlier_answers(), "source": "exprt"}, "Did you mean 'expert'"),
    ],
)
def test_a_bad_first_call_leaves_nothing(folder, terms, message):
    with pytest.raises(pacwire.InputError, match=message):
        start(folder, **terms)
    assert not folder.exists()


def test_a_folder_with_other_files_is_left_alone(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    with pytest.raises(pacwire.InputError, match="new or empty folder"):
        start(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["labels.csv"]


def test_a_job_of_format_1_can_be_finished_and_a_later_format_is_refused(folder):
    shutil.copytree(ROOT / "tests" / "stored" / "job-format-1", folder)
    stored = {path: path.read_bytes() for path in folder.glob("orders/*")}
    shutil.rmtree(folder / "orders")
    job = pacwire.label(folder)
    assert job.orders
    assert all(order.file.read_bytes() == stored[order.file] for order in job.orders)
    assert count_wrong(walk(folder, job)[-1]) <= 20

    (folder / "job.json").write_text('{"format": 2}')
    with pytest.raises(pacwire.InputError, match="has format 2"):
        pacwire.label(folder)


@pytest.mark.slow
def test_the_command_takes_the_sample_reviews_to_labels_a_report_and_a_model(
    cli, tmp_path, monkeypatch, all_outputs
):
    monkeypatch.chdir(tmp_path)
    truth = read(SAMPLES / "reviews-truth.csv").set_index("task")["label"]
    marked_up = truth.replace("positive", "<b>positive</b>")
    arguments = ["--items", SAMPLES / "reviews.csv", "--seed", 0]
    for _ in range(9):
        status, out, errors = cli("label", "job", *arguments, "--json")
        assert status == 0, errors
        if (job := json.loads(out))["status"] != "waiting":
            break
        [order] = job["orders"]
        rows = read(order["file"])
        assert (len(rows), job["labels"], job["certificate"]) == (order["count"], None, None)
        rows.assign(label=rows["task"].map(marked_up)).to_csv(order["file"], index=False)
        arguments = ["--answers", order["file"]]

    assert job["certificate"] == {"epsilon": 0.05, "delta": 0.05, "items": 800, "at_most_wrong": 40}
    assert (read(job["labels"])["label"].to_numpy() != marked_up.to_numpy()).sum() <= 40
    assert job["spent"]["expert"]["money"] < 0.6 * job["expert_alone"]
    page = (tmp_path / job["report"]).read_text()
    assert "at most 40 of the 800 labels" in page
    assert "&lt;b&gt;positive" in page
    assert cli("predict", job["model"], SAMPLES / "reviews.csv", "--out", "new.csv")[0] == 0
    assert (read("new.csv")["prediction"].to_numpy() == marked_up.to_numpy()).mean() > 0.85


@pytest.mark.slow
def test_a_large_job_trains_its_model_on_a_sample(cli, folder, monkeypatch, all_outputs):
    monkeypatch.setattr("pacwire.jobs.outcome.MOST_TRAINING_VALUES", 60)
    table = items(size=np.arange(ITEMS) + 1000 * (TRUTH == "dog").to_numpy())
    known = table[["task"]].assign(worker="expert", label=TRUTH.to_numpy())
    job = walk(folder, pacwire.label(folder, items=table, answers=known))[-1]
    assert any("learned from 60 of the items" in note for note in job.notes)
    table.to_csv(folder / "new.csv", index=False)
    assert cli("predict", job.model, folder / "new.csv", "--out", folder / "out.csv")[0] == 0
    assert (read(folder / "out.csv")["prediction"].to_numpy() == TRUTH.to_numpy()).mean() > 0.9
