"""Agreement among answers, which tells a sensible reading of a file from a wrong one."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def agreement_within(groups: ArrayLike, labels: ArrayLike) -> float:
    """Fleiss's kappa for groups of any size: 0 is chance, and 1 is full agreement in each group.

    It is 0 too where it is undefined, because there is one label or no group has two answers.
    """
    group = pd.factorize(groups)[0].astype(np.int64)
    label, classes = pd.factorize(labels)
    sizes = np.bincount(group)
    pairs = (sizes * (sizes - 1)).sum()
    if pairs == 0 or len(classes) < 2:
        return 0.0
    _, votes = np.unique(group * len(classes) + label, return_counts=True)
    observed = (votes * (votes - 1)).sum() / pairs
    by_chance = ((np.bincount(label) / len(label)) ** 2).sum()
    return float((observed - by_chance) / (1 - by_chance))
