"""With `options.as_printed`, costs equal the thesis's formulas, written out again here."""

import math
from statistics import fmean

import numpy as np
import pytest
from helpers import TINY, once, successes, trials

import pacwire
from pacwire.center.collaborative import boosting, personalized
from pacwire.center.collaborative.steps import reservoir
from pacwire.center.collaborative.steps.cn_test import CNTest
from pacwire.center.collaborative.steps.reservoir import Reservoir
from pacwire.protocol import Player, message
from pacwire.trials.prepare import prepare

PRINTED = {"options.as_printed": True}
LINE = {"epsilon": 0.1, "world": {"kind": "intervals", "players": 5, "intervals": 3}}
FROM_THE_THESIS = [
    "local",
    "send-all",
    "personalized",
    "centralized",
    "boosting",
    "agnostic-boosting",
    "personalized-boosting",
    "personalized-agnostic",
]


def m(complexity, epsilon, delta, eta=0.0):
    margin = 1 - 2 * math.sqrt(eta * (1 - eta))
    return math.ceil((complexity + math.log(1 / delta)) / (epsilon * margin))


def test_algorithm_4_sizes_by_the_mean_noise_and_tests_at_the_printed_size():
    noise = [0, 0.1, 0.2, 0.3, 0.05]
    result = once(LINE, "personalized", PRINTED | {"world.noise": noise, "options.test": "safe"})
    delta = 0.1 / (2 * math.log2(5))
    tests = [math.ceil(32 * math.log(5 / delta) / (0.1 * (1 - 2 * eta))) for eta in noise]
    assert result.details["passes"] == 1
    assert [player.examples_sent for player in result.players] == [
        math.ceil(m(6, 0.1 / 4, delta, fmean(noise)) / 5)
    ] * 5
    assert result.cost.test_draws == sum(tests)
    assert result.cost.other_bits == 5


@pytest.mark.parametrize(("k", "passes"), [(2, 1), (3, 2), (4, 2), (5, 3), (8, 3), (9, 4)])
def test_algorithm_4_gives_up_after_log_k_passes_and_never_doubles(k, passes):
    starved = {"world.groups": [k], "world.points": 5000, "options.sizes": "practical"}
    result = once(TINY, "personalized", PRINTED | starved | {"options.multiplier": 0.001})
    share = math.ceil(m(5, 0.1 / 4, 0.1 / (2 * math.log2(k))) / k)
    assert (result.status, result.details["passes"]) == ("unassigned", passes)
    assert result.cost.examples_sent == passes * k * share
    assert "ran out" in result.notes[-1]


def printed_learner_and_test_option(net):
    personalized.personalize(net, test=CNTest)


def test_the_printed_test_in_algorithm_4s_file_is_the_test_option_of_that_name():
    settings = PRINTED | {"world.noise": 0.3, "options.test": "printed"}
    settings |= {"options.multiplier": 0.01, "world.intervals": 30}
    for ours, theirs in zip(
        trials(LINE, "personalized", 4, settings),
        trials(LINE, printed_learner_and_test_option, 4, settings),
        strict=True,
    ):
        assert (ours.cost, ours.details, ours.players) == (
            theirs.cost,
            theirs.details,
            theirs.players,
        )


def test_as_printed_misses_epsilon_under_unequal_noise_and_the_default_does_not():
    world = {"world.groups": [1, 1], "world.points": 200, "world.noise": [0, 0.47]}
    assert successes(trials(TINY, "personalized", 3, world)) == 3
    assert successes(trials(TINY, "personalized", 3, world | PRINTED)) == 0


@pytest.mark.parametrize(("noise", "tested_at"), [([0, 0], 0.9), ([0, 0.1], 0.9 / 6)])
def test_algorithms_3_and_5_take_t_rounds_of_printed_fast_tests(noise, tested_at):
    world = {"world.groups": [2], "world.points": 1, "world.noise": noise}
    result = once(TINY, "centralized", PRINTED | world | {"epsilon": 0.9, "delta": 0.9})
    t = 150 * math.ceil(math.log(2 / 0.9))
    tests = [math.ceil(32 * math.log(100) / (tested_at * (1 - 2 * eta))) for eta in noise]
    share = math.ceil(m(math.log(2), 0.9 / 96, 0.9 / (4 * t), fmean(noise)) / 2)
    assert result.success
    assert result.cost.test_draws == t * sum(tests)
    assert result.cost.examples_sent == t * 2 * share
    assert result.cost.other_bits == t * 2
    assert result.cost.examples_drawn == result.predicted["examples_drawn"]


