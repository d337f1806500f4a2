"""A world in which personalized learning needs a number of passes that grows like log k.

The target is a union of intervals. Every player's difficult points lie close to the intervals'
ends, and each player's lie much closer than the next one's. A sample from the mixture locates the
ends well enough for most players, but not for the seventh or so who look most closely. Those who
are left form a smaller copy of the same world, so each pass removes the same share of the players.
"""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from pacwire.learning import Grid, Hypothesis, Intervals
from pacwire.learning.line import StepFunction
from pacwire.learning.sample import Indices, Points
from pacwire.players.sources import Synthetic
from pacwire.protocol import Setting
from pacwire.protocol.options import PositiveCount
from pacwire.randomness import generator
from pacwire.worlds.world import Noise, RunParameters, World, WorldConfig, deal, require_players

GRID_POINTS = 2**52
MASS_IN_EPSILONS = 3  # a player whose ends are all misplaced then has error 1.5ε
RADIUS_EXPONENT = 3  # player i of k looks within (i/k)³ of the largest radius
# With more than these, the smallest radius would be under one grid point.
MOST_PLAYERS = 5000
MOST_INTERVALS = 1000


@dataclass(frozen=True, eq=False)
class NearEnds:
    """`mass` lies evenly within `radius` of the `ends`, and the rest on the `easy` points."""

    ends: Indices
    radius: int
    mass: float
    easy: Indices

    def sample(self, rng: np.random.Generator, count: int) -> Points:
        which = rng.integers(len(self.ends), size=count)
        near = self.ends[which] + rng.integers(-self.radius, self.radius, count)
        return np.where(rng.random(count) < self.mass, near, self.easy[which])

    def disagreement(self, a: Hypothesis, b: Hypothesis) -> float | None:
        """The exact mass on which two unions of intervals differ."""
        if not (isinstance(a, StepFunction) and isinstance(b, StepFunction)):
            return None
        windows = StepFunction(np.sort(np.append(self.ends - self.radius, self.ends + self.radius)))
        edges = np.unique(np.concatenate([windows.cuts, a.cuts, b.cuts]))
        starts = edges[:-1]
        differ = windows.predict(starts) & (a.predict(starts) != b.predict(starts))
        near = int(np.diff(edges)[differ].sum()) / (2 * self.radius * len(self.ends))
        easy = np.mean(a.predict(self.easy) != b.predict(self.easy))
        return float(self.mass * near + (1 - self.mass) * easy)


class NestedWorld(WorldConfig):
    """Players who look at the ends of the same intervals, each at its own magnification."""

    kind: Literal["nested"]
    players: Annotated[PositiveCount, Field(le=MOST_PLAYERS)] = 256
    intervals: Annotated[PositiveCount, Field(le=MOST_INTERVALS)] = 100
    noise: Noise = 0.0

    def build(self, parameters: RunParameters) -> World:
        require_players(parameters, self.players)
        setting = Setting(
            **parameters,
            space=Grid(GRID_POINTS),
            hypotheses=Intervals(self.intervals, GRID_POINTS),
            noise=deal(self.noise, self.players),
        )
        mass = min(1.0, MASS_IN_EPSILONS * setting.epsilon)
        return World(setting, partial(self._populate, mass))

    def _populate(self, mass: float, seed: int) -> list[Synthetic]:
        """Cut the line into equal cells. Each starts with an easy point, and holds one end."""
        cells = 2 * self.intervals
        width = GRID_POINTS // cells
        largest_radius = width // 4
        easy = width * np.arange(cells)
        offsets = generator(seed, "target").integers(largest_radius, width - largest_radius, cells)
        target = StepFunction(easy + offsets)
        radii = (
            largest_radius * i**RADIUS_EXPONENT // self.players**RADIUS_EXPONENT
            for i in range(1, self.players + 1)
        )
        return [Synthetic(NearEnds(target.cuts, radius, mass, easy), target) for radius in radii]
