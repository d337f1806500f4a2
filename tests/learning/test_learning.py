import itertools
import math
import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.ensemble import RandomForestClassifier

from pacwire.learning import (
    Column,
    Estimator,
    Grid,
    Halfspaces,
    Intervals,
    Labelings,
    Sample,
    Stumps,
    Thresholds,
    Vectors,
    majority_of,
    sizes,
)

CELLS = 7
LABELLINGS = [np.array(bits) for bits in itertools.product([False, True], repeat=CELLS)]
WEIGHT = st.integers(0, 9).map(float)


def runs_of_ones(table):
    return int(np.diff(table, prepend=False, append=False).sum()) // 2


def loss(predicted, labels, weights):
    return weights[predicted != labels].sum()


@pytest.mark.parametrize(
    ("hypotheses", "is_member"),
    [
        (Thresholds(CELLS), lambda table: (np.sort(table) == table).all()),
        (Intervals(1, CELLS), lambda table: runs_of_ones(table) <= 1),
        (Intervals(2, CELLS), lambda table: runs_of_ones(table) <= 2),
        (Labelings(CELLS), lambda table: True),
    ],
)
@given(st.lists(st.tuples(st.integers(0, CELLS - 1), st.booleans(), WEIGHT), min_size=1))
def test_erm_on_a_grid_equals_brute_force(hypotheses, is_member, rows):
    points, labels, weights = map(np.array, zip(*rows, strict=True))
    members = list(filter(is_member, LABELLINGS))
    learned = hypotheses.fit(Sample(points, labels), weights).predict(np.arange(CELLS))
    assert is_member(learned)
    best = min(loss(table[points], labels, weights) for table in members)
    assert loss(learned[points], labels, weights) == best
    assert hypotheses.log_size == pytest.approx(math.log(len(members)))


@given(
    st.lists(
        st.tuples(
            st.sampled_from([math.nan, -1, 0, 2.5]), st.integers(0, 2), st.booleans(), WEIGHT
        ),
        min_size=1,
    )
)
def test_stump_erm_equals_brute_force(rows):
    number, category, labels, weights = map(np.array, zip(*rows, strict=True))
    points = np.column_stack([number, category]).astype(np.float32)
    questions = [number > cut for cut in (-2, -0.5, 1, 3)] + [category == c for c in range(3)]
    best = min(loss(holds == yes, labels, weights) for holds in questions for yes in (True, False))
    stumps = Stumps(Vectors((Column(), Column(3, categorical=True))))
    learned = stumps.fit(Sample(points, labels), weights)
    assert loss(learned.predict(points), labels, weights) == best


def test_intervals_switch_midway_and_extend_the_outermost_labels():
    sample = Sample(np.array([2, 6, 12]), np.array([True, False, True]))
    predicted = Intervals(2, 16).fit(sample).predict(np.arange(16))
    assert np.flatnonzero(~predicted).tolist() == [4, 5, 6, 7, 8]


@pytest.mark.parametrize(
    "make", [Halfspaces, lambda space: Estimator(RandomForestClassifier(10), space)]
)
def test_heuristic_learners_learn_and_are_deterministic(make):
    points = np.random.default_rng(0).normal(size=(600, 2)).astype(np.float32)
    sample = Sample(points, points.sum(axis=1) > 0)
    hypotheses = make(Vectors((Column(), Column())))
    first, second = (hypotheses.fit(sample[:300]) for _ in range(2))
    assert not hypotheses.exact
    assert sample[300:].error_of(first) < 0.08
    assert (first.predict(points) == second.predict(points)).all()


@pytest.mark.parametrize("container", [list, np.array])
def test_a_vote_follows_its_weights(container):
    labels = np.array([False, True])
    members = [Thresholds(10).fit(Sample(np.array([t - 1, t]), labels)) for t in (2, 5, 8)]
    assert majority_of(members).predict(np.arange(10)).argmax() == 5
    assert majority_of(members, container([1, 1, 3])).predict(np.arange(10)).argmax() == 8


def test_a_point_outside_its_space_cannot_be_packed():
    with pytest.raises(ValueError, match="0 to 7"):
        Grid(8).pack(np.array([8]))
    with pytest.raises(ValueError, match="whole numbers"):
        Vectors((Column(2),)).pack(np.array([[0.5]], np.float32))


def test_sample_sizes_match_their_check_values():
    assert [sizes.noise_margin(eta) for eta in (0, 0.1, 0.2)] == pytest.approx([1, 0.4, 0.2])
    assert [sizes.vc_size(1, 0.01, 0.05, eta) for eta in (0, 0.1, 0.4)] == [3942, 12674, 109167]
    assert [sizes.practical_size(1, 0.01, 0.05, eta) for eta in (0, 0.1, 0.4)] == [400, 625, 9990]


def test_threads_are_limited_in_a_library_that_is_loaded_later():
    code = """
from pacwire.learning.estimators import reproducibly
with reproducibly(): pass
import sklearn.ensemble, threadpoolctl
with reproducibly(): print({pool["num_threads"] for pool in threadpoolctl.threadpool_info()})
"""
    environment = os.environ | {"OMP_NUM_THREADS": "3"}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment).strip() == b"{1}"
