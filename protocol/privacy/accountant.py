"""Composing Gaussian releases into (ε, δ), with OpenDP.

A release is known by its noise multiplier: the noise's standard deviation over the most that one
row can change the released vector. OpenDP gives its cost, rho, in zero-concentrated differential
privacy (Bun and Steinke 2016). Costs add, even when each release is chosen after seeing the last.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

# Leaves room for rounding, so that a plan which divides the whole budget stays within it.
SAFETY_FACTOR = 1 + 1e-6


@cache
def gaussian(scale: float) -> Any:
    """OpenDP's measurement that adds discrete Gaussian noise to a vector of whole numbers."""
    import opendp.prelude as dp

    dp.enable_features("contrib")
    vectors = dp.vector_domain(dp.atom_domain(T="i64")), dp.l2_distance(T="f64")
    return dp.m.make_gaussian(*vectors, scale=scale)


@cache
def rho_of(multiplier: float) -> float:
    """The cost of one release."""
    return float(gaussian(multiplier).map(1.0))


def epsilon_of(multipliers: Sequence[float], delta: float) -> float:
    """The ε of all these releases together, at this δ."""
    import opendp.prelude as dp

    if not multipliers:
        return 0.0
    composed = dp.c.make_composition([gaussian(each) for each in multipliers])
    converted: Any = dp.c.make_zCDP_to_approxDP(composed)
    return float(converted.map(1.0).epsilon(delta))


@cache
def noise_multiplier(epsilon: float, delta: float) -> float:
    """The least multiplier at which one release is (ε, δ)-private, with room for rounding."""
    import opendp.prelude as dp

    def is_private(multiplier: float) -> bool:
        return epsilon_of([multiplier], delta) <= epsilon

    return SAFETY_FACTOR * float(dp.binary_search(is_private, bounds=(1e-2, 1e6)))


def rho_allowed(epsilon: float, delta: float) -> float:
    """The total cost that an (ε, δ) budget allows."""
    return rho_of(noise_multiplier(epsilon, delta) / SAFETY_FACTOR)
