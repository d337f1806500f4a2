"""A site's own account of its privacy budget, and the noise that it adds."""

import weakref
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from pacwire.learning.sample import Indices, Weights
from pacwire.players.spending_record import Refusal, reserve_budget
from pacwire.protocol.privacy import accountant
from pacwire.protocol.privacy.mechanisms import (
    UNITS_PER_CLIP,
    GaussianSum,
    Released,
    exact_sums,
    rounded,
)
from pacwire.protocol.privacy.rules import Privacy


class PrivacyAccount:
    """`seeded_noise` makes the generator for simulated noise. Secure noise never uses it."""

    def __init__(
        self, rules: Privacy, site: str, seeded_noise: Callable[[], np.random.Generator]
    ) -> None:
        assert rules.epsilon is not None
        self._rules = rules
        self._site = site
        self._rng = seeded_noise() if rules.noise == "seeded" else None
        self._allowed = accountant.rho_allowed(rules.epsilon, rules.delta)
        self._spent = 0.0
        self._issued = weakref.WeakSet[Released]()

    def release(
        self, mechanism: GaussianSum, vectors: ArrayLike, groups: ArrayLike | None
    ) -> Released:
        sums = exact_sums(mechanism, vectors, groups)
        self._spend(accountant.rho_of(mechanism.noise))
        released = rounded(mechanism, self._with_noise(sums, mechanism.noise * UNITS_PER_CLIP))
        self._issued.add(released)
        return released

    def release_test_sums(self, sums: Weights, sensitivity: float) -> Weights:
        """Noisy sums over the site's test rows, once a trial. They may use the whole budget again.

        No row is both a training row and a test row, so the two costs do not add up.
        """
        if not self._spent and self._rules.record:
            reserve_budget(self._rules, self._site)
        # Only the last sum can be a fraction, and rounding moves it by one unit at most.
        deviation = self._rules.noise_multiplier * (sensitivity * UNITS_PER_CLIP + 1)
        whole = np.rint(sums * UNITS_PER_CLIP).astype(np.int64)
        return np.divide(self._with_noise(whole, deviation), UNITS_PER_CLIP, dtype=np.float64)

    @property
    def is_simulated(self) -> bool:
        return self._rng is not None

    def has_issued(self, value: object) -> bool:
        return isinstance(value, Released) and value in self._issued

    def _spend(self, rho: float) -> None:
        if self._spent + rho > self._allowed:
            raise Refusal(
                "budget-spent",
                f"Site {self._site} refused a release that would pass its privacy budget of "
                f"{self._rules.epsilon:g}.",
            )
        if not self._spent and self._rules.record:
            reserve_budget(self._rules, self._site)
        self._spent += rho

    def _with_noise(self, sums: Indices, deviation: float) -> Indices:
        if self._rng is None:
            noisy = accountant.gaussian(deviation)(sums.ravel())
            return np.array(noisy, np.int64).reshape(sums.shape)
        return sums + np.rint(self._rng.normal(0, deviation, sums.shape)).astype(np.int64)
