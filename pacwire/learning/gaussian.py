"""Halfspaces through the origin, on a pool of Gaussian points too large to list."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.estimators import reproducibly
from pacwire.learning.hashing import chance
from pacwire.learning.sample import Indices, Labels, Points, Sample, Weights, gains

POOL_KEY = 0x9E3779B9
SHARPENING = 1.6  # each step divides the sigmoid's width by this
BAND_WIDTHS = 10  # points further than this many widths from the boundary are ignored
DIMENSIONS_PER_POINT = 10  # stop when under one point for this many dimensions is within a width


def coordinates(rows: Indices, dimension: int) -> Weights:
    """The Gaussian point that each row number stands for. Any party can compute it."""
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
    """The class of halfspaces through the origin, with a heuristic learner.

    Exact ERM is intractable, and a convex loss would need 1/ε² noisy labels instead of 1/ε. So
    `fit` minimises a sigmoid loss that it sharpens step by step towards the 0-1 loss, on a band
    around the boundary that narrows with it. This follows the localisation of Awasthi, Balcan and
    Long (2017).
    """

    dimension: int
    exact = False
    log_size = None

    @property
    def features(self) -> int:
        return self.dimension

    def fit(self, sample: Sample, weights: Weights | None = None) -> Halfspace:
        # Negative examples are mirrored, so a point is classified rightly if signed @ normal > 0.
        signed = coordinates(sample.points, self.dimension) * gains(sample, None)[:, None]
        best = normal = _normalise(signed.sum(axis=0))
        width = 1.0
        with reproducibly():
            while width * len(sample) > self.dimension / DIMENSIONS_PER_POINT:
                in_band = np.abs(signed @ normal) < BAND_WIDTHS * width
                normal = _minimise_sigmoid_loss(signed[in_band], normal, width)
                if (signed @ normal > 0).sum() >= (signed @ best > 0).sum():
                    best = normal
                width /= SHARPENING
        return Halfspace(best)


def _normalise(vector: Weights) -> Weights:
    return vector / (np.linalg.norm(vector) or 1)


def _minimise_sigmoid_loss(signed: Weights, start: Weights, width: float) -> Weights:
    from scipy.optimize import minimize
    from scipy.special import expit

    def loss(step: Weights) -> tuple[float, Weights]:
        length = np.linalg.norm(start + width * step) or 1
        normal = (start + width * step) / length
        wrong = expit(-(signed @ normal) / width)
        slope = -(wrong * (1 - wrong)) @ signed / length
        return wrong.sum(), slope - normal * (slope @ normal)

    step = minimize(loss, np.zeros(len(start)), jac=True, method="L-BFGS-B").x
    return _normalise(start + width * step)
