"""Bins and scales, and the models that learn from them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from pacwire.learning import Column, Sample, Vectors
from pacwire.learning.metrics import METRICS
from pacwire.learning.models.binning import Quantizer, choose_edges
from pacwire.learning.models.blend import Blend
from pacwire.learning.models.learners import BOOSTING, LINEAR, fit_learner
from pacwire.learning.models.preprocessing import measure_scale
from pacwire.protocol.compression.bin_edges import BinEdges

NORMAL = np.random.default_rng(0).normal(5, 1, 2000).astype(np.float32)
FAR_VALUES = {
    "a code": np.full(100, -999),
    "a common code": np.full(1500, 9999),
    "huge": np.array([-3e38, 1e30, 3e38]),
    "real": np.random.default_rng(1).lognormal(15, 1, 100),
    "a far cluster": np.random.default_rng(1).normal(-1e5, 1, 600),
}


def edges_as_received(values, bins):
    [edges] = BinEdges.encode([choose_edges(np.float32(values), bins)]).decode()
    return edges


@given(arrays(np.float32, st.integers(1, 12), elements=st.floats(width=32, allow_infinity=False)))
def test_with_enough_bins_different_values_stay_apart(values):
    values = np.unique(values[~np.isnan(values)])
    assert edges_as_received(values, 12).searchsorted(values).tolist() == list(range(len(values)))


@pytest.mark.parametrize("far", FAR_VALUES)
def test_far_values_leave_enough_bins_to_the_others(far):
    edges = edges_as_received(np.append(NORMAL, FAR_VALUES[far]), 32)
    shares = np.bincount(edges.searchsorted(NORMAL)) / len(NORMAL)
    assert np.count_nonzero(shares) >= 12
    assert shares.max() < 0.2


def test_a_column_of_mostly_zeros_keeps_its_bins():
    edges = edges_as_received(np.append(np.zeros(50_000), NORMAL), 16)
    assert len(edges) >= 13
    assert 0 < edges[0] < NORMAL.min()


@pytest.mark.parametrize("far", FAR_VALUES)
def test_far_values_hardly_change_a_scale(far):
    scale = measure_scale(np.float32([*NORMAL, *FAR_VALUES[far], np.nan]))
    assert scale == (False, approx(5, abs=0.1), approx(1, abs=0.1))


def test_a_linear_model_of_coarse_bins_is_sharp_on_new_rows():
    points = np.random.default_rng(0).normal(size=(4000, 10)).astype(np.float32)
    labels = points.sum(axis=1) > 0
    edges = {j: edges_as_received(points[:, j], 6) for j in range(10)}
    quantizer = Quantizer(Vectors((Column(),) * 10), edges, frozenset(range(10)))
    binned = quantizer.transform(points)
    model = fit_learner(LINEAR, Sample(binned, labels), quantizer, 2)
    assert np.mean(model.predict_proba(points).argmax(axis=1) != labels) < 0.04
    assert np.mean(model.predict_proba_binned(binned).argmax(axis=1) != labels) > 0.07


def test_blank_and_nearly_blank_columns_do_not_stop_a_large_fit():
    points = np.full((10_100, 21), np.nan, np.float32)
    points[:, 0] = np.arange(len(points)) % 2
    points[np.arange(19), np.arange(1, 20)] = 1
    rows, quantizer = Sample(points, points[:, 0] > 0), Quantizer(Vectors((Column(),) * 21), {})
    predicted = fit_learner(BOOSTING, rows, quantizer, 2).predict_proba(points).argmax(axis=1)
    assert np.array_equal(predicted, rows.labels)


def test_probabilities_are_corrected_for_sampling_by_class():
    rows = Sample(np.zeros((100, 1), np.float32), np.arange(100) < 50)
    quantizer, shares = Quantizer(Vectors((Column(),)), {}), np.array([0.9, 0.1])
    blend = Blend({LINEAR: 1}, rows, quantizer, METRICS["auc"], shares, is_sampled_by_class=True)
    assert blend.predict_proba(rows.points[:1])[0] == approx(shares)
