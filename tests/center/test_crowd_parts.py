"""Crowds, sizes and votes, against values worked out apart from the code."""

import numpy as np
import pytest
from helpers import once
from scipy.stats import binom

from pacwire.center.crowd import interleaving
from pacwire.center.crowd.steps import asymmetric, pruning, votes
from pacwire.center.crowd.steps.worker_pool import Vote, WorkerPool
from pacwire.learning import sizes
from pacwire.learning.line import StepFunction
from pacwire.trials.prepare import prepare

PLAIN = {"world.experts": 0, "world.threshold": 0}  # every true label is 1
ALWAYS_ONE, ALWAYS_ZERO = StepFunction(np.array([0])), StepFunction(np.array([], int))


def observe(scenario, settings, look):
    """What `look(net)` returns inside a trial, and the trial's result."""
    seen = []
    result = once(scenario, lambda net: seen.append(look(net)), settings)
    return seen[0] if seen else None, result


def open_vote(net, points):
    return Vote(WorkerPool(net), net.draw(points))


def ask_all(ballot, count):
    ballot.ask(np.arange(len(ballot)), count)
    return ballot


@pytest.mark.parametrize(
    ("eta", "valid", "practical"), [(0, 3942, 400), (0.1, 12674, 625), (0.4, 109167, 9990)]
)
def test_sample_sizes(eta, valid, practical):
    assert sizes.vc_size(1, 0.01, 0.05, eta) == valid
    assert sizes.practical_size(1, 0.01, 0.05, eta) == practical


