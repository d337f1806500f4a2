"""What a site keeps to itself between passes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pacwire.center.federated.steps.posted import Posted
from pacwire.learning import Sample
from pacwire.learning.sample import Indices, Mask, Weights
from pacwire.protocol import Player

CHECK_EVERY = 10  # one row in this many is a check row, and is never posted


def check_rows(rows: Any) -> Any:
    return rows // CHECK_EVERY


class Holding:
    """A site's rows in a random order, as the others would decode them."""

    def __init__(self, me: Player, posted: Posted) -> None:
        own = me.own_rows()
        own = own[me.rng.permutation(len(own))]
        self.rows = Sample(posted.levels.of(own.points), own.labels)
        self.check = np.arange(check_rows(len(own)))
        self.unposted = np.arange(len(self.check), len(own))
        self._chances: dict[tuple[Posted, bytes, int], Weights] = {}

    @staticmethod
    def of(me: Player, posted: Posted) -> "Holding":
        if "holding" not in me.memory:
            me.memory["holding"] = Holding(me, posted)
        holding: Holding = me.memory["holding"]
        return holding

    def chances(self, posted: Posted, learners: Sequence[int], trusted: Mask) -> Weights:
        """The model's probabilities for each of the site's rows."""
        self._chances = {key: value for key, value in self._chances.items() if key[0] is posted}
        keys = [(posted, trusted.tobytes(), learner) for learner in learners]
        for key, member in zip(keys, posted.model(learners, trusted).members, strict=True):
            if key not in self._chances:
                self._chances[key] = member.predict_proba(self.rows.points)
        mean: Weights = np.mean([self._chances[key] for key in keys], axis=0)
        return mean

    def mistakes(self, chances: Weights) -> int:
        return int((chances[self.check].argmax(axis=1) != self.rows.labels[self.check]).sum())

    def scores(self, chances: Weights) -> Weights:
        """|p(own label) − largest p(other label)| for each unposted row.

        A confidently wrong row scores high and stays at home, which keeps most label noise out.
        """
        others = chances[self.unposted]
        own_label = np.arange(len(others)), self.rows.labels[self.unposted].astype(np.int64)
        own = others[own_label]
        others[own_label] = 0
        scores: Weights = np.abs(own - others.max(axis=1))
        return scores

    def take(self, places: Indices) -> Sample:
        """Some of the unposted rows, by their places among them."""
        taken = self.rows[self.unposted[places]]
        self.unposted = np.delete(self.unposted, places)
        return taken
