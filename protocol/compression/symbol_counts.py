"""Adaptive distributions for the range coder: a symbol grows cheaper the more it has been sent."""

from dataclasses import dataclass

import numpy as np

from pacwire.learning.sample import Indices, Weights


@dataclass(frozen=True, eq=False)
class SymbolCounts:
    """`counts` has a row for each context, and a column for each symbol.

    Sender and receiver start from the same counts, and update them after each message. Each update
    first multiplies the counts by `memory`, so that they can follow a distribution that drifts.
    """

    prior: Weights
    memory: float = 1.0
    counts: Weights | float = 0.0

    def distributions(self, contexts: Indices) -> Weights:
        """A row of unnormalised probabilities for each context."""
        return (self.prior + self.counts)[contexts]

    def updated(self, contexts: Indices, symbols: Indices) -> "SymbolCounts":
        counts = np.zeros_like(self.prior) + self.memory * self.counts
        np.add.at(counts, (contexts, symbols), 1)
        return SymbolCounts(self.prior, self.memory, counts)
