"""Finding good workers: newcomers answer a few rows, and only the promising go on.

At first they answer the best-known rows. Their answers are votes too, so those grow better known as
the race goes. Workers who err together defeat that, since their votes agree on wrong labels. So a
search that drags on turns to the model for its key, on fresh rows that the model is sure of.
"""

import math

import numpy as np

from pacwire.center.labelling.steps.labelling import SURE, leaders
from pacwire.center.labelling.steps.panel import Panel
from pacwire.learning.answers import places_in_groups
from pacwire.learning.crowds.beliefs import vote_weights
from pacwire.learning.pools import PoolModel
from pacwire.learning.sample import Indices
from pacwire.protocol import CrowdNetwork

GOOD_ENOUGH = 0.86  # the leaders' accuracy, at which the search rests
FIRST_ENTRANTS = 10
ENTRANTS = 24
FIRST_HEAT = 3
STRIDE = 2
MOST_HEATS = 12
FINALISTS = 3
MOST_TESTS = 40
HOPEFUL = 0.6  # times the crowd's share of better workers, which a runner must keep to go on
PROVEN = 0.95
CONFIRMING = 50  # more tests, since one of hundreds of entrants will be lucky
EACH_PASS = 200  # labels
KEYED_BY_VOTES = 1500  # labels
ROWS_WORTH = 100  # at first the search may cost what this many rows would by votes
FIRST_ALLOWANCE = 300, 4000
LATER_SHARE = 0.35


class Search:
    """Decides when to race, and for how long."""

    def __init__(self, net: CrowdNetwork, panel: Panel) -> None:
        self._net = net
        self._panel = panel
        self._spent = 0

    def go_on(self, rows: Indices, batch: int, model: PoolModel | None) -> bool:
        """Race for one pass, if that is worth it. Returns whether the first search goes on.

        `rows` are unlabelled, and `batch` is how many the leaders are about to label.
        """
        panel = self._panel
        until = self._spent + max(EACH_PASS, batch)
        while self._spent < self._allowance() and (quality := self._quality(batch)) < GOOD_ENOUGH:
            if self._spent >= until:
                return self._spent < self._at_first()
            before = panel.bought
            bar = min(max(quality + 0.05, GOOD_ENOUGH - 0.02), 0.89)
            if (
                model
                and len(rows) > MOST_TESTS
                and self._spent > min(KEYED_BY_VOTES, self._at_first())
            ):
                self._race_against(model, rows, bar)
            else:
                self._race_on_votes(rows, bar, batch)
            if panel.bought == before:
                break
            self._spent += panel.bought - before
        return False

    def _race_on_votes(self, rows: Indices, bar: float, batch: int) -> None:
        panel = self._panel
        entrants = panel.meet(ENTRANTS if panel.met else FIRST_ENTRANTS)
        keys = np.resize(_best_known(panel, rows)[: 2 * FIRST_HEAT], FIRST_HEAT * len(entrants))
        panel.buy(np.repeat(entrants, FIRST_HEAT), keys)
        for heat in range(MOST_HEATS):
            panel.judge()
            running = _still_running(panel, bar)[: max(ENTRANTS >> heat // 2, FINALISTS)]
            if self._quality(batch) > 0.9 or not _run_on(panel, running, _best_known(panel, rows)):
                return

    def _race_against(self, model: PoolModel, rows: Indices, bar: float) -> None:
        panel = self._panel
        surest = rows[np.argsort(-model.margins(rows), kind="stable")[: len(rows) // 3]]
        running = entrants = panel.meet(ENTRANTS)
        while len(running):
            tests = self._net.rng.choice(surest, STRIDE * len(running))
            if not panel.examine(np.repeat(running, STRIDE), tests, model.predict):
                break
            panel.judge()
            running = np.intersect1d(_still_running(panel, bar), entrants)
        winners = entrants[panel.accuracy[entrants] >= GOOD_ENOUGH]
        tests = self._net.rng.choice(surest, CONFIRMING * len(winners))
        if panel.examine(np.repeat(winners, CONFIRMING), tests, model.predict):
            panel.judge()
        if (panel.accuracy[winners] >= GOOD_ENOUGH).any():
            # The others' votes would outweigh the winner on just the rows that they all get wrong.
            panel.forget(panel.accuracy < GOOD_ENOUGH)

    def _quality(self, batch: int) -> float:
        team = leaders(self._panel, self._net.setting, 2 * batch)
        return float(self._panel.accuracy[team].mean()) if len(team) else 0

    def _allowance(self) -> float:
        """Half of any budget is kept back."""
        bought = self._panel.bought
        return min(
            max(self._at_first(), LATER_SHARE * bought), (bought + self._net.labels_left) / 2
        )

    def _at_first(self) -> float:
        """The worse the crowd, the more a good worker saves."""
        panel = self._panel
        classes = self._net.setting.classes
        accuracy = panel.spread @ panel.accuracies
        drift = (accuracy - (1 - accuracy) / (classes - 1)) * vote_weights(accuracy, classes)
        votes = math.log(SURE / (1 - SURE) * (classes - 1)) / max(float(drift), 1e-9)
        return float(np.clip(ROWS_WORTH * votes, *FIRST_ALLOWANCE))


def _best_known(panel: Panel, new_rows: Indices) -> Indices:
    """Rows to test on, the best known first."""
    rows, beliefs = panel.beliefs()
    known = rows[np.argsort(-beliefs.max(axis=1), kind="stable")][:MOST_TESTS]
    new_rows = new_rows[:MOST_TESTS]
    return np.append(known, new_rows[~np.isin(new_rows, known)])[:MOST_TESTS]


def _still_running(panel: Panel, bar: float) -> Indices:
    """The most promising first."""
    better = panel.accuracies > bar
    promise = panel.chances[:, better].sum(axis=1)
    undecided = (promise > max(HOPEFUL * panel.spread[better].sum(), 0.01)) & (promise < PROVEN)
    running = np.flatnonzero(undecided & (panel.load < MOST_TESTS) & (panel.spare > MOST_TESTS))
    return running[np.argsort(-promise[running], kind="stable")]


def _run_on(panel: Panel, workers: Indices, keys: Indices) -> int:
    """Each worker takes the next few keys that it has not seen."""
    who = np.repeat(workers, len(keys))
    what = np.tile(keys, len(workers))
    unseen = ~panel.has_answered(who, what)
    next_few = places_in_groups(who[unseen]) < STRIDE
    return panel.buy(who[unseen][next_few], what[unseen][next_few])
