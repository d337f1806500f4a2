"""Each crowd protocol's guarantee across seeds, its cost, and how it ends when it cannot go on."""

from dataclasses import replace

import numpy as np
import pytest
from helpers import mean, once, successes, trials

from pacwire import ProtocolError
from pacwire.center.crowd.steps import selectors
from pacwire.players.crowd import Crowd
from pacwire.protocol import CrowdNetwork
from pacwire.trials.prepare import prepare

SMALL = {"epsilon": 0.02, "world.workers": 120, "world.experts": 6, "world.noise": 0.2}
QUICK = SMALL | {"options.votes": "lead"}
COARSE = {"epsilon": 0.02}
VARIANTS = [
    ("experts", "random-worker", SMALL),
    ("experts", "vote-all", QUICK),
    ("experts", "three-step", SMALL),
    ("experts", "three-step", QUICK | {"options.top": 4}),
    ("experts", "three-step", QUICK | {"options.selector": "optmai", "options.top": 4}),
    ("experts", "self-keyed", SMALL),
    ("experts", "self-keyed", {"options.active": True}),
    ("experts", "interleaving", QUICK),
    ("perfect-worker", "three-step", SMALL | {"world.experts": 1}),
    ("asymmetric", "three-step", SMALL | {"world.noise_on_positives": 0.25}),
    ("asymmetric", "three-step", SMALL | {"world.noise_on_positives": 0.1, "options.flip": True}),
    ("task-limit", "three-step", SMALL | {"options.task_limit": 450}),
    ("adversaries", "interleaving", COARSE),
    ("adversaries", "interleaving", COARSE | {"world.gang": "decoy", "options.votes": "lead"}),
    ("adversaries", "interleaving", COARSE | {"options.super_sample": True}),
    ("mixed", "interleaving", COARSE),
    ("pruning", "interleaving", {"epsilon": 0.05, "world.workers": 100}),
    ("labelers", "good-labelers", {}),
]
SEQUENTIAL = [
    ("experts", QUICK | {"options.selector": "successive-elimination", "options.slack": 0.4}),
    ("part-time", SMALL | {"options.slack": 0.45, "world.availability": [1, 0.6]}),
]


@pytest.mark.parametrize(("scenario", "protocol", "settings"), VARIANTS)
def test_each_variant_meets_epsilon(scenario, protocol, settings):
    assert successes(trials(scenario, protocol, 20, settings)) >= 18


@pytest.mark.parametrize(("scenario", "settings"), SEQUENTIAL)
def test_sequential_selection_meets_epsilon(scenario, settings):
    results = trials(scenario, "three-step", 5, settings)
    assert successes(results) == 5
    assert {result.details["selected_error"] for result in results} == {0.02}


def test_an_empty_window_is_refused():
    with pytest.raises(ProtocolError, match="window"):
        once("experts", lambda net: net.draw(5, range(7, 7)))


def test_too_few_labels_miss_epsilon():
    assert successes(trials("experts", "random-worker", 20, {"options.multiplier": 0.01})) < 10


@pytest.mark.parametrize(
    ("scenario", "protocol", "settings"), VARIANTS + [(s, "three-step", o) for s, o in SEQUENTIAL]
)
def test_the_ledger_counts_what_workers_answered_and_nothing_twice(
    scenario, protocol, settings, monkeypatch
):
    asked, answer = [], Crowd.answer

    def spy(self, workers, points):
        asked.append(points * 10**4 + workers)
        return answer(self, workers, points)

    monkeypatch.setattr(Crowd, "answer", spy)
    result, pairs = once(scenario, protocol, settings), np.concatenate(asked)
    assert result.cost.labels == len(pairs) == len(np.unique(pairs))
    assert result.load == {str(w): n for w, n in enumerate(np.bincount(pairs % 10**4)) if n}
    if protocol != "self-keyed":
        assert 1 / 3 < result.cost.labels / result.predicted["labels"] < 3


@pytest.mark.parametrize("settings", [SMALL, {}, {"options.active": True}])
def test_self_keyed_costs_about_its_forecast_when_it_finds_an_expert(settings):
    results = trials("experts", "self-keyed", 20, settings)
    found = [result for result in results if result.details["selected_error"] == 0.02]
    assert len(found) >= 3
    assert 1 / 2 < mean(found, "labels") / results[0].predicted["labels"] < 2


def test_naive_selection_costs_n_times_t():
    phases = once("experts", "three-step").phases
    assert phases["gold"].labels == 383 * 435
    assert phases["gold"].labels + phases["select"].labels == 383_000


def test_elimination_is_the_same_when_part_timers_always_come():
    prepared = prepare("experts", "three-step", SEQUENTIAL[0][1])
    world = prepared.world
    always = replace(
        world,
        setting=replace(world.setting, intermittent=True),
        populate=lambda seed: replace(world.populate(seed), availability=np.ones(120)),
    )
    plain, waiting = (replace(prepared, world=w).play("three-step", 0) for w in (world, always))
    assert (waiting.load, waiting.details) == (plain.load, plain.details)


