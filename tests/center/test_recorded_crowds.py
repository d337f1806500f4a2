"""Aggregating and replaying recorded labels."""

import json

import numpy as np
import pandas as pd
import pytest
from helpers import SAMPLES, once

import pacwire
from pacwire.learning.answers import Answers
from pacwire.learning.crowds.dawid_skene import dawid_skene

LABELS, TRUTH = SAMPLES / "labels.csv", SAMPLES / "truth.csv"


def replay(labels=LABELS, **given):
    return {r.protocol: r for r in pacwire.replay(labels, backend="inprocess", **given).results}


def simulated(accuracies, tasks, classes=2):
    rng = np.random.default_rng(0)
    task, worker = np.indices((tasks, len(accuracies))).reshape(2, -1)
    truth = rng.integers(classes, size=tasks)
    wrong = rng.random(len(task)) > np.array(accuracies)[worker]
    label = (truth[task] + wrong * rng.integers(1, classes, len(task))) % classes
    answers = pd.DataFrame({"task": task, "worker": worker, "label": label})
    return answers, pd.DataFrame({"task": range(tasks), "label": truth})


def test_dawid_skene_equals_the_textbook_iteration():
    rows = simulated([0.9, 0.7, 0.5, 0.6], 60, 3)[0].sample(frac=0.8, random_state=0).to_numpy()
    said = np.zeros((60, 4, 3))
    said[tuple(rows.T)] = 1
    beliefs = said.sum(axis=1) / said.sum(axis=(1, 2))[:, None]
    for _ in range(4):
        confusion = np.einsum("tj,twl->wjl", beliefs, said)
        confusion /= confusion.sum(axis=2, keepdims=True)
        beliefs = beliefs.mean(axis=0) * (confusion ** said[:, :, None, :]).prod(axis=(1, 3))
        beliefs /= beliefs.sum(axis=1, keepdims=True)
    fit = dawid_skene(Answers(*rows.T, 60, 4, 3), pooled=False, iterations=4)
    assert fit.beliefs == pytest.approx(beliefs, abs=1e-6)


