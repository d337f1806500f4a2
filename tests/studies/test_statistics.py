import numpy as np
import pandas as pd
import pytest
from helpers import TINY, successes, trials
from pytest import approx
from scipy import stats

import pacwire
from pacwire.studies import statistics


@pytest.mark.parametrize(("failures", "count"), [(0, 20), (3, 20), (20, 20), (17, 1000)])
def test_failure_intervals_are_clopper_and_pearsons(failures, count):
    expected = stats.binomtest(failures, count).proportion_ci(method="exact")
    assert statistics.failure_interval(failures, count) == approx(tuple(expected))


def test_mean_and_slope_intervals_are_students():
    x, y = np.array([1, 2, 4, 8, 16]), np.array([3, 13, 45, 200, 760])
    assert statistics.mean_interval(list(y))[1:] == approx(
        tuple(stats.ttest_1samp(y, 0).confidence_interval())
    )
    line = stats.linregress(np.log(x), np.log(y))
    reach = stats.t.ppf(0.975, 3) * line.stderr
    assert statistics.fit_slope(x, y) == approx(
        (line.slope, line.slope - reach, line.slope + reach)
    )


@pytest.mark.parametrize(
    ("met", "expected"), [("yes", [[approx(4), "square", "flat"]]), ("no", [])]
)
def test_curves_cross_where_they_should_unless_one_fails(met, expected):
    rows = [(x, "square", x**2, met) for x in (1, 8)] + [(x, "flat", 16, "yes") for x in (1, 8)]
    summary = pd.DataFrame(rows, columns=["x", "protocol", "cost", "meets_delta"])
    summary = summary.assign(comparable=True)
    assert statistics.crossings(summary, ["x"]).iloc[:, 2:].to_numpy().tolist() == expected


def test_two_trials_give_no_interval():
    assert statistics.mean_interval([1, 3]) == approx((2, np.nan, np.nan), nan_ok=True)


def test_a_sweep_finds_the_slope_of_the_theory():
    vary = {"epsilon": [0.04, 0.02, 0.01]}
    found = pacwire.sweep("experts", vary, protocols="random-worker", backend="inprocess")
    [row] = found.slopes().itertuples()
    assert (row.slope, row.theory) == approx((-1, -1), abs=0.01)


@pytest.mark.slow
def test_the_calibrated_multiplier_meets_delta_and_a_much_smaller_one_does_not():
    settings = {"delta": 0.2, "world.points": 40}
    [found] = pacwire.calibrate(TINY, protocols="local", settings=settings, backend="inprocess")
    assert found.confirmed
    assert found.first_seed >= found.trials
    assert found.cost < found.cost_at_one

    def met(multiplier):
        sizes = {"options.sizes": "practical", "options.multiplier": multiplier}
        return successes(trials(TINY, "local", 100, settings | sizes, seed=5000))

    assert met(found.multiplier) >= 80 > met(found.multiplier / 2)