def test_elimination_never_drops_the_leader():
    accuracy = np.random.default_rng(0).random(50)
    assert selectors._eliminate(np.arange(50), accuracy, 0).tolist() == [accuracy.argmax()]


@pytest.mark.parametrize("top", [1, 7, 60, 100, 120])
def test_optmai_returns_exactly_k_within_its_budget(top):
    result = once(
        "experts", "three-step", QUICK | {"options.selector": "optmai", "options.top": top}
    )
    assert len(set(result.details["selected"])) == top
    if top <= 60:
        assert result.phases["select"].labels <= result.details["selection_budget"]


@pytest.mark.parametrize("protocol", ["three-step", "self-keyed"])
def test_unknown_rates_are_really_not_read(protocol):
    prepared = prepare("unknown-rates", protocol, {"epsilon": 0.02, "world.noise": [0.01, 0.1]})
    blind = replace(prepared.world.setting, mean_noise=np.nan, best_noise=np.nan)
    result = replace(prepared, world=replace(prepared.world, setting=blind)).play(protocol, 0)
    assert result.success
    assert result.details["selected_error"] <= result.details["noise_bound"]


def test_no_load_exceeds_the_task_limit():
    result = once("task-limit", "three-step")
    assert max(result.load.values()) <= 2000 < result.phases["learn"].labels


@pytest.mark.parametrize(
    ("scenario", "protocol", "settings", "status", "bought"),
    [
        ("task-limit", "three-step", {"options.task_limit": 100}, "infeasible", False),
        ("task-limit", "three-step", {"options.task_limit": 400}, "infeasible", True),
        (
            "experts",
            "three-step",
            {
                "options.selector": "perfect-worker",
                "world.noise": 0.3,
                "world.experts": 0,
                "options.slack": 0.05,
            },
            "infeasible",
            True,
        ),
        ("adversaries", "vote-all", {"world.alpha": 0.5}, "infeasible", False),
        ("adversaries", "random-worker", {"world.alpha": 0.2}, "infeasible", False),
        ("mixed", "interleaving", {"world.alpha": 0.4}, "infeasible", False),
        ("mixed", "interleaving", {"world.workers": 140}, "crowd-too-small", True),
        ("labelers", "good-labelers", {"world.experts": 5}, "infeasible", True),
        ("experts", "self-keyed", {"options.budget": 500}, "budget-spent", True),
    ],
)
def test_what_cannot_be_done_is_a_status(scenario, protocol, settings, status, bought):
    result = once(scenario, protocol, settings)
    assert (result.status, result.success, result.cost.labels > 0) == (status, False, bought)
    assert result.notes
    assert result.cost.labels <= settings.get("options.budget", 10**9)


def test_a_rare_class_falls_back_to_random_workers():
    result = once("asymmetric", "three-step", COARSE | {"world.threshold": 0.001})
    assert "random workers" in result.notes[0]
    assert result.success


def test_self_keyed_beats_the_papers_and_notices_when_it_cannot():
    passive = trials("experts", "self-keyed", 20)
    assert mean(passive, "labels") <= 13_000
    assert all(r.details["selected_error"] <= r.details["noise_bound"] for r in passive)
    active = trials("experts", "self-keyed", 20, {"epsilon": 0.0002, "options.active": True})
    assert mean(active, "labels") <= 3000
    no_experts = trials("experts", "self-keyed", 20, {"world.experts": 0})
    assert mean(no_experts, "labels") <= 2 * 99_894
    assert min(map(successes, (passive, active, no_experts))) >= 18


@pytest.mark.slow
def test_interleaving_beats_voting_and_tends_to_a_constant_per_example():
    assert (
        once("adversaries", "vote-all").cost.labels
        > 4 * once("adversaries", "interleaving").cost.labels
    )
    result = once("adversaries", "interleaving", {"epsilon": 2e-5})
    assert result.phases["filter"].labels / (3.9957 / 2e-5) == pytest.approx(12.7, rel=0.02)


@pytest.mark.parametrize("gang", ["always-wrong", "decoy", "region"])
@pytest.mark.parametrize("workers", [200, 20_000])
def test_pruning_bans_no_perfect_worker(gang, workers):
    alpha = 0.2 if workers == 200 else 0.5
    settings = {"world.gang": gang, "world.alpha": alpha, "world.workers": workers, "epsilon": 0.2}
    result = once("pruning", "interleaving", settings)
    assert 1 <= result.cost.golden_queries <= result.details["golden_bound"]
    assert (result.details["perfect_banned"], result.success) == (0, True)


def test_the_evaluator_would_see_a_perfect_worker_banned(monkeypatch):
    golden = CrowdNetwork.golden
    monkeypatch.setattr(CrowdNetwork, "golden", lambda net, points: ~golden(net, points))
    result = once("adversaries", "interleaving", {"world.alpha": 0.2, "epsilon": 0.2})
    assert (result.details["perfect_banned"], result.success) == (200, False)


def test_good_labelers_costs_n_times_s():
    assert once("labelers", "good-labelers").cost.labels == 20 * 3792
