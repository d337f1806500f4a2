"""Which rows to have labelled next, and whether more would help."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from pacwire.center.labelling.steps.labelling import MOST_VOTES, in_doubt
from pacwire.center.labelling.steps.panel import Panel
from pacwire.center.labelling.steps.spending import pool_of
from pacwire.learning.pools import PoolModel
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork

RANDOM_SHARE = 0.25
DISPUTED_SHARE = 0.15
LOOK_BACK = 3  # passes, in which the rows grow by about three quarters
CONFIDENT = 0.5  # the margin at which the model's dissent earns a row another opinion
NEGLIGIBLE = 1.0  # of ε
# Models can agree and all be wrong. 3/ε random rows would meet such a region of mass ε.
RANDOM_ROWS = 3


class Gain(NamedTuple):
    """The share of the pool on which two models differ, and the newer's net wins on a sample."""

    disputed: float
    wins: float
    sampled: int


class Chooser:
    """It remembers what the last few models made of the whole pool."""

    def __init__(self, net: CrowdNetwork, panel: Panel) -> None:
        self._setting = pool_of(net)
        self._panel = panel
        self._order = net.rng.permutation(self._setting.rows)
        self._model: PoolModel | None = None
        self._predictions: deque[Labels] = deque(maxlen=LOOK_BACK + 1)
        self._disputed: Indices = self._order[:0]
        self._gains: list[Gain] = []

    @property
    def unlabelled(self) -> Indices:
        """In a random order."""
        return self._order[~np.isin(self._order, self._panel.rows)]

    def new_rows(self, size: int) -> Indices:
        """Some at random, some on which the model changed its mind, and the least sure."""
        rows = self.unlabelled
        self._disputed = rows[:0]
        if self._model is None or not len(rows):
            return rows[:size]
        changed = self._predictions[0] != self._predictions[-1]
        self._disputed = rows[changed[rows]][: math.ceil(DISPUTED_SHARE * size)]
        nearest = rows[np.argsort(self._model.margins(rows), kind="stable")[:size]]
        wanted = np.concatenate([rows[: round(RANDOM_SHARE * size)], self._disputed, nearest])
        chosen: Indices = wanted[np.sort(np.unique(wanted, return_index=True)[1])[:size]]
        return chosen

    def old_rows(self, size: int) -> Indices:
        """Those still in doubt, and those whose label the model confidently denies."""
        rows, beliefs = self._panel.beliefs()
        doubted = in_doubt(self._panel, rows)[:size]
        if self._model is None:
            return doubted
        can_change = (beliefs.max(axis=1) < 0.99) & (
            np.bincount(self._panel.rows)[rows] < MOST_VOTES
        )
        denied = rows[can_change & (self._predictions[-1][rows] != beliefs.argmax(axis=1))]
        if len(denied):
            denied = denied[self._model.margins(denied) > CONFIDENT]
        return np.union1d(doubted, denied[:size])

    def adopt(self, model: PoolModel) -> None:
        """Score the last model against an older one, on the disputed rows, and take a new one."""
        if self._model is not None:
            older, newer = self._predictions[0], self._predictions[-1]
            rows, beliefs = self._panel.beliefs()
            sampled = np.flatnonzero(np.isin(rows, self._disputed))
            right = [
                beliefs[sampled, each[rows[sampled]].astype(int)].sum() for each in (older, newer)
            ]
            self._gains.append(
                Gain(float(np.mean(older != newer)), right[1] - right[0], len(sampled))
            )
        self._model = model
        self._predictions.append(model.predict(np.arange(self._setting.rows)))

    def has_levelled_off(self) -> bool:
        """Whether the last passes gained under ε, allowing a standard error for the sample."""
        random_rows = RANDOM_SHARE * (self._setting.rows - len(self.unlabelled))
        if len(self._gains) <= LOOK_BACK or random_rows < RANDOM_ROWS / self._setting.epsilon:
            return False
        disputed, wins, sampled = np.sum(self._gains[-2:], axis=0)
        net_wins = (wins + math.sqrt(sampled) + 1) / (sampled + 1)
        return bool(disputed / 2 * min(net_wins, 1) < NEGLIGIBLE * self._setting.epsilon)
