"""Simulated crowds that label points of a line."""

from typing import ClassVar, Literal

import numpy as np

from pacwire.errors import InputError
from pacwire.experiments.worlds.synthetic import GridBits
from pacwire.experiments.worlds.world import Rate, Terms, World, require_memory
from pacwire.learning import Grid, Thresholds
from pacwire.learning.line import Steps
from pacwire.learning.sample import Weights
from pacwire.players.crowd import Crowd
from pacwire.players.distributions import Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import CrowdSetting
from pacwire.protocol.options import Count, PositiveCount, Section, Sizes
from pacwire.randomness import generator, key

BYTES_PER_WORKER = 50


class ExpertsWorld(Section):
    """A random threshold, and a few experts hidden among noisy workers."""

    default_sizes: ClassVar[Sizes] = "practical"
    kind: Literal["experts"]
    workers: PositiveCount = 1000
    experts: Count = 20
    expert_noise: Rate = 0.02
    noise: Rate = 0.4
    bits: GridBits = 32

    def build(self, terms: Terms) -> World:
        top = terms["options"].top
        for name, count in ("world.experts", self.experts), ("options.top", top):
            if count > self.workers:
                raise InputError(f"{name} is {count:,}, but world.workers is {self.workers:,}.")
        needed = self.workers * BYTES_PER_WORKER
        require_memory(terms["limits"], needed, f"{self.workers:,} workers")
        rates, space = np.sort(self._rates()), Grid(2**self.bits)
        setting = CrowdSetting(
            **terms,
            space=space,
            hypotheses=Thresholds(space.size),
            workers=self.workers,
            mean_noise=float(rates.mean()),
            best_noise=float(rates[:top].mean()),
        )
        return World(setting, self._populate)

    def _rates(self) -> Weights:
        return np.where(np.arange(self.workers) < self.experts, self.expert_noise, self.noise)

    def _populate(self, seed: int) -> Crowd:
        target = Steps(generator(seed, "target").integers(0, 2**self.bits, 1))
        rates = generator(seed, "rates").permutation(self._rates())
        return Crowd(Synthetic(Uniform(0, 2**self.bits), target), rates, key(seed, "answers"))
