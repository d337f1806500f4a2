"""Which sites to go on asking. Each must be sent every tree, so a site left out saves its share."""

from collections.abc import Sequence

import numpy as np

from pacwire.learning.sample import Weights

PROPOSER_COVERAGE = 0.8  # the share of the turns at proposing that must stay with their sites


def choose_participants(
    sites: Sequence[int], residuals: Weights, turn_weights: Weights, coverage: float
) -> list[int]:
    """Leave out the sites that add least, while the rest hold `coverage` of every residual.

    Residuals and not rows are counted, so a small site stays if the model serves it badly. Both
    arrays have a row for each site.
    """
    if coverage == 1:
        return list(sites)
    held = np.hstack([residuals[sites].reshape(len(sites), -1), turn_weights[sites]])
    shares = held / np.maximum(held.sum(axis=0), 1e-9)
    spare = np.full(held.shape[1], 1 - coverage)
    spare[-turn_weights.shape[1] :] = 1 - min(PROPOSER_COVERAGE, coverage)
    kept = list(sites)
    for place in shares.sum(axis=1).argsort(kind="stable")[:-1]:
        if (shares[place] <= spare).all():
            spare -= shares[place]
            kept.remove(sites[place])
    return kept
