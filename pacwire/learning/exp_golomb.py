"""Signed whole numbers in an exponential Golomb code, in which small numbers are short.

The numbers 0, −1, 1, −2, … are first mapped to 0, 1, 2, 3, …. In the code of order k, a number u
then takes 2b − k − 1 bits, where b is the length of u + 2ᵏ in binary. The best order is sent first.
All the lengths come before all the digits, so that whole arrays are coded at once.
"""

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices

ORDER_BITS = 4
_ORDERS = np.arange(2**ORDER_BITS)
LARGEST = 2**51  # so that a float64 holds every code exactly


def encode_integers(values: Indices) -> NDArray[np.bool_]:
    """The bits for an array of numbers. The decoder must know how many there are.

    >>> bits = encode_integers(np.array([0, 0, -1, 3]))
    >>> len(bits), decode_integers(bits, 4).tolist()
    (14, [0, 0, -1, 3])
    """
    signed = np.ravel(values).astype(np.int64)
    if np.abs(signed).max(initial=0) > LARGEST:
        raise ValueError("a number is too large to code")
    unsigned = np.where(signed < 0, -2 * signed - 1, 2 * signed)
    lengths_by_order = np.frexp(unsigned + (1 << _ORDERS)[:, None])[1]
    order = int((2 * lengths_by_order.sum(axis=1) - len(unsigned) * _ORDERS).argmin())
    widths = lengths_by_order[order] - 1  # the leading 1 goes without saying

    ends = np.cumsum(widths - order + 1)
    unary = np.zeros(ends.max(initial=0), np.bool_)
    unary[ends - 1] = True
    places = np.arange(widths.max(initial=0))
    digits = ((unsigned + (1 << order))[:, None] >> places) & 1
    header = (order >> np.arange(ORDER_BITS)) & 1
    return np.concatenate([header, unary, digits[places < widths[:, None]]]).astype(np.bool_)


def decode_integers(bits: NDArray[np.bool_], count: int) -> Indices:
    """The first `count` numbers, as a flat array. Any bits after them are ignored."""
    order = int(bits[:ORDER_BITS] @ (1 << np.arange(ORDER_BITS)))
    ends = np.flatnonzero(bits[ORDER_BITS:])[:count] + 1
    widths = np.diff(ends, prepend=0) + order - 1
    places = np.arange(widths.max(initial=0))
    digits = np.zeros((count, len(places)), np.int64)
    digits[places < widths[:, None]] = bits[ORDER_BITS + ends.max(initial=0) :][: widths.sum()]
    unsigned = digits @ (1 << places) + (1 << widths) - (1 << order)
    signed: Indices = np.where(unsigned % 2, -(unsigned + 1) // 2, unsigned // 2)
    return signed