def test_pooling_helps_when_each_worker_gave_few_labels():
    answers, truth = simulated([0.9, 0.4, 0.4, 0.8, 0.4], 600, classes=6)
    answers["worker"] += 5 * (answers["task"] // 30)
    accuracy = {
        method: pacwire.aggregate(answers, truth=truth, method=method).accuracy
        for method in ("majority", "dawid-skene", "pooled")
    }
    assert accuracy["pooled"] > max(accuracy["majority"], accuracy["dawid-skene"]) + 0.03


def test_intervals_cover_workers_true_accuracies():
    accuracies = np.linspace(0.3, 0.95, 40)
    workers = pacwire.aggregate(simulated(accuracies, 150, 3)[0]).workers
    true = accuracies[workers["worker"].astype(int)]
    assert ((workers["low"] <= true) & (true <= workers["high"])).mean() >= 0.9
    assert (workers["high"] - workers["low"]).max() < 0.2


def test_coin_flippers_are_not_flattered_by_their_own_votes():
    answers, _ = simulated([0.5] * 3, 4000)
    majority = answers.groupby("task")["label"].transform("median")
    assert (answers["label"] == majority).mean() == pytest.approx(0.75, abs=0.01)
    assert (pacwire.aggregate(answers).workers["standing"] == "").all()
    assert pacwire.aggregate(answers).workers["accuracy"].max() < 0.6


def test_very_many_labels_from_one_worker_do_not_overflow():
    found = pacwire.aggregate(simulated([0.9, 0.8, 0.7], 40_000)[0])
    assert found.workers["accuracy"].tolist() == pytest.approx([0.9, 0.8, 0.7], abs=0.02)


def test_gold_informs_and_truth_does_not():
    answers, truth = simulated([0.9, 0.2, 0.2], 200)
    plain, scored = pacwire.aggregate(answers), pacwire.aggregate(answers, truth=truth)
    assert plain.tasks.equals(scored.tasks)
    assert scored.accuracy < 0.2
    assert pacwire.aggregate(answers, truth=truth[80:], gold=truth[:80]).accuracy > 0.85


def test_row_order_changes_nothing():
    shuffled = pd.read_csv(LABELS).sample(frac=0.3, random_state=1)
    for method in "majority", "pooled":
        one, other = (pacwire.aggregate(f, method=method) for f in (shuffled, shuffled[::-1]))
        assert one.to_dict() == other.to_dict()
    assert replay(shuffled) == replay(shuffled[::-1])


def test_the_command_writes_tables_as_text_and_replaces_nothing(cli, refused, tmp_path):
    pd.read_csv(LABELS).replace("w29", "=1+1").to_csv(tmp_path / "in.csv", index=False)
    command = "aggregate", tmp_path / "in.csv", "--truth", TRUTH, "--out", tmp_path / "out"
    document = json.loads(cli(*command, "--json")[1])
    assert document["accuracy"] > 0.95
    workers = pd.read_csv(tmp_path / "out" / "workers.csv")
    assert set(workers["worker"][-4:]) == {"w26", "w27", "w28", "'=1+1"}
    assert pd.read_csv(tmp_path / "out" / "next.csv")["bits"].is_monotonic_decreasing
    assert "Cannot write" in refused(*command)


def test_replay_counts_and_saves():
    results = replay(truth=TRUTH)
    labels = {name: result.cost.labels for name, result in results.items()}
    assert labels.pop("adaptive") < 0.7 * 2100
    assert labels == {"all-labels": 2100, "fixed-redundancy": 900, "best-workers": 300 + 2 * 30}
    assert results["all-labels"].cost.total_bits == 2100 * (9 + 2)
    assert results["all-labels"].load == pd.read_csv(LABELS)["worker"].value_counts().to_dict()
    assert results["adaptive"].accuracy > results["all-labels"].accuracy - 0.015
    truth = pd.read_csv(TRUTH, index_col="task")["label"]
    assert (results["adaptive"].labels == truth).mean() == results["adaptive"].accuracy


def test_the_truth_never_reaches_the_center():
    blind, scored = replay(), replay(truth=TRUTH)
    assert [r.transcript for r in blind.values()] == [r.transcript for r in scored.values()]


def test_a_budget_ends_a_replay_with_the_labels_so_far():
    for result in replay(truth=TRUTH, settings={"options.budget": 350}).values():
        assert (result.status, result.cost.labels) == ("budget-spent", 350)
        assert result.accuracy > 0


@pytest.mark.parametrize("limit", ["limits.bits", "limits.link_bits"])
def test_a_limit_on_bits_ends_a_replay_as_a_budget_does(limit):
    [result] = replay(protocols="all-labels", settings={limit: 1105}).values()
    assert (result.status, result.cost.labels) == ("budget-spent", 1105 // (9 + 2))
    assert f"It stopped at {limit} = 1,105." in result.notes


def test_only_a_recorded_answer_can_be_bought():
    answers = simulated([0.9, 0.8], 5)[0][1:]
    with pytest.raises(pacwire.ProtocolError, match=r"setting\.offers"):
        replay(answers, protocols=lambda net: net.label([0], [0]))


def test_a_classifier_is_scored_on_tasks_that_it_never_saw():
    given = {"truth": TRUTH, "protocols": "all-labels"}
    assert (
        replay(features=SAMPLES / "features.csv", **given)["all-labels"].classifier_accuracy > 0.9
    )
    ids = pd.read_csv(TRUTH).assign(text=lambda frame: frame["task"])[["task", "text"]]
    assert replay(texts=ids, **given)["all-labels"].classifier_accuracy < 0.5
    texts = pd.read_csv(TRUTH).rename(columns={"label": "text"})
    test = pd.DataFrame({"task": ["x", "y"], "text": ["a cat", "a dog"], "label": ["cat", "fox"]})
    held_out = {"test_texts": test[["task", "text"]], "test_truth": test[["task", "label"]]}
    assert replay(texts=texts, **held_out, **given)["all-labels"].classifier_accuracy == 0.5


def test_replay_says_that_no_guarantee_applies(cli):
    _, out, err = cli("replay", LABELS, "--truth", TRUTH, "--backend", "inprocess")
    assert "are measured on these answers, and may differ on others" in err
    assert "best-workers bought 17% of the labels and lost" in out


def test_a_crowd_can_be_fitted_to_a_label_file():
    settings = {"world.experts": 0, "world.noise": {"fit": str(LABELS)}, "epsilon": 0.01}
    assert once("experts", "self-keyed", settings).details["selected_error"] < 0.25


def test_with_no_truth_a_saving_is_scored_against_all_the_labels():
    found = pacwire.replay(SAMPLES / "labels.csv", backend="inprocess")
    [everything], [few] = found.of("all-labels"), found.of("fixed-redundancy")
    assert (everything.accuracy, everything.details["agreement"]) == (None, 1)
    assert few.details["agreement"] == (few.labels == everything.labels).mean() < 1
