"""What the sites' mistakes on their check rows tell everybody: which learner, and when to stop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pacwire.center.federated.steps.holding import check_rows
from pacwire.center.federated.steps.posted import CANDIDATES, Model, Posted
from pacwire.learning.sample import Indices, Mask
from pacwire.protocol import Setting

FINAL_CHOICE = 1000  # rows on the board, after which a candidate that is clearly behind is dropped
PROGRESS = 0.0025  # in check error


@dataclass(frozen=True, eq=False)
class Standing:
    """`mistakes` has each site's latest count, for each of the `candidates` still running."""

    candidates: tuple[tuple[int, ...], ...]
    leader: tuple[int, ...]
    mistakes: Indices
    trusted: Mask
    errors: tuple[float, ...] = ()

    def idle_passes(self) -> int:
        """How many of the last passes together failed to beat the best check error before them."""
        for passes in range(len(self.errors) - 1, 0, -1):
            if min(self.errors[-passes:]) > min(self.errors[:-passes]) - PROGRESS:
                return passes
        return 0


def first_standing(setting: Setting, posted: Posted) -> Standing:
    unknown = np.tile(check_rows(posted.roster.sizes)[:, None] // 2, len(CANDIDATES))
    return Standing(CANDIDATES, CANDIDATES[0], unknown, np.ones(setting.k, np.bool_))


def judged(last: Standing, posted: Posted, reported: Mapping[int, Sequence[int]]) -> Standing:
    """The fewest mistakes over this pass and the last wins. A site that was away has its last."""
    mistakes = last.mistakes.copy()
    for site, counts in reported.items():
        mistakes[site] = counts
    trusted = last.trusted
    totals = (mistakes + last.mistakes)[trusted].sum(axis=0)
    best = int(totals.argmin())
    error = mistakes[trusted, best].sum() / max(check_rows(posted.roster.sizes)[trusted].sum(), 1)
    errors = (*last.errors, error)
    close = totals <= totals[best] + 2 * math.sqrt(totals[best])
    running = np.flatnonzero(close | (len(posted.rows) < FINAL_CHOICE))
    candidates = tuple(last.candidates[i] for i in running)
    return Standing(candidates, last.candidates[best], mistakes[:, running], trusted, errors)


def model_of(setting: Setting, posted: Posted, standing: Standing) -> Model:
    return posted.model(standing.leader, standing.trusted)
