"""Coding multinomial counts as binomials: how many of the draws that remain take the next value.

Each row of `probabilities` is one multinomial distribution.
"""

from collections.abc import Iterator

import numpy as np

from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol.compression.range_coder import Decoder, Run

# Binomials with similar numbers of trials share a table, so that little of it is padding.
TRIAL_RANGES = (1, 16), (16, 256), (256, np.inf)


def multinomial_runs(counts: Indices, probabilities: Weights) -> Iterator[Run]:
    remaining = counts.sum(axis=1)
    for value, odds in enumerate(_odds_of_next_value(probabilities)):
        for rows, table in _binomial_tables(remaining, odds):
            yield counts[rows, value], table
        remaining = remaining - counts[:, value]


def read_multinomial(decoder: Decoder, totals: Indices, probabilities: Weights) -> Indices:
    counts = np.zeros(probabilities.shape, np.int64)
    remaining = totals
    for value, odds in enumerate(_odds_of_next_value(probabilities)):
        for rows, table in _binomial_tables(remaining, odds):
            counts[rows, value] = decoder.decode(table)
        remaining = remaining - counts[:, value]
    counts[:, -1] = remaining
    return counts


def _odds_of_next_value(probabilities: Weights) -> Weights:
    """For each value but the last, its odds against all the larger values."""
    larger = probabilities[:, :0:-1].cumsum(axis=1)[:, ::-1]
    odds: Weights = (probabilities[:, :-1] / larger).T
    return odds


def _binomial_tables(trials: Indices, odds: Weights) -> Iterator[tuple[Mask, Weights]]:
    """constriction has a binomial model, but it can hang while decoding an unlikely count."""
    most = trials.max()
    for low, high in TRIAL_RANGES:
        if low <= most and (rows := (low <= trials) & (trials < high)).any():
            yield rows, _binomial_table(trials[rows], odds[rows])


def _binomial_table(trials: Indices, odds: Weights) -> Weights:
    """The probability of each count over that of the likeliest, so that nothing overflows."""
    counts = np.arange(trials.max())
    ratios = np.maximum(trials[:, None] - counts, 0) / (counts + 1) * odds[:, None]
    table = np.ones((len(trials), len(counts) + 1))
    table[:, 1:] = np.minimum(ratios, 1).cumprod(axis=1)
    table[:, :-1] *= (1 / np.maximum(ratios, 1))[:, ::-1].cumprod(axis=1)[:, ::-1]
    return table
