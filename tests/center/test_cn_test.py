import numpy as np
import pytest
from scipy.stats import binom

from pacwire.center.collaborative.steps.cn_test import (
    FIXED_SIZES,
    mistakes_allowed,
    safe_size,
    sequential_test,
)
from pacwire.learning.labels import BINARY
from pacwire.learning.line import StepFunction
from pacwire.players.collaborator import BlockExam, Meter, Oracle
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic

ALPHA = 0.001


def failure_rates(form, epsilon, eta):
    """The exact chances of accepting at error ε, and of rejecting at ε/2."""
    size = FIXED_SIZES[form]((1 - 2 * eta) * epsilon, eta, ALPHA)
    allowed = mistakes_allowed(size, (1 - 2 * eta) * epsilon, eta)
    bad, good = (eta + (1 - 2 * eta) * error for error in (epsilon, epsilon / 2))
    return binom.cdf(allowed, size, bad), binom.sf(allowed, size, good)


@pytest.mark.parametrize(
    ("epsilon", "eta", "printed", "false_accept", "exact", "safe"),
    [
        (0.1, 0, 2211, 0.000021, 1251, 2211),
        (0.1, 0.1, 2764, 0.0029, 3387, 6217),
        (0.01, 0.1, 27632, 0.140, 228396, 373019),
    ],
)
def test_the_printed_size_breaks_the_contract_under_noise_and_the_others_keep_it(
    epsilon, eta, printed, false_accept, exact, safe
):
    sizes = [
        FIXED_SIZES[form]((1 - 2 * eta) * epsilon, eta, ALPHA)
        for form in ("printed", "exact", "safe")
    ]
    assert sizes == [printed, exact, safe]
    assert failure_rates("printed", epsilon, eta)[0] == pytest.approx(false_accept, rel=0.03)
    assert (failure_rates("printed", epsilon, eta)[0] > ALPHA) == (eta > 0)
    assert max(*failure_rates("exact", epsilon, eta), *failure_rates("safe", epsilon, eta)) <= ALPHA


def test_fast_test_takes_about_148_over_epsilon():
    assert safe_size(0.001, 0, 0.01) * 0.001 == pytest.approx(148, abs=1)


def exam_at(error, eta, seed):
    meter = Meter()
    meter.restart(10**9)
    oracle = Oracle(
        Synthetic(Uniform(0, 1000), StepFunction(np.array([0]))), eta, seed, 0, BINARY, meter
    )
    return meter, BlockExam(oracle, StepFunction(np.array([round(1000 * error)])))


def test_the_sequential_test_accepts_the_target_after_128_draws():
    meter, exam = exam_at(0, 0, seed=0)
    assert sequential_test(exam, 0.1, 0, ALPHA)
    assert meter.drawn == meter.tested == {0: 128}


@pytest.mark.parametrize("eta", [0, 0.1])
def test_the_sequential_test_keeps_the_contract(eta):
    def accepted(error):
        return sum(
            sequential_test(exam_at(error, eta, s)[1], (1 - 2 * eta) * 0.1, eta, 0.05)
            for s in range(300)
        )

    most = binom.isf(0.001, 300, 0.05)
    assert accepted(0.1) <= most
    assert accepted(0.05) >= 300 - most


@pytest.mark.parametrize("seed", range(5))
def test_the_sequential_test_stops_where_drawing_one_at_a_time_would(seed):
    (meter, fast), (_, slow) = (exam_at(0.07, 0.1, seed) for _ in range(2))
    accepted = sequential_test(fast, 0.08, 0.1, 0.01)
    good, bad, score = 0.14, 0.18, 0
    while abs(score) < np.log(100):
        slow.draw(1)
        right = slow.draws - slow.mistakes
        score = slow.mistakes * np.log(bad / good) + right * np.log((1 - bad) / (1 - good))
    assert (accepted, meter.drawn[0]) == (score < 0, slow.draws)
