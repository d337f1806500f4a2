"""Collaborators with made-up distributions, for which the referee knows every error exactly."""

from functools import partial
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.errors import InputError
from pacwire.experiments.worlds.world import (
    BYTES_PER_COLLABORATOR,
    Noise,
    Terms,
    World,
    deal,
    require_memory,
)
from pacwire.learning import Grid, Intervals, Labelings
from pacwire.learning.finite import Lookup
from pacwire.learning.line import Steps
from pacwire.players.distributions import Block, Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import Setting
from pacwire.protocol.options import PositiveCount, Section, Sizes
from pacwire.randomness import generator

GridBits = Annotated[PositiveCount, Field(le=52)]


class BlocksWorld(Section):
    """Each group of players puts mass 4ε on its own block of points, and the rest on a dummy."""

    default_sizes: ClassVar[Sizes] = "proved"
    kind: Literal["blocks"]
    groups: list[PositiveCount] = Field([62, 1, 1], min_length=1)
    points: PositiveCount = 3000
    noise: Noise = 0.0

    def build(self, terms: Terms) -> World:
        if self.points < len(self.groups):
            raise InputError(f"world.points must be at least {len(self.groups)}, one a group.")
        k = sum(self.groups)
        # Each player may keep a classifier of its own, at a byte a point.
        needed = k * BYTES_PER_COLLABORATOR + (min(k, 10**4) + 32) * self.points
        require_memory(terms["limits"], needed, f"{k:,} players on {self.points:,} points")
        space, hypotheses = Grid(self.points + 1), Labelings(self.points)
        setting = Setting(**terms, space=space, hypotheses=hypotheses, noise=deal(self.noise, k))
        return World(setting, partial(self._populate, min(1.0, 4 * terms["epsilon"])))

    def _populate(self, mass: float, seed: int) -> list[Synthetic]:
        target = Lookup(np.append(generator(seed, "target").random(self.points) < 0.5, False))
        edges = [self.points * i // len(self.groups) for i in range(len(self.groups) + 1)]
        blocks = [Synthetic(Block(*ends, mass, self.points), target) for ends in pairwise(edges)]
        return [block for block, size in zip(blocks, self.groups, strict=True) for _ in range(size)]


class IntervalsWorld(Section):
    """A random union of intervals. Each player is uniform on its own half of the line."""

    default_sizes: ClassVar[Sizes] = "practical"
    kind: Literal["intervals"]
    players: PositiveCount = 16
    intervals: PositiveCount = 20
    bits: GridBits = 32
    noise: Noise = 0.0

    def build(self, terms: Terms) -> World:
        needed = self.players * BYTES_PER_COLLABORATOR + 100 * self.intervals
        require_memory(terms["limits"], needed, f"{self.players:,} players")
        space = Grid(2**self.bits)
        hypotheses, noise = Intervals(self.intervals, space.size), deal(self.noise, self.players)
        setting = Setting(**terms, space=space, hypotheses=hypotheses, noise=noise)
        return World(setting, self._populate)

    def _populate(self, seed: int) -> list[Synthetic]:
        half = 2 ** (self.bits - 1)
        target = Steps(np.sort(generator(seed, "target").integers(0, 2 * half, 2 * self.intervals)))
        starts = (half * i // max(1, self.players - 1) for i in range(self.players))
        return [Synthetic(Uniform(start, start + half), target) for start in starts]
