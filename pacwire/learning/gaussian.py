"""Halfspaces through the origin, on a pool of Gaussian points too large to list."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.estimators import reproducibly
from pacwire.learning.hashing import chance
from pacwire.learning.sample import Indices, Labels, Points, Sample, Weights, gains

POOL_KEY = 0x9E3779B9
SHARPENING = 1.6


def coordinates(rows: Indices, dimension: int) -> Weights:
    """Each row number stands for one point. Anybody can work it out."""
    from scipy.special import ndtri

    uniform = chance(POOL_KEY, np.arange(dimension)[None, :], rows[:, None])
    return np.asarray(ndtri(uniform + 2.0**-54))


@dataclass(frozen=True, eq=False)
class Halfspace:
    normal: Weights

    def predict(self, points: Points) -> Labels:
        inside: Labels = coordinates(points, len(self.normal)) @ self.normal > 0
        return inside


@dataclass(frozen=True)
class GaussianHalfspaces:
    """Exact ERM is intractable, and a convex loss would need 1/ε² noisy labels and not 1/ε.

    So this minimises a sigmoid that sharpens towards the 0-1 loss, in a band that narrows with it,
    as in the localisation of Awasthi, Balcan and Long (2017).
    """

    dimension: int
    exact = False
    log_size = None

    @property
    def features(self) -> int:
        return self.dimension

    def fit(self, sample: Sample, weights: Weights | None = None) -> Halfspace:
        signed = coordinates(sample.points, self.dimension) * gains(sample, None)[:, None]
        best = normal = _unit(signed.sum(axis=0))
        width = 1.0
        with reproducibly():
            while width * len(sample) > self.dimension / 10:
                normal = _sharpened(signed[np.abs(signed @ normal) < 10 * width], normal, width)
                if (signed @ normal > 0).sum() >= (signed @ best > 0).sum():
                    best = normal
                width /= SHARPENING
        return Halfspace(best)


def _unit(vector: Weights) -> Weights:
    return vector / (np.linalg.norm(vector) or 1)


def _sharpened(signed: Weights, start: Weights, width: float) -> Weights:
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(step: Weights) -> tuple[float, Weights]:
        length = np.linalg.norm(start + width * step) or 1
        normal = (start + width * step) / length
        wrong = expit(-(signed @ normal) / width)
        slope = -(wrong * (1 - wrong)) @ signed / length
        return wrong.sum(), slope - normal * (slope @ normal)

    step = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
    return _unit(start + width * step)
