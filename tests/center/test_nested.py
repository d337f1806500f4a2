"""The world in which personalized learning needs log k passes."""

import math

import numpy as np
import pytest
from helpers import successes, trials

from pacwire.learning.line import StepFunction
from pacwire.trials.prepare import prepare


@pytest.mark.parametrize(("k", "passes"), [(4, 1), (24, 2), (160, 3), (1100, 4)])
def test_each_sevenfold_in_k_adds_a_pass(k, passes):
    results = trials("nested", "personalized", 2, {"world.players": k})
    assert successes(results) == 2
    assert {result.details["passes"] for result in results} == {passes}
    assert passes <= math.floor(math.log2(k + 1))  # so no pass had a doubled sample


@pytest.mark.parametrize("player", [0, 3])
def test_the_exact_error_is_the_share_of_mistakes(player):
    world = prepare("nested", "local", {"world.players": 4, "world.intervals": 5}).world
    source, rng = world.populate(0)[player], np.random.default_rng(0)
    radius = source.distribution.radius
    moved = StepFunction((source.target.cuts + rng.integers(-2 * radius, 2 * radius, 10))[:-1])
    sampled = source.for_testing(rng, 200_000).error_of(moved)
    assert source.score(moved, 0.05, rng) == (pytest.approx(sampled, abs=0.003), "exact")
    assert sampled > 0.03


def test_the_largest_world_still_has_a_radius():
    largest = {"world.players": 5000, "world.intervals": 1000}
    assert prepare("nested", "personalized", largest).world.populate(0)[0].distribution.radius >= 1
