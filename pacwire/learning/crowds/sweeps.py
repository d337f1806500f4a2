"""The compiled loops of EM. A task's answers lie between two neighbours of `starts`."""

import math

import numpy as np

from pacwire.kernels import Array, kernel


@kernel
def count(starts: Array, pairs: Array, beliefs: Array, said: Array) -> None:
    """Add each task's beliefs to the pairs of its answers."""
    for task in range(len(starts) - 1):
        for row in range(starts[task], starts[task + 1]):
            for state in range(beliefs.shape[1]):
                said[pairs[row], state] += beliefs[task, state]


@kernel
def sweep(
    starts: Array,
    pairs: Array,
    log_chances: Array,
    log_prior: Array,
    gold: Array,
    states_a_class: int,
    beliefs: Array,
    said: Array,
    totals: Array,
) -> float:
    """The E step, and the next M step's counts, in one pass. Returns how far the beliefs moved."""
    states = len(log_prior)
    evidence = np.empty(states)
    moved = 0.0
    for task in range(len(starts) - 1):
        first = starts[task]
        last = starts[task + 1]
        most = -math.inf
        for state in range(states):
            total = log_prior[state]
            for row in range(first, last):
                total += log_chances[pairs[row], state]
            if gold[task] >= 0 and state // states_a_class != gold[task]:
                total = -math.inf
            evidence[state] = total
            most = max(most, total)
        scale = 0.0
        for state in range(states):
            evidence[state] = 1 if evidence[state] == most else math.exp(evidence[state] - most)
            scale += evidence[state]
        scale = 1 / scale
        for state in range(states):
            belief = evidence[state] * scale
            moved += abs(belief - beliefs[task, state])
            beliefs[task, state] = belief
            if last > first:
                totals[state] += belief
            for row in range(first, last):
                said[pairs[row], state] += belief
    return moved
