import math

import numpy as np
import pytest
from helpers import TINY, mean, once, successes, trials

from pacwire.center.collaborative.personalized import planned_passes
from pacwire.center.collaborative.steps.mixture import Examples, Mixture, erm
from pacwire.learning import Grid, Labelings, Sample
from pacwire.protocol import Setting
from pacwire.protocol.options import Options
from pacwire.trials.prepare import prepare


@pytest.mark.parametrize(
    ("groups", "points", "alone", "learning", "total", "passes"),
    [
        ([15, 1], 1000, 223_440, 55_808, 60_825, 1),
        ([62, 1, 1], 3000, 2_670_016, 333_524, 356_400, 2),
    ],
)
def test_blocks_costs_what_the_formulas_say(groups, points, alone, learning, total, passes):
    world = {"world.groups": groups, "world.points": points}
    local, pooled = once("blocks", "local", world), once("blocks", "send-all", world)
    assert (local.cost.examples_drawn, local.cost.messages, local.cost.total_bits) == (alone, 0, 0)
    assert pooled.cost.examples_drawn == pooled.cost.examples_sent == alone
    assert local.success
    assert pooled.success
    results = trials("blocks", "personalized", 10, world)
    assert successes(results) >= 9
    assert mean(results, "examples_drawn") == pytest.approx(total, rel=0.01)
    for result in results:
        assert result.details["passes"] == passes
        assert result.cost.examples_sent == result.phases["learn"].examples_drawn == learning
        assert result.cost.other_bits == sum(result.details["active_players"])


def test_unequal_noise_still_beats_learning_alone_fivefold():
    noisy = {"world.noise": [0, 0.05, 0.1, 0.2]}
    results = trials("blocks", "personalized", 3, noisy)
    assert successes(results) == 3
    assert 5 * mean(results, "examples_drawn") <= once("blocks", "local", noisy).cost.examples_drawn


@pytest.mark.parametrize("form", ["sequential", "exact", "safe", "printed"])
@pytest.mark.parametrize("protocol", ["personalized", "local-doubling"])
def test_tests_certify_even_from_samples_that_are_far_too_small(protocol, form):
    starved = {"epsilon": 0.05, "options.multiplier": 0.01, "options.test": form}
    starved["world.players"] = 4
    assert successes(trials("intervals", protocol, 5, starved)) == 5


def test_the_evaluator_fails_a_protocol_with_no_test_on_such_samples():
    starved = {"epsilon": 0.05, "options.multiplier": 0.01}
    assert successes(trials("intervals", "local", 5, starved)) == 0


def test_players_left_at_the_limit_are_unassigned_with_their_error():
    result = once("blocks", "personalized", {"options.max_passes": 1})
    assert (result.status, result.success) == ("unassigned", False)
    assert [player.name for player in result.players if not player.assigned] == ["62", "63"]
    assert result.worst_error > 0.05


def test_one_player_needs_one_pass():
    settings = [
        prepare(TINY, "local", {"world.groups": [k]}).world.setting for k in (1, 2, 3, 4, 7)
    ]
    assert list(map(planned_passes, settings)) == [1, 1, 2, 2, 3]
    assert once(TINY, "personalized", {"world.groups": [1]}).success


def test_unequal_noise_needs_weighted_erm():
    setting = Setting(
        epsilon=0.1,
        delta=0.01,
        space=Grid(2),
        hypotheses=Labelings(1),
        noise=(0, 0.49),
        options=Options(sizes="proved"),
    )
    mixture = Mixture(weights={0: 1, 1: 1}, epsilon=0.1, delta=0.01)
    quotas = [mixture.quota(setting, player) for player in (0, 1)]
    assert quotas == [27, 132_445]
    rng, fooled = np.random.default_rng(0), np.zeros(2)
    for _ in range(1000):
        # Only the examples at point 0, where the rival differs from the all-zero target, matter.
        counts = rng.binomial(quotas, [0.1981, 0.002])
        parts = [
            Sample(np.zeros(count, int), rng.random(count) < eta)
            for count, eta in zip(counts, setting.noise, strict=True)
        ]
        plain = setting.hypotheses.fit(Sample.join(parts))
        weighted = erm(setting, dict(enumerate(map(Examples, parts))))
        fooled += [h.predict(np.array([0]))[0] for h in (plain, weighted)]
    assert math.isclose(fooled[0], 250, abs_tol=45)
    assert fooled[1] <= 5
