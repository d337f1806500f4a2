"""Collaborators with made-up distributions, on which every error can be computed exactly."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.center.adversaries import AdversaryBound
from pacwire.center.assumptions import GroundTruth
from pacwire.errors import InputError
from pacwire.learning import Grid, Hypothesis, HypothesisClass, Intervals, Labelings
from pacwire.learning.finite import Lookup
from pacwire.learning.line import StepFunction
from pacwire.players.distributions import Block, Distribution, Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import Setting
from pacwire.protocol.options import Count, PositiveCount, Sizes, options_of
from pacwire.randomness import generator
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal, require_players

GridBits = Annotated[PositiveCount, Field(le=52)]
TargetSampler = Callable[[np.random.Generator], Hypothesis]


class SyntheticWorld(WorldConfig):
    """A world with a random target. Adversaries are random players who use a second target."""

    noise: Noise = 0.0
    adversaries: Count = 0

    def _build_world(
        self,
        parameters: RunParameters,
        space: Grid,
        hypotheses: HypothesisClass,
        distributions: Sequence[Distribution],
        draw_target: TargetSampler,
    ) -> World:
        k = len(distributions)
        bound = options_of(AdversaryBound, parameters["options"]).adversaries
        if self.adversaries >= k:
            raise InputError(f"world.adversaries must be fewer than the {k:,} players.")
        setting = Setting(
            **parameters,
            space=space,
            hypotheses=hypotheses,
            noise=deal(self.noise, k),
            adversaries=self.adversaries if bound is None else bound,
        )
        populate = partial(self._populate, distributions, draw_target)
        return World(setting, populate, ground_truth=GroundTruth(adversaries=self.adversaries))

    def _populate(
        self, distributions: Sequence[Distribution], draw_target: TargetSampler, seed: int
    ) -> list[Synthetic]:
        truth = draw_target(generator(seed, "target"))
        decoy = draw_target(generator(seed, "decoy"))
        # Players with the same distribution share a source, which is then scored only once.
        shared = {each: Synthetic(each, truth) for each in set(distributions)}
        sources = [shared[each] for each in distributions]
        for i in generator(seed, "liars").choice(len(sources), self.adversaries, replace=False):
            sources[i] = Synthetic(distributions[i], decoy, honest=False)
        return sources


class BlocksWorld(SyntheticWorld):
    """Each group of players puts mass 4ε on its own block of points, and the rest on one point.

    The target labels the blocks' points at random, so a block can only be learned from its group.
    """

    default_sizes: ClassVar[Sizes] = "proved"
    kind: Literal["blocks"]
    groups: list[PositiveCount] = Field([62, 1, 1], min_length=1)
    points: PositiveCount = 3000

    def build(self, parameters: RunParameters) -> World:
        points = self.points
        groups = self.groups
        k = sum(self.groups)
        if points < len(groups):
            raise InputError(f"world.points must be at least {len(groups):,}, one for each group.")
        # Each player may keep a classifier of its own, which takes a byte for each point.
        require_players(parameters, k, extra_bytes=(k + 32) * points)
        edges = [points * i // len(groups) for i in range(len(groups) + 1)]
        blocks = [
            Block(*ends, min(1.0, 4 * parameters["epsilon"]), points) for ends in pairwise(edges)
        ]
        dealt = [block for block, size in zip(blocks, groups, strict=True) for _ in range(size)]
        return self._build_world(
            parameters, Grid(points + 1), Labelings(points), dealt, self._draw_target
        )

    def _draw_target(self, rng: np.random.Generator) -> Lookup:
        return Lookup(np.append(rng.random(self.points) < 0.5, False))


class IntervalsWorld(SyntheticWorld):
    """A random union of intervals. Each player is uniform on its own half of the line."""

    kind: Literal["intervals"]
    players: PositiveCount = 16
    intervals: PositiveCount = 20
    bits: GridBits = 32

    def build(self, parameters: RunParameters) -> World:
        require_players(
            parameters, self.players, extra_bytes=(16 * self.players + 100) * self.intervals
        )
        half = 2 ** (self.bits - 1)
        hypotheses = Intervals(self.intervals, 2**self.bits)
        starts = (half * i // max(1, self.players - 1) for i in range(self.players))
        halves = [Uniform(start, start + half) for start in starts]
        return self._build_world(parameters, Grid(2 * half), hypotheses, halves, self._draw_target)

    def _draw_target(self, rng: np.random.Generator) -> StepFunction:
        return StepFunction(np.sort(rng.integers(0, 2**self.bits, 2 * self.intervals)))
