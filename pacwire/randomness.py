"""Randomness keyed by what it is for, so that order and placement cannot change it."""

import hashlib

import numpy as np


def key(seed: int, *purpose: str | int) -> int:
    """64 bits that depend on the seed and the purpose, and reveal neither."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest())


def generator(seed: int, *purpose: str | int) -> np.random.Generator:
    return np.random.default_rng(key(seed, *purpose))
