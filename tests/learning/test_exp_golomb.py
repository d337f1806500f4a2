import numpy as np
import pytest

from pacwire.learning.exp_golomb import decode_integers, encode_integers


@pytest.mark.parametrize("count", [0, 1, 300])
@pytest.mark.parametrize("scale", [0, 1, 50, 1e11])
def test_numbers_come_back_and_take_the_textbook_length(count, scale):
    values = (scale * np.random.default_rng(0).standard_cauchy(count)).astype(np.int64)
    bits = encode_integers(values)
    padded = np.append(bits, [True, False, True])
    assert decode_integers(padded, count).tolist() == values.tolist()
    unsigned = [2 * each if each >= 0 else -2 * each - 1 for each in values.tolist()]
    by_order = [sum(2 * (u + 2**k).bit_length() - k - 1 for u in unsigned) for k in range(16)]
    assert len(bits) == 4 + min(by_order)
