"""What a job ends with: a label for every item, and a bound on how many are wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pacwire.learning.sample import Indices

NOT_COVERED = (
    "The certificate covers these items as a whole. It says nothing about any one class or item, "
    "about new items, or about the expert's own mistakes."
)


class Certificate(NamedTuple):
    """With probability 1 − `delta`, at most `at_most_wrong` labels differ from the expert's."""

    epsilon: float
    delta: float
    items: int
    at_most_wrong: int

    def sentence(self, expert: str = "the expert") -> str:
        return (
            f"With probability at least {100 * (1 - self.delta):.10g}%, at most "
            f"{self.at_most_wrong:,} of the {self.items:,} labels "
            f"({100 * self.at_most_wrong / self.items:.3g}%) differ from what {expert} would say."
        )


class CertifiedLabels(NamedTuple):
    """`sources` has, for each label, an annotator's name, "combined", "model" or "guess"."""

    labels: Indices
    sources: NDArray[np.object_]
    certificate: Certificate
