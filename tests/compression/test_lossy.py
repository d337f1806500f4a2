"""The codes for binned rows and for model updates."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from pacwire.protocol.compression.binned_rows import AdaptiveCode, BlockCode, sort_rows

SIZES = st.lists(st.sampled_from([2, 3, 9, 256, 257, 70_000]), min_size=1, max_size=3)


@settings(max_examples=30, deadline=None)
@given(SIZES, st.lists(st.integers(0, 40), max_size=3), st.integers(0, 100))
def test_rows_come_back_batch_after_batch(sizes, batches, seed):
    rng, sizes = np.random.default_rng(seed), [3, *sizes]
    sender, receiver = AdaptiveCode(sizes), AdaptiveCode(sizes)
    for count in batches:
        rows = rng.integers(sizes, size=(count, len(sizes)))
        rows[count // 2 :] = rows[: count - count // 2]
        class_counts = rng.integers(3, size=3)  # even a class that was not expected is coded
        decoded = receiver.decode(sender.encode(rows, class_counts), class_counts)
        assert np.array_equal(sort_rows(decoded), sort_rows(rows))


def test_large_groups_come_back_although_the_code_expects_others():
    code, rows = BlockCode(np.zeros((5000, 2), int), [2, 4]), np.tile([1, 3], (8000, 1))
    class_counts = np.array([10**6, 0])
    assert np.array_equal(code.decode(code.encode(rows, class_counts), class_counts), rows)


def test_the_code_pays_for_neither_copied_columns_nor_the_order():
    random = np.random.default_rng(0).integers(16, size=(5000, 6))
    rows = np.column_stack([random[:, 0] % 2, random, 15 - random[:, 2]])
    code = BlockCode(rows[:4000], [2] + [16] * 7)
    entropy = 1000 * 24 - math.log2(math.factorial(1000))
    assert entropy - 50 < 8 * len(code.encode(rows[4000:], np.ones(2)).code) < 1.02 * entropy
