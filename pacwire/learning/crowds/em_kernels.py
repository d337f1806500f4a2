"""The compiled loops of EM. Task t has the answers from `starts[t]` up to `starts[t + 1]`."""

import math
from typing import Any

import numpy as np

from pacwire.kernels import Array, kernel

NEAR_UNDERFLOW = 1e-250
SMALLEST_PROBABILITY = 1e-300


@kernel
def add_counts(starts: Array, pairs: Array, beliefs: Array, said: Array) -> None:
    """Add each task's beliefs to the pairs of its answers."""
    for task in range(len(starts) - 1):
        for row in range(starts[task], starts[task + 1]):
            for state in range(beliefs.shape[1]):
                said[pairs[row], state] += beliefs[task, state]


@kernel
def em_step(
    starts: Array,
    pairs: Array,
    likelihoods: Array,
    prior: Any,
    gold: Array,
    states_per_class: int,
    beliefs: Array,
    said: Array,
    totals: Array,
) -> float:
    """The E step, and the next M step's counts, in one pass. Returns how far the beliefs moved.

    No likelihood is above 1. If `prior` is a tuple, the loops are compiled for its length.
    """
    states = len(prior)
    evidence = np.empty(states)
    change = 0.0
    for task in range(len(starts) - 1):
        first = starts[task]
        last = starts[task + 1]
        for state in range(states):
            evidence[state] = prior[state]
        for row in range(first, last):
            pair = pairs[row]
            for state in range(states):
                evidence[state] *= likelihoods[pair, state]
        scale = 0.0
        for state in range(states):
            scale += evidence[state]
        if scale < NEAR_UNDERFLOW or gold[task] >= 0:
            exact = _by_logarithms(
                pairs[first:last], likelihoods, prior, gold[task], states_per_class
            )
            for state in range(states):
                evidence[state] = exact[state]
            scale = exact.sum()
        scale = 1 / scale
        for state in range(states):
            evidence[state] *= scale
            change += abs(evidence[state] - beliefs[task, state])
            beliefs[task, state] = evidence[state]
            totals[state] += evidence[state] * (last > first)
        for row in range(first, last):
            pair = pairs[row]
            for state in range(states):
                said[pair, state] += evidence[state]
    return change


@kernel
def _by_logarithms(
    pairs: Array, likelihoods: Array, prior: Any, gold: int, states_per_class: int
) -> Array:
    """One task's evidence, computed safely from underflow and scaled to a maximum of 1."""
    logs = np.empty(len(prior))
    most = -math.inf
    for state in range(len(prior)):
        logs[state] = -math.inf
        if gold < 0 or state // states_per_class == gold:
            logs[state] = math.log(max(prior[state], SMALLEST_PROBABILITY))
            for pair in pairs:
                logs[state] += math.log(max(likelihoods[pair, state], SMALLEST_PROBABILITY))
        most = max(most, logs[state])
    for state in range(len(prior)):
        logs[state] = math.exp(logs[state] - most)
    return logs
