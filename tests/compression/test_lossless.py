"""The codec that `send-all` is charged by."""

import lzma

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pacwire.learning import Column, Sample, Vectors
from pacwire.learning.labels import BINARY, label_space
from pacwire.protocol.compression.lossless import compress_rows, decompress_rows


def numbers(count):
    return Vectors((Column(),) * count)


def bit_patterns(sample):
    return sorted(zip(sample.labels.tolist(), map(bytes, sample.points), strict=True))


def assert_round_trip(sample, space, labels):
    coded = compress_rows(sample, space, labels)
    decoded = decompress_rows(coded, space, labels)
    assert (coded.count, decoded.labels.dtype) == (len(sample), sample.labels.dtype)
    assert bit_patterns(decoded) == bit_patterns(sample)
    return 8 * len(coded.code)


@given(arrays(np.uint32, st.tuples(st.integers(0, 30), st.integers(1, 4))), st.integers(2, 5))
def test_any_bit_pattern_comes_back(patterns, classes):
    labels = label_space(classes)
    sample = Sample(patterns.view(np.float32), labels.cast(np.arange(len(patterns)) % classes))
    assert_round_trip(sample, numbers(patterns.shape[1]), labels)


def test_special_values_come_back_beside_decimals():
    special = [np.nan, -np.nan, 0.0, -0.0, np.inf, -np.inf, 1e-45, 3.4e38, 1 / 3, -999, 0.1, -2.75]
    rng = np.random.default_rng(0)
    many = rng.integers(-(10**6), 10**6, 70_000) / 100  # too many for an index of two bytes
    points = np.float32([rng.choice(special, 70_000), many, rng.integers(300, size=70_000)]).T
    space = Vectors((Column(), Column(), Column(300, categorical=True)))
    assert_round_trip(Sample(points, rng.random(70_000) < 0.5), space, BINARY)


@pytest.mark.parametrize("decimals", [0, 2, 20])
def test_it_is_shorter_than_xz_of_the_columns(decimals):
    rng = np.random.default_rng(0)
    points = rng.normal(0, 5, (2000, 5)).round(decimals).astype(np.float32)
    bits = assert_round_trip(Sample(points, points[:, 0] > 0), numbers(5), BINARY)
    assert bits < 8 * len(lzma.compress(points.T.tobytes()))


def test_a_row_outside_the_space_is_refused():
    with pytest.raises(ValueError, match="whole numbers below"):
        compress_rows(Sample(np.float32([[3]]), np.array([True])), Vectors((Column(3),)), BINARY)


def test_columns_with_few_values_cost_little_beside_one_with_many():
    rng = np.random.default_rng(0)
    many, flags = rng.normal(size=(2000, 1)), rng.integers(2, size=(2000, 6))

    def bits(points):
        sample = Sample(np.float32(points), np.zeros(len(points), bool))
        return assert_round_trip(sample, numbers(points.shape[1]), BINARY)

    # Sorted by the flags first, the rows pay about a bit for each. Sorted by them last, 1.25.
    assert bits(np.hstack([many, flags])) - bits(many) < 1.1 * flags.size
