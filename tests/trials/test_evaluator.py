"""The referee's bar, just above and just below ε."""

import numpy as np
import pytest
from helpers import once
from pytest import approx

import pacwire
from pacwire.learning import Grid, Sample, Thresholds
from pacwire.learning.finite import Lookup
from pacwire.learning.hypotheses import Constant
from pacwire.learning.line import StepFunction
from pacwire.players.distributions import Block, Uniform
from pacwire.players.sources import SplitRows, Synthetic
from pacwire.protocol import Halt

CELLS = 1000
WORLD = {
    "kind": "custom",
    "distributions": [Uniform(0, CELLS)] * 3,
    "target": StepFunction(np.array([0])),
    "hypotheses": Thresholds(CELLS),
    "space": Grid(CELLS),
}


def keep_given(me):
    custom = me.setting.options.custom
    if (cut := custom["cuts"][me.id]) is not None:
        me.keep(StepFunction(np.array([cut])), accepted=me.id != custom.get("rejects"))


def final_models(net):
    net.locally(keep_given)


@pacwire.register("mixed", aim="mixture")
def hand_out_for_the_mixture(net):
    net.locally(keep_given)


def evaluation(protocol, cuts, **custom):
    result = once({"world": WORLD}, protocol, {"options.custom": {"cuts": cuts, **custom}})
    return result.status, result.success, result.worst_error


def test_the_worst_player_decides():
    assert evaluation(final_models, [0, 100, 3]) == ("ok", True, 0.1)
    assert evaluation(final_models, [0, 101, 3]) == ("ok", False, 0.101)


def test_a_mixture_is_the_mean():
    assert evaluation(hand_out_for_the_mixture, [0, 0, 297]) == ("ok", True, approx(0.099))
    assert evaluation(hand_out_for_the_mixture, [0, 0, 303]) == ("ok", False, approx(0.101))


def test_a_player_left_without_an_accepted_classifier_is_a_failure():
    assert evaluation(final_models, [0, None, 0]) == ("unassigned", False, 0)
    assert evaluation(final_models, [0, 0, 0], rejects=1) == ("unassigned", False, 0)


def give_threshold(net):
    h = StepFunction(np.array([net.setting.options.custom["cut"]]))
    if net.setting.options.custom["halts"]:
        raise Halt("budget-spent", "Cut short.", h)
    return h


@pytest.mark.parametrize(
    ("cut", "halts", "success"), [(640, False, True), (641, False, False), (512, True, False)]
)
def test_a_crowds_classifier(cut, halts, success):
    world = {"world.bits": 10, "world.threshold": 0.5, "epsilon": 0.125}
    result = once(
        "experts", give_threshold, world | {"options.custom": {"cut": cut, "halts": halts}}
    )
    assert (result.success, result.worst_error) == (success, (cut - 512) / 1024)


@pacwire.register("naming", aim="workers")
def naming(net):
    rates = net.label(np.arange(20)[:, None], points := net.draw(2000)) != net.golden(points)
    net.report(selected=np.argsort(rates.mean(axis=1))[: net.setting.options.custom["count"]])


@pytest.mark.parametrize("count", [11, 12, 13])
def test_only_exactly_the_good_workers_are_a_success(count):
    assert once("labelers", naming, {"options.custom.count": count}).success == (count == 12)


def test_a_table_is_scored_on_rows_that_no_player_can_reach():
    parts = (Sample(np.zeros(4), np.arange(4) < ones) for ones in (1, 2, 3))
    assert SplitRows(*parts).score(Constant(False), 0.1, None).error == 0.75


def test_a_sampled_error_rests_on_400_mistakes_at_epsilon():
    class Counting:
        drawn = 0

        def sample(self, rng, count):
            self.drawn += count
            return np.zeros(count)

    source = Synthetic(Counting(), Constant(False))
    source.score(Constant(False), 0.001, None)
    assert source.distribution.drawn == 400_000


@pytest.mark.parametrize(("dummy", "error"), [(False, 0.05), (True, 0.85)])
def test_a_blocks_dummy_point_counts(dummy, error):
    h = Lookup(np.array([True, False, False, False, dummy]))
    assert Block(0, 4, 0.2, 4).disagreement(h, Constant(False)) == approx(error)
