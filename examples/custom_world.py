"""Your own distributions and hypothesis class: python examples/custom_world.py"""

from dataclasses import dataclass

import numpy as np

import pacwire
from pacwire.learning import Column, Vectors


@dataclass
class Blob:
    """A distribution needs a `sample` method."""

    mean: float

    def sample(self, rng, count):
        return rng.normal(self.mean, 1, (count, 2)).astype(np.float32)


@dataclass
class Disc:
    """A classifier needs a `predict` method."""

    radius: float

    def predict(self, points):
        return np.hypot(*points.T) <= self.radius


class Discs:
    """A hypothesis class needs a `fit` method, and these three attributes."""

    dimension = 1  # the VC dimension
    log_size = None  # ln|H|, if the class is finite
    exact = False  # whether `fit` always finds the fewest weighted mistakes

    def fit(self, sample, weights=None):
        return Disc(np.hypot(*sample.points[sample.labels].T).max(initial=0))


world = {
    "kind": "custom",
    "distributions": [Blob(mean) for mean in (0, 0.5, 1, 2)],
    "target": Disc(1.5),
    "hypotheses": Discs(),
    "space": Vectors((Column(), Column())),
}

if __name__ == "__main__":
    scenario = {"epsilon": 0.01, "world": world}
    for result in pacwire.run(scenario, protocols=["local", "personalized"]).results:
        print(result.protocol, result.success, result.cost.examples_drawn, result.cost.total_bits)
