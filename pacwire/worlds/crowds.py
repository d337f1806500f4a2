"""Simulated crowds that label points of a line by a threshold."""

import hashlib
import math
from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import Facts
from pacwire.center.crowd.steps.selectors import Selecting
from pacwire.errors import InputError
from pacwire.learning import Grid, Thresholds
from pacwire.learning.line import Steps
from pacwire.learning.sample import Weights
from pacwire.players.crowd import Crowd, Gang
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import CrowdSetting
from pacwire.protocol.options import Count, PositiveCount, options_of
from pacwire.randomness import generator, key
from pacwire.worlds.rates import Rates, rates_of
from pacwire.worlds.synthetic import GridBits
from pacwire.worlds.world import Rate, Terms, World, WorldSection, require_memory

BYTES_PER_WORKER = 100
Share = Annotated[float, Field(ge=0, le=1)]
Chance = Annotated[float, Field(ge=1e-6, le=1)]
Lies = Callable[[int, np.random.Generator], list[int]]


class CrowdWorld(WorldSection):
    """`threshold` is random unless given. A list of availabilities is dealt at random."""

    family: ClassVar[str] = "crowd"
    workers: PositiveCount = 1000
    threshold: Share | None = None
    availability: Chance | Annotated[list[Chance], Field(min_length=1)] = 1.0
    difficulty: Annotated[float, Field(ge=0, lt=1)] = 0.0
    bits: GridBits = 32

    def _require_room(self, terms: Terms, **counts: int) -> None:
        for name, count in (
            counts | {"options.top": options_of(Selecting, terms["options"]).top}
        ).items():
            if count > self.workers:
                raise InputError(f"{name} is {count:,}, but world.workers is {self.workers:,}.")
        needed = self.workers * BYTES_PER_WORKER
        require_memory(terms["limits"], needed, f"{self.workers:,} workers")

    def _world(self, terms: Terms, rates: Weights, lies: Lies | None = None) -> World:
        """`rates` has a row for 0s and one for 1s, and a column for each worker not in the gang."""
        n = self.workers
        honest = rates.shape[1]
        size = 2**self.bits
        best = rates[
            :,
            rates.max(axis=0).argsort(kind="stable")[: options_of(Selecting, terms["options"]).top],
        ]
        lopsided = (rates[0] != rates[1]).any()
        intermittent = np.min(self.availability) < 1
        setting = CrowdSetting(
            **terms,
            space=Grid(size),
            hypotheses=Thresholds(size),
            workers=n,
            alpha=honest / n,
            mean_noise=float(rates.mean(axis=1).max()),
            best_noise=float(best.max(axis=0).mean()),
            best_by_class=(float(best[0].mean()), float(best[1].mean())) if lopsided else None,
            intermittent=bool(intermittent),
        )

        def populate(seed: int) -> Crowd:
            cut = int(generator(seed, "target").integers(size))
            cut = cut if self.threshold is None else round(self.threshold * size)
            seats = generator(seed, "rates").permutation(n)
            own = np.pad(rates, [(0, 0), (0, n - honest)])[:, seats]
            gang = lies and Gang(
                seats >= honest, Steps(np.sort(lies(cut, generator(seed, "gang"))))
            )
            presence = generator(seed, "presence").permutation(rates_of(self.availability, n))
            return Crowd(
                Synthetic(Uniform(0, size), Steps(np.array([cut]))),
                own[0],
                key(seed, "answers"),
                rates_on_positives=own[1] if lopsided else None,
                gang=gang,
                difficulty=self.difficulty,
                availability=presence if intermittent else None,
            )

        note = "With world.difficulty workers err together, and no vote's guarantee holds."
        digest = hashlib.sha256(rates.round(9).tobytes()).hexdigest()
        notes = [note] if self.difficulty else []
        facts = Facts(adversaries=n - honest, rates=rates.mean(axis=0))
        return World(setting, populate, notes=notes, digest=digest, facts=facts)


class ExpertsWorld(CrowdWorld):
    """A few experts hidden among noisy workers. Rates on 1s are those on 0s, unless given."""

    kind: Literal["experts"]
    experts: Count = 20
    expert_noise: Rate = 0.02
    noise: Rates = 0.4
    expert_noise_on_positives: Rate | None = None
    noise_on_positives: Rates | None = None

    def build(self, terms: Terms) -> World:
        self._require_room(terms, **{"world.experts": self.experts})
        rates = np.empty((2, self.workers))
        experts = self.experts
        rates[:, :experts] = self.expert_noise
        rates[:, experts:] = rates_of(self.noise, self.workers - experts)
        if self.expert_noise_on_positives is not None:
            rates[1, :experts] = self.expert_noise_on_positives
        if self.noise_on_positives is not None:
            rates[1, experts:] = rates_of(self.noise_on_positives, self.workers - experts)
        return self._world(terms, rates)


class AdversariesWorld(CrowdWorld):
    """A share `alpha` of honest workers, perfect unless `noise` is set, and a gang.

    The gang is always wrong, follows a random decoy threshold, or lies inside `region`.
    """

    kind: Literal["adversaries"]
    alpha: Annotated[float, Field(gt=0, le=1)] = 0.7
    noise: Rates = 0.0
    gang: Literal["always-wrong", "decoy", "region"] = "always-wrong"
    region: Annotated[list[Share], Field(min_length=2, max_length=2)] = Field([0.25, 0.75])

    def build(self, terms: Terms) -> World:
        self._require_room(terms)
        honest = max(1, math.ceil(round(self.alpha * self.workers, 6)))
        return self._world(terms, np.tile(rates_of(self.noise, honest), (2, 1)), self._lies)

    def _lies(self, cut: int, rng: np.random.Generator) -> list[int]:
        """Where lying starts and stops."""
        if self.gang == "region":
            return [round(end * 2**self.bits) for end in self.region]
        return [cut, int(rng.integers(2**self.bits))] if self.gang == "decoy" else [0]
