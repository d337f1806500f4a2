import math

import pytest
from helpers import TINY, mean, once, successes, trials

from pacwire.center.collaborative import centralized, on_demand
from pacwire.center.collaborative.steps.cn_test import Verdict
from pacwire.trials.prepare import prepare


def setting_of(scenario, settings=None):
    return prepare(scenario, "local", settings).world.setting


def test_one_classifier_serves_everybody_on_half_the_draws():
    results = trials("blocks", "centralized", 8)
    assert successes(results) == 8
    assert all(len(set(map(id, result.classifiers.values()))) == 1 for result in results)
    assert 2 * mean(results, "examples_drawn") <= 2_670_016


def test_a_weight_is_two_to_the_rejections():
    setting = setting_of(TINY)
    plan = centralized.first_round(setting)
    for verdicts in (True, False, False), (True, True, False), (True, False, False):
        plan = centralized.next_round(setting, plan, dict(enumerate(map(Verdict, verdicts))))
    assert plan.weights == {0: 1, 1: 4, 2: 8}


def test_the_printed_constants_take_t_rounds_and_t_k_bits():
    result = once(
        TINY, "centralized", {"options.constants": "printed", "epsilon": 0.5, "delta": 0.5}
    )
    t = 150 * math.ceil(math.log(3 / 0.5))
    m = math.ceil((7 * math.log(2) + math.log(4 * t / 0.5)) * 96 / 0.5)
    assert result.success
    assert result.cost.other_bits == 3 * t
    assert t * m <= result.cost.examples_sent <= t * (m + 3)


def test_the_round_limit_is_reported_as_failure():
    result = once("blocks", "centralized", {"options.max_rounds": 1})
    assert (result.status, result.success) == ("unassigned", False)


def test_robust_serves_every_honest_player_for_less_than_learning_alone():
    results = trials("liars", "robust", 5)
    assert successes(results) == 5
    assert 2 * mean(results, "examples_drawn") < once("liars", "local").cost.examples_drawn
    quota = math.ceil(8 * (640 * math.log(2) + math.log(50)) / (0.05 * 40))
    assert results[0].cost.examples_sent == 40 * quota
    assert sum(player.error is None for player in results[0].players) == 2


def test_robust_only_learns_alone_among_many_adversaries():
    result = once("liars", "robust", {"world.adversaries": 5})
    assert result.success
    assert (result.cost.messages, result.cost.total_bits) == (0, 0)


def test_robust_says_when_more_lie_than_it_was_told():
    assert once("liars", "robust", {"options.adversaries": 1}).status == "infeasible"


def test_on_demand_takes_exactly_two_t_draws():
    proved = {"epsilon": 0.1, "options.sizes": "proved", "options.multiplier": 1}
    assert 2 * on_demand.horizon(setting_of("rivals", proved)) == 300_900
    steps = 3 * math.ceil(16 * (2 * math.log(3) + 27 * math.log(30)) / 0.9**2 / 3)
    cost = once("rivals", "on-demand", proved | {"epsilon": 0.9}).cost
    assert cost.examples_drawn == cost.examples_sent == 2 * steps
    assert cost.other_bits == 2 * steps + 3 * 64


@pytest.mark.slow
def test_on_demand_protects_the_player_whom_pooling_sacrifices():
    assert successes(trials("rivals", "on-demand", 4)) == 4
    assert successes(trials("rivals", "send-all", 20)) < 20


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("blocks --protocol on-demand", "small enough to list"),
        ("liars --set world.noise=0.1", "neither noise"),
        ("liars --set world.adversaries=4", "each choice of 4 players"),
        ("blocks --protocol centralized --set options.constants=printed", "limits."),
    ],
)
def test_a_protocol_that_cannot_run_is_refused(refused, arguments, cause):
    assert cause in refused("run", *arguments.split())
