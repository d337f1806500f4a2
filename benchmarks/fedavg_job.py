"""The job that both sides of the FedAvg race run. It needs only NumPy."""

import json
from typing import NamedTuple

import numpy as np

FEATURES = 50
CLASSES = 10
ROWS_PER_CLASS = 6  # at each site, so an epoch is two steps
TEST_ROWS_PER_CLASS = 100


class Job(NamedTuple):
    sites: int
    hidden: int
    rate: float
    rounds: int

    @property
    def weights(self):
        return (FEATURES + 1) * self.hidden + (self.hidden + 1) * CLASSES


def rows_of(site, per_class=ROWS_PER_CLASS):
    """Balanced and standardised already, so that pacwire's corrections for skew do nothing."""
    centres = np.random.default_rng(0).normal(0, 0.4, (CLASSES, FEATURES))
    labels = np.arange(per_class * CLASSES) % CLASSES
    points = np.random.default_rng([1, site]).normal(centres[labels])
    return ((points - points.mean(axis=0)) / points.std(axis=0)).astype(np.float32), labels


def held_out(job):
    return rows_of(job.sites, TEST_ROWS_PER_CLASS)


def print_result(ends, error, counted_bytes):
    """The first round warms up, so the rate is of the others."""
    rate = (len(ends) - 1) / (ends[-1] - ends[0])
    print(json.dumps({"rounds_a_second": rate, "error": error, "bytes": counted_bytes}))
