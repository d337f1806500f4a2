"""Label spaces: what a label costs, how it is packed, and what noise does to it."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.sample import Labels


@dataclass(frozen=True)
class Classes:
    """A label space whose classes are the integers from 0 to `count` − 1.

    Noise replaces a label by one of the other classes, chosen uniformly.

    Attributes:
        count: The number of classes.
    """

    count: int

    @property
    def bits(self) -> int:
        """The bits charged for sending one label."""
        return (self.count - 1).bit_length()

    def cast(self, labels: Labels) -> Labels:
        """Convert class numbers to the array type that this space uses."""
        return np.asarray(labels, np.int64)

    def pack(self, labels: Labels) -> bytes:
        """Encode labels as bytes. A label outside the space raises ValueError."""
        if labels.size and not 0 <= labels.min() <= labels.max() < self.count:
            raise ValueError(f"labels must be from 0 to {self.count - 1}")
        return pack_bits(labels, self.bits)

    def unpack(self, data: bytes, count: int) -> Labels:
        """Decode `count` labels from the bytes that `pack` returned."""
        return self.cast(unpack_bits(data, self.bits, count))

    def corrupt(self, labels: Labels, eta: float, rng: np.random.Generator) -> Labels:
        """Return a copy of the labels in which each is changed with probability `eta`."""
        changed = rng.random(len(labels)) < eta
        return self.cast((labels + changed * rng.integers(1, self.count, len(labels))) % self.count)

    def signal(self, eta: float) -> float:
        """The probability that a noisy label is the true one, minus that of any one other class."""
        return 1 - eta * self.count / (self.count - 1)

    def mistake_rate(self, error: float, eta: float) -> float:
        """The rate at which a classifier with this true `error` disagrees with noisy labels."""
        return eta + self.signal(eta) * error


@dataclass(frozen=True)
class Binary(Classes):
    """The label space of False and True."""

    count: int = 2

    def cast(self, labels: Labels) -> Labels:
        return np.asarray(labels, np.bool_)

    def corrupt(self, labels: Labels, eta: float, rng: np.random.Generator) -> Labels:
        flipped: Labels = labels ^ (rng.random(len(labels)) < eta)
        return flipped


BINARY = Binary()


def label_space(classes: int) -> Classes:
    return BINARY if classes == 2 else Classes(classes)


def pack_bits(values: Labels, bits: int) -> bytes:
    """Encode integers below 2^bits, using exactly `bits` bits for each."""
    if bits == 1:
        return np.packbits(values).tobytes()
    digits = np.empty((len(values), bits), np.uint8)
    for place in range(bits):
        digits[:, place] = (values >> place) & 1
    return np.packbits(digits).tobytes()


def unpack_bits(data: bytes, bits: int, count: int) -> Labels:
    digits = np.unpackbits(np.frombuffer(data, np.uint8), count=count * bits)
    if bits == 1:
        return digits
    values = np.zeros(count, np.int64)
    for place in range(bits):
        values |= digits[place::bits].astype(np.int64) << place
    return values
