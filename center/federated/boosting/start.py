"""The model that boosting starts from: the class shares, and discriminant analysis.

The largest holders of each class send the mean and covariance of their numeric columns. The center
pools these, and posts the result.
"""

import zlib
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pacwire.center.federated.boosting.options import FederatedTreesOptions
from pacwire.center.federated.boosting.site import split_rows
from pacwire.center.federated.steps.handshake import ClassCounts, LabelCounts
from pacwire.center.federated.steps.retries import ask_until_answered, by_site
from pacwire.learning.models.binning import Quantizer
from pacwire.learning.models.boosted_trees import TreeEnsemble
from pacwire.learning.models.discriminant import (
    GaussianDiscriminant,
    Moments,
    choose_covariances,
    ordered_columns,
    to_positions,
)
from pacwire.learning.sample import Weights
from pacwire.protocol import Network, Player, Shared, message

MOST_COLUMNS = 100  # a covariance grows with the square of this
LARGE_HOLDER = 1 / 3  # of the rows of the class's largest holder
MOMENT_STEP = 1 / 2  # means and Cholesky factors are whole multiples of this
NO_HEADER = -15  # zlib's `wbits`


@message
class Gaussians:
    """Some means, and the Cholesky factors of some covariances."""

    discloses: ClassVar[str] = "sums"
    means: bytes
    factors: bytes

    @staticmethod
    def encode(means: Sequence[Weights], covariances: Sequence[Weights]) -> "Gaussians":
        rows, columns = np.tril_indices(len(means[0]))
        factors = np.linalg.cholesky(np.array(covariances))[:, rows, columns]
        return Gaussians(_compress(np.array(means)), _compress(factors))

    def decode(self, dimension: int) -> tuple[Weights, Weights]:
        rows, columns = np.tril_indices(dimension)
        entries = _decompress(self.factors).reshape(-1, len(rows))
        factors = np.zeros((len(entries), dimension, dimension))
        factors[:, rows, columns] = entries
        return _decompress(self.means).reshape(-1, dimension), factors


def _compress(values: Weights) -> bytes:
    compressor = zlib.compressobj(wbits=NO_HEADER, strategy=zlib.Z_HUFFMAN_ONLY)
    steps = np.rint(values / MOMENT_STEP).astype(np.int8)
    return compressor.compress(steps.tobytes()) + compressor.flush()


def _decompress(code: bytes) -> Weights:
    steps = np.frombuffer(zlib.decompress(code, NO_HEADER), np.int8)
    return np.asarray(steps * MOMENT_STEP, np.float64)


@message
class DescribeClasses:
    classes: NDArray[np.bool_]
    quantizer: Shared[Quantizer]

    def answer(self, me: Player) -> Gaussians:
        quantizer = me.read(self.quantizer)
        (bins, labels), _ = split_rows(me, quantizer)
        positions = to_positions(quantizer, bins)
        moments = [Moments.of(positions[labels == c]) for c in np.flatnonzero(self.classes)]
        return Gaussians.encode([m.mean for m in moments], [m.covariance for m in moments])


def agree_on_start(
    net: Network, counts: LabelCounts, quantizer: Shared[Quantizer]
) -> Shared[TreeEnsemble]:
    with net.phase("start"):
        moments = _collect_moments(net, counts, quantizer)
        posts: list[Shared[Any]] = [net.post(counts.totals())]
        if described := [Moments.pool(parts) for parts in moments if parts]:
            # A class that no site could describe is taken to look like all the others together.
            classes = [Moments.pool(parts or described) for parts in moments]
            means = [each.mean for each in classes]
            posts.append(net.post(Gaussians.encode(means, choose_covariances(classes))))
    return net.share(starting_model, quantizer, *posts)


def _collect_moments(
    net: Network, counts: LabelCounts, quantizer: Shared[Quantizer]
) -> list[list[Moments]]:
    """For each class, the moments at each of its large holders."""
    moments: list[list[Moments]] = [[] for _ in range(net.setting.classes)]
    dimension = len(ordered_columns(net.read(quantizer)))
    if not 0 < dimension <= MOST_COLUMNS:
        return moments
    # A covariance says more about its rows than a sum does, so it needs twice as many.
    fewest = 2 * FederatedTreesOptions.of(net.setting).min_rows
    is_asked = counts.counts >= np.maximum(LARGE_HOLDER * counts.counts.max(axis=0), fewest)
    requests = {i: DescribeClasses(own, quantizer) for i, own in enumerate(is_asked) if own.any()}
    for site, reply in by_site(ask_until_answered(net, requests)).items():
        described = zip(np.flatnonzero(is_asked[site]), *reply.decode(dimension), strict=True)
        for c, mean, factor in described:
            moments[c].append(Moments(counts.counts[site, c], mean, factor @ factor.T))
    return moments


def starting_model(
    setting: Any, quantizer: Quantizer, totals: ClassCounts, gaussians: Gaussians | None = None
) -> TreeEnsemble:
    discriminant = None
    if gaussians is not None:
        means, factors = gaussians.decode(len(ordered_columns(quantizer)))
        discriminant = GaussianDiscriminant(quantizer, means, factors)
    smoothed = totals.counts + 1 / 2
    return TreeEnsemble(quantizer, setting.metric, smoothed / smoothed.sum(), discriminant)
