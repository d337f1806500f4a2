"""Lossless compression of a table's rows: sort them, store them column by column, and apply LZMA.

This is what `send-all` is charged. The values come back bit for bit, NaN and −0.0 included. The
order of the rows does not come back, because it says nothing about the table and would cost bits.

As in Parquet, a column is stored as a dictionary of its distinct values and an index for each row.
A column of mostly different binary fractions, such as an embedding, is stored as it is.
"""

import lzma
from typing import Any

import msgpack
import numpy as np
from numpy.typing import NDArray

from pacwire.learning import Classes, Sample, Vectors
from pacwire.learning.sample import Indices
from pacwire.protocol.collaborative.bulk import CodedRows

Floats = NDArray[np.float32]
MOST_DECIMALS = 6
LARGEST_INTEGER = 2**53  # that float64 holds exactly
# Raw LZMA2 has no header. `lc` and `pb` are 0 because the bytes are not text and not aligned.
FILTERS = [{"id": lzma.FILTER_LZMA2, "preset": 6, "dict_size": 2**20, "lc": 0, "pb": 0}]


def compress_rows(sample: Sample, space: Vectors, labels: Classes) -> CodedRows:
    """Compress labelled rows without loss.

    Args:
        sample: The rows. Their numbers are 32-bit, as everywhere in a `Vectors` space.
        space: The columns of the table.
        labels: Its classes.

    Returns:
        The number of rows and their bytes, ready to be a field of a message.

    Example:
        >>> import numpy as np
        >>> from pacwire.learning import Classes, Column, Sample, Vectors
        >>> rows = Sample(np.float32([[2.5], [1.5]] * 500), np.array([2, 0] * 500))
        >>> space, labels = Vectors((Column(),)), Classes(3)
        >>> coded = compress_rows(rows, space, labels)
        >>> len(coded.code) < 60
        True
        >>> decompress_rows(coded, space, labels).points[[0, -1]].tolist()
        [[1.5], [2.5]]
    """
    if not len(sample):
        return CodedRows(0, b"")
    # Packing refuses a point or a label that lies outside its space.
    points = space.unpack(space.pack(sample.points))
    classes = labels.unpack(labels.pack(sample.labels), len(sample))
    columns = [classes.astype(np.float32), *np.ascontiguousarray(points.T)]

    encoded = [_dictionary_encode(column) for column in columns]
    dictionaries = [dictionary for dictionary, _ in encoded]
    order = _column_order(dictionaries)
    rows = np.lexsort([encoded[j][1] for j in reversed(order)])
    body = b"".join(_to_bytes(encoded[j][1][rows], dictionaries[j]) for j in order)
    data = msgpack.packb(dictionaries) + body
    return CodedRows(len(sample), lzma.compress(data, lzma.FORMAT_RAW, filters=FILTERS))


def decompress_rows(coded: CodedRows, space: Vectors, labels: Classes) -> Sample:
    """Recover the rows that `compress_rows` was given.

    Args:
        coded: What `compress_rows` returned.
        space: The columns of the table.
        labels: Its classes.

    Returns:
        The same rows, sorted. See `compress_rows` for an example.
    """
    table = np.empty((coded.count, 1 + len(space.columns)), np.float32)
    if coded.count:
        stream = msgpack.Unpacker(max_buffer_size=0)
        stream.feed(lzma.decompress(coded.code, lzma.FORMAT_RAW, filters=FILTERS))
        dictionaries = stream.unpack()
        for j in _column_order(dictionaries):
            data = stream.read_bytes(coded.count * _index_type(dictionaries[j]).itemsize)
            table[:, j] = _column_from_bytes(data, dictionaries[j])
    return Sample(table[:, 1:].copy(), labels.cast(table[:, 0]))


# A dictionary is (decimals, integers, bit patterns), or None for a column that is stored as it is.
# Its first values are the integers over 10^decimals, and its other values have the bit patterns.
# Both lists ascend, and are stored as the differences between neighbours.
Dictionary = tuple[int, list[int], list[int]] | None


def _dictionary_encode(column: Floats) -> tuple[Dictionary, Indices]:
    """A column's dictionary, and each row's index in it. With none, each row's bit pattern."""
    patterns, indices = np.unique(column.view(np.uint32), return_inverse=True)
    values = patterns.view(np.float32)
    decimals = max(range(MOST_DECIMALS + 1), key=lambda d: _as_decimals(values, d)[1].sum())
    integers, is_decimal = _as_decimals(values, decimals)
    if (~is_decimal).sum() > len(column) / 2:
        return None, column.view(np.uint32)
    order = np.lexsort([np.where(is_decimal, integers, patterns), ~is_decimal])
    differences = [
        np.diff(np.sort(part).astype(np.int64), prepend=0).tolist()
        for part in (integers[is_decimal], patterns[~is_decimal])
    ]
    return (decimals, differences[0], differences[1]), order.argsort()[indices]


def _as_decimals(values: Floats, decimals: int) -> tuple[Indices, NDArray[np.bool_]]:
    """The values times 10^decimals as integers, and which of them that gives back exactly."""
    with np.errstate(invalid="ignore"):
        scaled = np.rint(values.astype(np.float64) * 10**decimals)
    integers = np.where(np.abs(scaled) < LARGEST_INTEGER, scaled, 0).astype(np.int64)
    exact = _from_decimals(integers, decimals).view(np.uint32) == values.view(np.uint32)
    return integers, exact


def _from_decimals(integers: Indices, decimals: int) -> Floats:
    return np.asarray(integers / 10**decimals, np.float32)


def _size(dictionary: Dictionary) -> int:
    """How many values an index can take."""
    return 2**32 if dictionary is None else len(dictionary[1]) + len(dictionary[2])


def _index_type(dictionary: Dictionary) -> np.dtype[Any]:
    narrowest: np.dtype[Any] = np.min_scalar_type(_size(dictionary) - 1)
    return narrowest.newbyteorder("<")


def _column_order(dictionaries: list[Dictionary]) -> list[int]:
    """The label, then the columns with the fewest values: sorting by them makes long runs."""
    return [0, *sorted(range(1, len(dictionaries)), key=lambda j: _size(dictionaries[j]))]


def _to_bytes(indices: Indices, dictionary: Dictionary) -> bytes:
    narrow = indices.astype(_index_type(dictionary))
    if dictionary is None:  # byte by byte, because the exponents repeat and the fractions do not
        return narrow.view(np.uint8).reshape(len(narrow), -1).T.tobytes()
    return narrow.tobytes()


def _column_from_bytes(data: bytes, dictionary: Dictionary) -> Floats:
    if dictionary is None:
        return np.frombuffer(np.frombuffer(data, np.uint8).reshape(4, -1).T.tobytes(), "<f4")
    decimals, integers, patterns = dictionary
    values = np.concatenate(
        [
            _from_decimals(np.cumsum(integers, dtype=np.int64), decimals),
            np.cumsum(patterns, dtype=np.int64).astype(np.uint32).view(np.float32),
        ]
    )
    column: Floats = values[np.frombuffer(data, _index_type(dictionary))]
    return column
