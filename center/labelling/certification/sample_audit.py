"""What can be certified when the budget does not cover the job.

The expert takes the most doubtful items, and a random sample of fixed size from the rest. The
errors in the sample bound those in the rest, by the exact hypergeometric tail.
"""

from bisect import bisect_left

import numpy as np

from pacwire.center.labelling.certification.stored import CheckpointPart, StoredIndices
from pacwire.learning.answers import NO_LABEL
from pacwire.learning.sample import Indices, Weights

SAMPLE_SHARES = np.linspace(0.1, 1, 10)  # of the checks that the budget allows


def most_errors(population: int, sample: int, found: int, delta: float) -> int:
    """The upper confidence bound on a population's errors, those in the sample included."""
    from scipy.stats import hypergeom

    def is_ruled_out(errors: int) -> bool:
        return bool(hypergeom.cdf(found, population, errors, sample) <= delta)

    return bisect_left(range(population + 1), True, key=is_ruled_out) - 1


class SampleAudit(CheckpointPart):
    """Frozen labels for the `tasks`, which are shuffled: the first `size` are the sample."""

    tasks: StoredIndices
    labels: StoredIndices
    size: int
    delta: float

    @property
    def sample(self) -> Indices:
        return self.tasks[: self.size]

    def at_most_wrong(self, expert: Indices) -> int:
        """A bound on the errors that the expert has not corrected. A skipped audit is an error."""
        answers = expert[self.tasks]
        is_unchecked = answers == NO_LABEL
        is_corrected = ~is_unchecked & (answers != self.labels)
        found = int((is_corrected | is_unchecked)[: self.size].sum())
        bound = most_errors(len(self.tasks), self.size, found, self.delta)
        return int(np.clip(bound - is_corrected.sum(), 0, is_unchecked.sum()))


def choose_sample_size(doubts: Weights, checks: int, delta: float) -> tuple[int, int]:
    """The sample size with the lowest expected bound, and that bound. `doubts` must ascend."""

    def expected_bound(size: int) -> int:
        population = len(doubts) - (checks - size)
        found = round(size * float(doubts[:population].mean()))
        return most_errors(population, size, found, delta) - found

    sizes = np.unique(np.ceil(SAMPLE_SHARES * checks).astype(np.int64)).tolist()
    bound, size = min((expected_bound(size), size) for size in sizes)
    return size, bound
