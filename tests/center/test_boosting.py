import math

import numpy as np
import pytest
from helpers import TINY, mean, once, successes, trials
from hypothesis import example, given
from hypothesis import strategies as st

import pacwire
from pacwire.center.collaborative import agnostic_boosting, boosting
from pacwire.center.collaborative.steps import reservoir
from pacwire.center.collaborative.steps.lazy_projection import LazyProjection
from pacwire.center.collaborative.steps.projection import project
from pacwire.center.collaborative.steps.reservoir import Reservoir
from pacwire.learning import majority_of
from pacwire.learning.line import StepFunction
from pacwire.protocol import Player, Rounded, message
from pacwire.trials.prepare import prepare

EXACT = {"options.weight_bits": 64, "options.projection": "exact"}
COARSE = {"epsilon": 0.01}


def test_algorithm_7_sends_thirty_times_fewer_examples():
    plain, boosted = (trials("intervals", p, 4) for p in ("personalized", "personalized-boosting"))
    assert successes(plain) == successes(boosted) == 4
    assert {result.cost.examples_sent for result in plain} == {177_536}
    assert 30 * mean(boosted, "examples_sent") <= 177_536
    assert once("intervals", "personalized", COARSE).cost.examples_sent == 17_760


@pytest.mark.slow
def test_algorithm_8_sends_six_times_fewer_bits_under_noise():
    noisy = {"world.noise": 0.001}
    plain, boosted = (
        trials("intervals", name, 3, noisy) for name in ("personalized", "personalized-agnostic")
    )
    assert successes(boosted) == 3
    assert 10 * mean(boosted, "examples_sent") <= mean(plain, "examples_sent")
    assert 6 * mean(boosted, "total_bits") <= mean(plain, "total_bits")


@pytest.mark.parametrize(("step", "reals"), [("fixed", 2), ("adaptive", 3)])
@pytest.mark.parametrize("width", [6, 10, 64])
def test_boosting_costs_what_a_count_by_hand_says(step, reals, width):
    result = once(
        "intervals", "boosting", COARSE | {"options.step": step, "options.weight_bits": width}
    )
    rounds = result.phases["learn"].rounds
    assert result.success
    assert result.cost.examples_drawn == 16 * math.ceil(math.ceil(400 * (40 + math.log(10))) / 16)
    assert result.cost.examples_sent == 160 * rounds
    assert result.cost.other_bits == rounds * 16 * (8 + reals * width)


@pytest.mark.slow
def test_long_servedio_defeats_adaboost_and_not_the_agnostic_booster():
    assert once("long-servedio", "boosting").worst_error > 0.2
    assert once("long-servedio", "agnostic-boosting").worst_error < 0.02


@message
class Facts:
    numbers: tuple[float, ...]


@message
class ShowWeights:
    def answer(self, me: Player) -> Facts:
        return Facts(tuple(Reservoir.of(me).weights))


@message
class SetWeights:
    weights: tuple[float, ...]

    def answer(self, me: Player) -> None:
        me.memory["reservoir"] = Reservoir(None, np.array(self.weights), None)


def chosen_cap(setting):
    return setting.options.custom["cap"]


def projected(parts, cap, projection=project):
    def protocol(net):
        net.ask(dict(enumerate(map(SetWeights, map(tuple, parts)))))
        with net.phase("project"):
            projection(net, net.players, net.share(chosen_cap))
        net.report(
            weights=[w for reply in net.broadcast(ShowWeights()).values() for w in reply.numbers]
        )

    settings = {"world.groups": [len(parts)], "options.custom.cap": cap}
    result = once(TINY, protocol, settings)
    return np.array(result.details["weights"]), result.phases["project"]


def projected_by_sorting(weights, cap):
    ranked = np.sort(weights)[::-1]
    for clipped in range(len(ranked)):
        scale = (1 - cap * clipped) / ranked[clipped:].sum()
        if scale * ranked[clipped] <= cap * (1 + 1e-12):
            return np.minimum(cap, scale * weights)
    raise AssertionError("infeasible")


WEIGHTS = st.lists(st.floats(1e-9, 1) | st.sampled_from([0.1, 0.5]), max_size=12)


@given(st.lists(WEIGHTS, min_size=1, max_size=5).filter(any), st.floats(0.05, 0.95))
@example([[0.5], [0.1, 0.3], [], [0.1]], 0.75)
def test_the_distributed_projection_equals_a_sorting_one_for_any_split(parts, kappa):
    weights, n = np.concatenate(parts), len(parts)
    cap = 1 / (kappa * len(weights))
    got, cost = projected(parts, cap)
    assert got == pytest.approx(projected_by_sorting(weights, cap), rel=1e-6)
    passes = (cost.rounds - 2) // 2
    assert passes <= 1 + math.log(len(weights), 4 / 3)
    assert cost.other_bits == 64 * (2 * n + passes * (5 * n + 1) + 1)


