import numpy as np

from pacwire.learning import Column, Sample, Vectors
from pacwire.learning.trees import BoostedTrees


def test_nearly_blank_columns_do_not_stop_a_large_fit():
    rng = np.random.default_rng(0)
    points = np.full((10_100, 41), np.nan, np.float32)
    points[:, 0] = rng.integers(2, size=len(points))
    points[np.arange(40), np.arange(1, 41)] = 1  # some of these fall in the validation set
    rows = Sample(points, points[:, 0] > 0)
    assert rows.error_of(BoostedTrees(Vectors((Column(),) * 41), 2).fit(rows)) == 0


def test_the_order_of_the_rows_changes_nothing():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(10_100, 1)).astype(np.float32)
    rows = Sample(points, rng.random(len(points)) < 0.5)
    trees = BoostedTrees(Vectors((Column(),)), 2)
    first, second = (trees.fit(each).predict_proba(points) for each in (rows, rows[::-1]))
    assert np.array_equal(first, second)