@pytest.mark.parametrize(("workers", "asked", "error"), [(1000, 11, 0.246502), (25, 99, 0.153768)])
def test_a_majority_errs_at_the_binomial_tail(workers, asked, error):
    size = min(workers, asked)
    assert binom.sf(size // 2, size, 0.4) == pytest.approx(error, abs=1e-6)
    settings = PLAIN | {"world.workers": workers}
    ballot, result = observe(
        "experts", settings, lambda net: ask_all(open_vote(net, 40_000), asked)
    )
    assert (~ballot.majority).mean() == pytest.approx(error, abs=0.007)
    assert result.cost.labels == 40_000 * size == len(ballot.collect_answers())


def test_a_lead_vote_is_a_gamblers_ruin():
    settings = PLAIN | {"world.noise": 0.3, "options.votes": "lead"}
    assert votes.lead_size(1, 0.1, 0.7) == 3
    labels, result = observe(
        "experts", settings, lambda net: votes.vote(open_vote(net, 50_000), 0.1, 0.7, total=1)
    )
    assert (~labels).mean() == pytest.approx(27 / 370, abs=0.004)
    assert result.cost.labels / 50_000 == pytest.approx(3 * (1 - 54 / 370) / 0.4, rel=0.02)


def test_an_unknown_accuracy_vote_needs_no_accuracy():
    settings = PLAIN | {"world.noise": 0.2, "options.votes": "unknown"}
    labels, result = observe(
        "experts", settings, lambda net: votes.vote(open_vote(net, 500), 0.05, float("nan"))
    )
    assert labels.all()
    assert 64 < result.cost.labels / 500 < 256


@pytest.mark.parametrize("rule", ["fixed", "lead", "unknown"])
def test_a_small_noisy_crowd_is_a_status(rule):
    result = once("experts", "vote-all", PLAIN | {"world.workers": 25, "options.votes": rule})
    assert (result.status, result.success) == ("crowd-too-small", False)
    assert "the crowd has 25" in result.notes[0]


@pytest.mark.parametrize("rule", ["fixed", "lead", "unknown"])
@pytest.mark.parametrize("workers", [1, 7])
def test_no_crowd_with_a_perfect_majority_is_too_small(rule, workers):
    settings = {"world.workers": workers, "options.votes": rule, "epsilon": 0.01}
    assert once("adversaries", "interleaving", settings).success


def test_vote_all_costs_m_times_k():
    assert once("adversaries", "vote-all", {"epsilon": 0.01}).cost.labels == 469 * 123


@pytest.mark.parametrize(("h", "kept"), [(ALWAYS_ONE, 0.153), (ALWAYS_ZERO, 0.637)])
def test_filter_keeps_mistakes_and_drops_the_rest(h, kept):
    def look(net):
        return interleaving.filter_points(open_vote(net, 50_000), np.arange(50_000), h, 3)

    rows, _ = observe("adversaries", {"world.threshold": 0}, look)
    assert len(rows) / 50_000 == pytest.approx(kept, abs=0.007)


def test_the_slides_filter_is_too_short():
    def kept(length):
        def look(net):
            rows = np.arange(100_000)
            return interleaving.filter_points(open_vote(net, len(rows)), rows, ALWAYS_ONE, length)

        return len(observe("adversaries", {"world.threshold": 0}, look)[0]) / 100_000

    assert kept(11) == pytest.approx(0.028, abs=0.003)
    assert kept(interleaving.filter_length(0.7, 1e-4)) < 0.01


def test_formulas():
    assert votes.vote_size(383, 0.05 / 3, 1 - 0.3924) == 435
    assert asymmetric.flip_chance(0.1, 0.3) == pytest.approx(1 / 6)
    assert asymmetric.flipped_rate(0.1, 0.3) == pytest.approx(0.25)
    assert pruning.max_restarts(0.2) == 30
    assert prepare("mixed", None, None).world.setting.accuracy == pytest.approx(0.7)


@pytest.mark.parametrize("rates", [(0.1, 0.3), (0.3, 0.1)])
@pytest.mark.parametrize("truth", [0, 1])
def test_flipping_makes_noise_symmetric(rates, truth):
    rng = np.random.default_rng(0)
    noisy = (rng.random(100_000) < rates[truth]) != truth
    assert (asymmetric.flip(noisy, rates, rng) != truth).mean() == pytest.approx(0.25, abs=0.005)


def mistakes(scenario, settings, seed=0):
    crowd = prepare(scenario, "random-worker", settings).world.populate(seed)
    workers, points = np.meshgrid(np.arange(len(crowd.rates)), np.arange(4000) << 20)
    wrong = crowd.answer(workers.ravel(), points.ravel()) != crowd.task.target.predict(
        points.ravel()
    )
    return crowd, wrong.reshape(workers.shape)


@pytest.mark.parametrize(
    ("scenario", "settings"),
    [
        ("experts", {"world.noise": [0.1, 0.3]}),
        ("experts", {"world.noise": {"uniform": [0.1, 0.4]}, "world.difficulty": 0.5}),
        ("experts", {"world.noise": {"beta": [2, 5]}}),
        ("asymmetric", {}),
        ("adversaries", {}),
        ("pruning", {}),
        ("mixed", {}),
    ],
)
def test_workers_err_as_often_as_the_evaluator_thinks(scenario, settings):
    crowd, wrong = mistakes(scenario, settings | {"world.workers": 40})
    assert wrong.mean(axis=0) == pytest.approx(crowd.true_errors(), abs=0.04)
    assert np.ptp(crowd.true_errors()) > 0.1


def test_hard_points_make_workers_err_together():
    def spread(difficulty):
        settings = PLAIN | {"world.workers": 100, "world.difficulty": difficulty}
        return mistakes("experts", settings)[1].mean(axis=1).std()

    assert spread(0) == pytest.approx((0.24 / 100) ** 0.5, rel=0.1)
    assert spread(0.3) > 0.2


def test_a_part_time_worker_answers_once_an_appearance():
    settings = {"world.availability": 0.25}
    _, result = observe("experts", settings, lambda net: net.label(3, net.draw(10_000)))
    assert result.cost.rounds == pytest.approx(40_000, rel=0.03)
    assert result.phases["main"] == result.cost
    assert result.load == {"3": 10_000}


def test_golden_queries_are_true_and_counted_apart():
    labels, result = observe(
        "adversaries", {"world.threshold": 0.5}, lambda n: n.golden([0, 2**31])
    )
    assert labels.tolist() == [False, True]
    assert (result.cost.golden_queries, result.cost.labels, result.cost.total_bits) == (2, 0, 0)
