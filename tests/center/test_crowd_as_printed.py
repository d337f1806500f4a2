"""`options.as_printed` for the crowd algorithms, against counts worked out from the papers."""

import math

import numpy as np
import pytest
from helpers import once, successes, trials

from pacwire.center.crowd import interleaving
from pacwire.learning.line import StepFunction

PRINTED = {"options.as_printed": True, "epsilon": 0.02}
SMALL = PRINTED | {"world.workers": 120, "world.experts": 6, "world.noise": 0.2}
ACCURACY = 1 - (6 * 0.02 + 114 * 0.2) / 120
THIRD = 0.05 / 3


def m(epsilon, delta, eta=0):
    return math.ceil((1 + math.log(1 / delta)) / (epsilon * (1 - 2 * eta) ** 2))


def k(points, delta, accuracy):
    """From Lemma 9: 2 exp(-k (2a - 1)² / 2) for each point, and odd."""
    return math.ceil(2 * math.log(2 * points / delta) / (2 * accuracy - 1) ** 2) | 1


def labels_by_phase(result):
    return {phase: cost.labels for phase, cost in result.phases.items()}


def test_the_baseline_gives_all_of_delta_to_each_step_whatever_votes_are_asked_for():
    result = once("adversaries", "vote-all", PRINTED | {"options.votes": "lead"})
    points = m(0.02, 0.05)
    assert result.cost.labels == points * k(points, 0.05, 0.7) == result.predicted["labels"]


def test_three_step_pays_for_votes_and_tests_separately():
    result = once("experts", "three-step", SMALL | {"options.slack": 0.1})
    tests = math.ceil(2 * math.log(120 / THIRD) / 0.24**2)
    assert labels_by_phase(result) == {
        "gold": tests * k(tests, THIRD, ACCURACY),
        "select": 120 * tests,
        "learn": m(0.02, THIRD, 0.02 + 0.24),
    }
    assert result.cost.labels == result.predicted["labels"]


def test_every_worker_takes_every_test_of_lemma_12():
    result = once("perfect-worker", "three-step", SMALL | {"world.experts": 1})
    assert result.phases["select"].labels == 120 * math.ceil(4 * math.log(120 / THIRD))
    assert result.details["selected_error"] == 0


def test_several_workers_are_selected_by_optmai():
    result = once("experts", "three-step", SMALL | {"options.top": 4})
    assert len(result.details["selected"]) == 4
    assert result.phases["select"].labels <= result.details["selection_budget"]


def test_theorem_22_tests_overall_error_and_allows_no_slack():
    rates = {"world.expert_noise": 0.02, "world.expert_noise_on_positives": 0.1}
    result = once("experts", "three-step", SMALL | rates)
    assert result.phases["select"].labels == 120 * math.ceil(2 * math.log(120 / THIRD) / 0.22**2)
    assert result.phases["learn"].labels == m(0.02, THIRD, 0.1)


def test_lemma_24_chooses_k_and_breaks_the_task_limit():
    result = once("task-limit", "three-step", SMALL | {"options.task_limit": 200})

    def right_hand_side(top):
        log, margin = math.log(1 / THIRD), 0.96**2
        return 2 * log / (0.02 * margin) / (200 - 2 * 120**0.7 / margin * (1 + log / top))

    top = len(result.details["selected"])
    assert right_hand_side(top) <= top
    assert right_hand_side(top - 1) > top - 1
    assert max(result.load.values()) > 200
    assert (
        once("task-limit", "three-step", SMALL | {"options.task_limit": 50}).status == "infeasible"
    )


def test_interleaving_uses_the_slides_sizes():
    result = once("adversaries", "interleaving", PRINTED)
    size = 2 * m(math.sqrt(0.02), 0.05 / 6)
    labels = labels_by_phase(result)
    assert labels["first"] == labels["third"] == size * k(size, 0.05 / 6, 0.7)
    assert (result.details["filtered"], result.details["disputed"]) == (m(0.02, 0.05), size)
    assert result.phases["filter"].rounds <= 3  # ln(1/ε) rounds up to 5 workers: 1, then 2 and 2


def test_the_printed_third_phase_never_ends_if_the_hypotheses_agree(monkeypatch):
    monkeypatch.setattr(interleaving, "MAX_DRAWS_WITHOUT_DISPUTE", 10_000)
    h = StepFunction(np.array([5]))
    result = once("adversaries", lambda net: interleaving.draw_until_disputed(net, h, h, 10))
    assert (result.status, "does not end" in result.notes[0]) == ("infeasible", True)


def test_printed_pruning_bans_half_of_alpha_each_time():
    result = once("pruning", "interleaving", PRINTED | {"epsilon": 0.1, "world.workers": 100})
    assert result.details["golden_bound"] == math.ceil(2 * (1 / 0.2 - 4 / 3))
    assert 1 <= result.cost.golden_queries <= result.details["golden_bound"]


@pytest.mark.parametrize(
    ("scenario", "protocol", "settings"),
    [
        ("experts", "random-worker", SMALL),
        ("experts", "vote-all", SMALL),
        ("experts", "three-step", SMALL),
        ("adversaries", "interleaving", PRINTED),
    ],
)
def test_each_says_that_it_ran_as_printed_and_learns(scenario, protocol, settings):
    results = trials(scenario, protocol, 10, settings)
    assert all(result.details["as_printed"] for result in results)
    assert successes(results) >= 8
