"""The bundled compressors, error feedback, and the price of a code."""

import numpy as np
import pytest
from pytest import approx

from pacwire import InputError
from pacwire.compressors import QSGD, Float32, FourBit, SparseSigns, TopK
from pacwire.protocol.collaborative.bulk import Encoded, encoded
from pacwire.protocol.compression.updates import Encoder, decode

VALUES = np.linspace(-1, 2, 40, dtype=np.float32)


def mean_arrival(compressor, error_feedback=None, times=500):
    encoder = Encoder(compressor, np.random.default_rng(0), error_feedback)
    return sum(decode(compressor, encoder.encode(VALUES), 40) for _ in range(times)) / times


@pytest.mark.parametrize("compressor", [FourBit(), SparseSigns(), TopK()])
def test_what_is_lost_is_carried_forward(compressor):
    assert mean_arrival(compressor) == approx(VALUES, abs=0.08)
    assert mean_arrival(compressor, False, times=2) != approx(VALUES, abs=0.08)


def test_qsgd_is_unbiased_without_error_feedback():
    assert mean_arrival(QSGD(4, 16), False) == approx(VALUES, abs=0.1)
    assert mean_arrival(QSGD(4, 16), False, times=1) != approx(VALUES, abs=0.1)


def test_top_k_keeps_the_largest_and_then_the_earliest():
    code = TopK(0.5).encode(np.float32([1, -3, 1, 2, 1, 0]), None)
    assert TopK(0.5).decode(code, 6).tolist() == [1, -3, 0, 2, 0, 0]
    with pytest.raises(InputError, match="kept is a share"):
        TopK(5)


@pytest.mark.parametrize("compressor", [Float32(), FourBit(), SparseSigns(1), TopK(), QSGD()])
@pytest.mark.parametrize("size", [1, 513])
def test_zeros_come_back_as_zeros(compressor, size):
    code = compressor.encode(np.zeros(size, np.float32), np.random.default_rng(0))
    assert compressor.decode(code, size).tolist() == [0] * size


@pytest.mark.parametrize(
    ("code", "bits"),
    [
        (b"ab\0", 24),
        (np.ones((3, 5), np.bool_), 15),
        ((np.ones(3, np.int8), np.float16(2), 0.5, 7, True), 24 + 16 + 64 + 64 + 1),
        ((np.ones(2, np.float32),), 64),
    ],
)
def test_a_code_costs_its_parts_and_arrives_as_it_was(code, bits):
    codec = encoded()
    [packed] = codec.pack([Encoded(code)])
    assert codec.price_of(packed).other_bits == bits
    np.testing.assert_equal(codec.unpack(packed).code, code)


def test_the_shape_of_an_empty_array_carries_nothing():
    codec = encoded()
    assert codec.unpack(codec.pack([Encoded(np.zeros((0, 12345)))])[0]).code.shape == (0,)