def test_projection_check_values():
    assert projected([[0.5, 0.1], [0.3, 0.1]], 1 / 3)[0] * 6 == pytest.approx([2, 1, 2, 1])
    assert projected([[0.3, 0.2], [0.3, 0.2]], 1 / 3)[0] == pytest.approx([0.3, 0.2, 0.3, 0.2])


def test_the_lazy_projection_is_within_a_tenth_of_the_cap():
    got, _ = projected([[0.3, 0.05], [0.15, 0.05]], 1 / 3, LazyProjection())
    assert got.max() / got.sum() <= 1 / 3 / 0.9
    assert got[1] == got[3] < got[2] <= got[0]


def tripling_errors(net):
    """Each round's weighted error, and the vote's error on the reservoir after it."""
    held = net.share(boosting.reservoir_sizes, net.share(reservoir.uniform_mixture))
    totals, total, rounds = (
        reservoir.fill_reservoirs(net, held),
        net.share(reservoir.initial_total),
        [],
    )
    for _ in range(12):
        h = reservoir.learn_weak_hypothesis(net, totals, 160, boosting.Resample)
        missed = net.broadcast(boosting.WeighMistakes(h, total))
        reports = net.broadcast(boosting.Reweight(net.share(boosting.fixed_step, h), total))
        totals = {i: report.total for i, report in reports.items()}
        total = net.share(reservoir.grand_total, reports)
        error = np.mean([report.vote_error for report in reports.values()])
        rounds.append([reservoir.grand_total(None, missed), error, net.read(total)])
    net.report(rounds=rounds)


def test_tripling_shrinks_the_reservoir_error_geometrically():
    result = once("intervals", tripling_errors, COARSE | EXACT)
    weak, error, total = np.array(result.details["rounds"]).T
    assert (weak <= 0.25).all()
    assert total == pytest.approx(1 + 2 * weak)
    assert (error <= (math.sqrt(3) / 2) ** np.arange(1, 13)).all()


def test_proved_constants_meet_epsilon_within_the_ceilings():
    settings = {"epsilon": 0.9, "options.sizes": "proved", "world.groups": [2], "world.points": 1}
    setting = prepare(TINY, "local", settings).world.setting
    b = math.ceil(128 * math.log(10)) + 1
    m = math.ceil(32 * (math.log(2) + math.log(4 * b / 0.05)))
    assert agnostic_boosting.constants(setting) == (1 / 8, 0.1, b, m)
    result = once(TINY, "personalized-agnostic", settings)
    assert result.success
    assert result.cost.examples_sent == b * m
    assert result.cost.other_bits <= result.predicted["other_bits"]
    result = once(TINY, "personalized-boosting")
    assert result.success
    assert result.cost.examples_sent <= result.predicted["examples_sent"]


def test_noise_outside_the_assumptions_is_warned_of_or_refused(refused):
    noisy = {"world.noise": 0.2, "options.max_passes": 1, "options.sizes": "practical"}
    ran = pacwire.run(TINY, protocols="personalized-agnostic", settings=noisy, backend="inprocess")
    assert "outside Algorithm 8's assumptions" in ran.notes[0]
    command = ["run", "intervals", "--protocol", "personalized-agnostic", "--set"]
    assert "κ = 4η below 1" in refused(*command, "world.noise=0.25")
    assert "options.weight_bits" in refused(*command, "options.weight_bits=65")


@given(st.floats(2**-28, 16), st.integers(6, 40))
def test_a_rounded_real_fits_its_width_and_stays_close(value, bits):
    wire = Rounded(bits)(None)
    code, zero = wire.pack([value, 0])
    assert code.bit_length() <= wire.price.other_bits == bits
    assert abs(math.log2(wire.unpack(code) / value)) <= 16.001 / (2**bits - 2)
    assert wire.unpack(zero) == 0


@given(st.lists(st.lists(st.integers(0, 20), max_size=5), min_size=1, max_size=6))
def test_a_vote_is_the_majority_and_errs_at_most_twice_its_members(cuts):
    members, points = [StepFunction(np.array(sorted(own), int)) for own in cuts], np.arange(22)
    ones = np.array([h.predict(points) for h in members])
    voted = majority_of(members).predict(points)
    assert (voted == (2 * ones.sum(axis=0) > len(members))).all()
    assert voted.mean() <= 2 * ones.mean()
