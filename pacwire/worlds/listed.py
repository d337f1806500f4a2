"""Collaborators whose hypothesis class is small enough to list."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from pacwire.center.assumptions import GroundTruth
from pacwire.learning import Column, Grid, Listed, Vectors, majority_of
from pacwire.learning.line import StepFunction
from pacwire.learning.stumps import Stump
from pacwire.players.distributions import LongServedio, Uniform
from pacwire.players.sources import Synthetic
from pacwire.protocol import Setting
from pacwire.protocol.options import PositiveCount, Sizes
from pacwire.randomness import generator
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal, require_players

FEATURES = 21
GRID_POINTS = 2**16


class LongServedioWorld(WorldConfig):
    """Every player has the same distribution. A hypothesis is one feature, or its negation."""

    kind: Literal["long-servedio"]
    players: PositiveCount = 16
    noise: Noise = 0.01

    def build(self, parameters: RunParameters) -> World:
        require_players(parameters, self.players)
        signed = [Stump(i, 0.5, False, label) for label in (True, False) for i in range(FEATURES)]
        space = Vectors((Column(levels=2),) * FEATURES)
        noise = deal(self.noise, self.players)
        setting = Setting(**parameters, space=space, hypotheses=Listed(signed), noise=noise)
        sources = [Synthetic(LongServedio(), majority_of(signed[:FEATURES]))] * self.players
        return World(setting, lambda seed: sources)


class RivalsWorld(WorldConfig):
    """Each player labels the same line by its own choice from a few evenly spaced thresholds."""

    default_sizes: ClassVar[Sizes] = "proved"
    kind: Literal["rivals"]
    players: PositiveCount = 3
    thresholds: Annotated[PositiveCount, Field(ge=2, le=1000)] = 3

    def build(self, parameters: RunParameters) -> World:
        require_players(parameters, self.players)
        hypotheses = Listed(self._members())
        noise = deal(0.0, self.players)
        setting = Setting(**parameters, space=Grid(GRID_POINTS), hypotheses=hypotheses, noise=noise)
        return World(setting, self._populate, ground_truth=GroundTruth(conflicting=True))

    def _members(self) -> list[StepFunction]:
        cuts = np.linspace(0, GRID_POINTS, self.thresholds + 2, dtype=np.int64)[1:-1]
        return [StepFunction(cut) for cut in cuts[:, None]]

    def _populate(self, seed: int) -> list[Synthetic]:
        members = self._members()
        chosen = generator(seed, "target").integers(self.thresholds, size=self.players)
        return [Synthetic(Uniform(0, GRID_POINTS), members[i]) for i in chosen]