def test_algorithm_6_never_stops_early():
    result = once(LINE, "boosting", PRINTED | {"options.step": "adaptive", "options.rounds": 2})
    rounds = math.ceil(math.log(2 / 0.1) / math.log(2 / math.sqrt(3)))
    assert result.cost.examples_drawn == 5 * math.ceil(m(6, 0.1, 0.1) / 5)
    assert result.cost.examples_sent == rounds * 24 == result.predicted["examples_sent"]
    assert result.cost.other_bits == rounds * 5 * (5 + 64) == result.predicted["other_bits"]


@message
class SendTrueTotal:
    def answer(self, me: Player) -> boosting.StaleTotal:
        return boosting.StaleTotal(Reservoir.of(me).weights.sum())


def sent_and_true_totals(net):
    sizes = net.share(boosting.reservoir_sizes, net.share(reservoir.uniform_mixture))
    totals = reservoir.fill_reservoirs(net, sizes)
    sent, true = [], [totals[0]]
    for _ in range(5):
        h = reservoir.learn_weak_hypothesis(net, totals, 2, boosting.Resample)
        sent.append(net.broadcast(boosting.ReweightAsPrinted(h))[0].total)
        true.append(net.broadcast(SendTrueTotal())[0].total)
    net.report(sent=sent, true=true)


def test_algorithm_6_sends_the_totals_of_the_round_before():
    details = once(LINE, sent_and_true_totals, PRINTED).details
    v = details["true"]  # the sums of v_1, v_2, ..., and v_0 is v_1
    assert len(np.unique(v)) > 3
    assert details["sent"] == pytest.approx([v[0], *v[:4]])


@pytest.mark.parametrize(
    ("protocol", "inside_the_logarithm"),
    [("personalized-boosting", 5 / 0.1), ("personalized-agnostic", 5)],
)
def test_algorithms_7_and_8_use_their_own_printed_tests(protocol, inside_the_logarithm):
    result = once(LINE, protocol, PRINTED | {"world.intervals": 1})
    delta = 0.1 / (2 * math.log2(5))
    assert (result.success, result.details["passes"]) == (True, 1)
    assert result.cost.test_draws == 5 * math.ceil(320 * math.log(inside_the_logarithm / delta))


@pytest.mark.parametrize("protocol", ["local", "send-all"])
def test_the_printed_baselines_take_no_union_bound(protocol):
    assert once(LINE, protocol, PRINTED).cost.examples_drawn == 5 * m(6, 0.1, 0.1)


@pytest.mark.parametrize("protocol", FROM_THE_THESIS)
def test_a_result_says_whether_it_ran_as_printed(protocol):
    small = {"epsilon": 0.9, "delta": 0.9, "world.players": 2, "world.intervals": 1}
    printed, default = once(LINE, protocol, small | PRINTED), once(LINE, protocol, small)
    assert printed.details["as_printed"] is True
    assert printed.notes[0].startswith("Run as printed: ")
    assert ("as_printed" in default.details, default.notes) == (False, [])


@pytest.mark.parametrize("protocol", ["local-doubling", "robust"])
def test_a_protocol_that_is_not_in_the_thesis_ignores_the_option_and_says_so(protocol):
    found = pacwire.run(TINY, protocols=protocol, settings=PRINTED, backend="inprocess")
    assert found.notes == ["No chosen protocol reads options.as_printed, so it changes nothing."]
    assert found.results[0].transcript == once(TINY, protocol).transcript


def test_noise_earns_a_warning():
    [note] = prepare(LINE, "personalized", PRINTED | {"world.noise": 0.1}).header.notes
    assert "too small under label noise" in note


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("blocks --protocol centralized", "limits."),
        ("blocks --protocol personalized --set limits.draws=1000000", "limits.draws"),
        ("blocks --protocol personalized --set world.groups=[1]", "none for one player"),
        ("digits --protocol personalized", "set options.sizes to 'practical'"),
    ],
)
def test_what_cannot_run_as_printed_is_refused(refused, arguments, cause):
    assert cause in refused("run", *arguments.split(), "--set", "options.as_printed=true")
