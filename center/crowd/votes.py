"""Labelling points by the majority of distinct random workers."""

import math

import numpy as np

from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt


def vote_size(points: int, delta: float, accuracy: float) -> int:
    """Votes that label all the points rightly with probability 1 − δ, by Hoeffding. Odd."""
    return math.ceil(2 * math.log(points / delta) / (2 * accuracy - 1) ** 2) | 1


def voters(net: CrowdNetwork, points: int, votes: int) -> Indices:
    """A row of distinct workers for each point. Answers persist, so asking twice adds nothing."""
    workers = net.setting.workers
    if votes > workers:
        raise Halt(
            "crowd-too-small",
            f"Each vote needs {votes:,} different workers, and the crowd has {workers:,}.",
        )
    chosen = np.empty((points, votes), np.int32)
    for row in chosen:
        row[:] = net.rng.choice(workers, votes, replace=False)
    return chosen


def majority(answers: Labels) -> Labels:
    won: Labels = 2 * answers.sum(axis=-1) > answers.shape[-1]
    return won


def fit_voted(net: CrowdNetwork, sample: Sample) -> Hypothesis:
    """ERM on labels that should all be right."""
    h = net.setting.hypotheses.fit(sample)
    if sample.mistakes_of(h).any():
        net.note("Some vote was wrong: no hypothesis fits every voted label, so ERM was used.")
    return h


def accuracy(setting: CrowdSetting) -> float:
    """The chance that a random worker is right."""
    return 1 - setting.mean_noise
