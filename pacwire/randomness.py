"""Random streams derived from a seed and a purpose, such as (seed, "player", 3).

Each stream is independent of the others, so results do not depend on the order in which work is
done, or on the process that does it.
"""

import hashlib

import numpy as np


def key(seed: int, *purpose: str | int) -> int:
    """A 64-bit hash of the seed and the purpose."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(key(seed, *purpose))
