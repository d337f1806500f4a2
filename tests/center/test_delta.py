"""The arithmetic of each promise. Twenty good seeds could not see a lost δ."""

import math
from collections import defaultdict
from importlib import import_module

import numpy as np
import pytest
from helpers import TINY, once
from pytest import approx
from scipy.stats import binom

from pacwire.center.crowd import interleaving, self_keyed
from pacwire.center.crowd.steps import gold, pruning, selectors, votes
from pacwire.learning import sizes
from pacwire.trials.prepare import prepare

DELTA = 0.1


def levels_of_tests(monkeypatch, protocol, scenario, settings):
    """Every test rejects, so that the protocol spends all the δ that it ever could."""
    file = "steps.cn_test" if protocol == "personalized" else protocol.replace("-", "_")
    module = import_module(f"pacwire.center.collaborative.{file}")
    levels = []

    def rejects(me, h, epsilon, alpha, form=None):
        assert epsilon == me.setting.epsilon
        if not (protocol == "centralized" and alpha == 0.01):  # FAST-TEST certifies nothing
            levels.append(alpha)
        return False

    monkeypatch.setattr(module, "passes_test", rejects)
    once(scenario, protocol, {"delta": DELTA, **settings})
    return levels


@pytest.mark.parametrize(
    ("protocol", "settings", "tests", "share"),
    [
        ("centralized", {"options.max_rounds": 9}, 3 * 5, 1),
        ("local-doubling", {"options.max_passes": 6}, 3 * 6, 1),
        ("robust", {"options.max_passes": 6}, 3 * 6, 1 / 3),
        ("personalized", {"options.max_passes": 2}, 3 * 2, 1 / 2),
        ("personalized", {"options.max_passes": 7}, 3 * 7, 1),
    ],
)
def test_the_levels_of_all_certifying_tests_sum_to_at_most_delta(
    monkeypatch, protocol, settings, tests, share
):
    levels = levels_of_tests(monkeypatch, protocol, TINY, settings)
    assert len(levels) == tests
    assert sum(levels) <= share * DELTA + 1e-12


@pytest.mark.parametrize("protocol", ["local", "send-all"])
def test_a_baseline_gives_each_player_a_kth_of_delta(protocol):
    margin = 1 - 2 * math.sqrt(0.2 * 0.8)
    each = math.ceil((7 * math.log(2) + math.log(3 / DELTA)) / (0.1 * margin))
    assert once(TINY, protocol, {"world.noise": 0.2}).cost.examples_drawn == 3 * each


@pytest.fixture
def spent(monkeypatch):
    """The δ of each vote that is taken, and of each sample that is sized."""
    seen = defaultdict(list)

    def spy(owner, name, place):
        real = getattr(owner, name)

        def spying(*arguments, **named):
            seen[name].append(arguments[place])
            return real(*arguments, **named)

        monkeypatch.setattr(owner, name, spying)

    def run(scenario, protocol, settings):
        prepared = prepare(scenario, protocol, {"delta": DELTA, "epsilon": 0.02, **settings})
        for owner in interleaving, import_module("pacwire.center.crowd.vote_all"):
            spy(owner, "vote", 1)
        spy(gold.Gold, "__init__", 3)
        spy(sizes, "practical_size", 2)
        spy(self_keyed, "upper_limit", 2)
        prepared.play(protocol, 0)
        seen["practical_size"].pop()  # the unit of overhead
        return seen

    return run


def test_vote_all_splits_delta_between_the_votes_and_the_sample(spent):
    seen = spent("adversaries", "vote-all", {})
    assert seen["vote"] + seen["practical_size"] == approx([DELTA / 2] * 2)


def test_interleaving_splits_delta_between_three_votes_and_three_samples(spent):
    seen = spent("adversaries", "interleaving", {})
    assert seen["practical_size"] == approx([DELTA / 6] * 3)
    assert set(seen["vote"]) == {DELTA / 6}


def test_three_step_gives_each_step_a_third(spent):
    seen = spent("experts", "three-step", {"world.noise": 0.2, "world.workers": 100})
    assert seen["__init__"] + seen["practical_size"] == approx([DELTA / 3] * 2)


def test_self_keyed_splits_delta_between_its_certificates_and_its_sample(spent):
    seen = spent("experts", "self-keyed", {})
    certificates = set(seen["upper_limit"]) - {self_keyed.CAUTION}
    assert max(certificates) == approx(DELTA / 8 / 2)
    assert seen["practical_size"][-1] == approx(7 * DELTA / 8)


def test_a_vote_covers_every_point():
    assert votes.vote_size(1000, DELTA, 0.7) == math.ceil(2 * math.log(10_000) / 0.4**2) + 1
    assert votes.lead_size(1000, DELTA, 0.7) == math.ceil(math.log(10_000) / math.log(7 / 3))
    assert pruning.vote_size(50, DELTA, 0.5) == math.ceil(128 * math.log(1000))


def test_pruning_splits_delta_between_its_attempts():
    setting = prepare("pruning", settings={"delta": DELTA}).world.setting
    attempts = 1 + math.ceil(8 * (5 - 4 / 3))
    assert pruning.check_size(setting) == math.ceil(400 * math.log(4 * attempts / DELTA))


def test_the_active_finish_splits_its_delta_between_its_stages(spent):
    seen = spent("experts", "self-keyed", {"options.active": True})
    stages = math.ceil(math.log(1 / 0.04, 3))
    assert seen["practical_size"][-1] == approx(7 * DELTA / 8 / stages)


def test_those_who_learn_alone_in_robust_share_a_third_of_delta():
    result = once(TINY, "robust", {"world.adversaries": 1})
    assert result.cost.examples_drawn == 3 * math.ceil((7 * math.log(2) + math.log(90)) / 0.1)


def test_a_boosting_round_gets_its_part_of_its_passs_delta():
    rounds = math.ceil(math.log(2 / 0.025) / math.log(2 / math.sqrt(3)))
    level = DELTA / (2 * 2) / (2 * rounds)
    size = math.ceil(4 * (7 * math.log(2) + math.log(1 / level)))
    assert once(TINY, "boosting", {"options.rounds": 1}).cost.examples_sent == size


def test_elimination_covers_every_worker_after_any_number_of_tests():
    tests = np.arange(1, 10**5)
    both_tails = 2 * np.exp(-2 * tests * selectors.radius(tests, 50, DELTA) ** 2)
    assert 50 * both_tails.sum() <= DELTA


@pytest.mark.parametrize("events", [0, 3, 40])
def test_an_upper_limit_fails_at_exactly_its_level(events):
    assert binom.cdf(events, 50, sizes.upper_limit(events, 50, 0.01)) == approx(0.01)
