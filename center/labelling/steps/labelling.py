"""Having rows labelled by the best workers who are free, until each is sure enough."""

import math

import numpy as np

from pacwire.center.labelling.steps.panel import Panel
from pacwire.learning.sample import Indices
from pacwire.protocol import CrowdNetwork, CrowdSetting

SURE = 0.9
MOST_VOTES = 45
CHECKED = 0.1  # of the rows get a second opinion however sure, so that the leaders check each other
NEAR_THE_BEST = 0.03
PART_TIME_TEAM = 8
AUDITORS_A_PASS = 16


def leaders(panel: Panel, setting: CrowdSetting, labels: int) -> Indices:
    """The best workers who can give this many labels between them, and any nearly as good."""
    accuracy = panel.accuracy
    ranking = np.flatnonzero(panel.spare > 0)
    ranking = ranking[np.argsort(-accuracy[ranking], kind="stable")]
    enough = 1 + int((panel.spare[ranking].cumsum() < labels).sum())
    near = int((accuracy[ranking] >= accuracy[ranking[:1]] - NEAR_THE_BEST).sum())
    return ranking[: max(enough, near, PART_TIME_TEAM if setting.intermittent else 1)]


def label(net: CrowdNetwork, panel: Panel, rows: Indices, most_votes: int) -> None:
    """Ask the leaders first, and then others by their accuracy, while a row is in doubt."""
    for opinion in range(most_votes):
        if not len(rows) or not _ask_once_more(net, panel, rows):
            return
        if opinion:
            panel.judge()
        checked = rows[: math.ceil(CHECKED * len(rows))] if not opinion else rows[:0]
        rows = np.union1d(in_doubt(panel, rows), checked)


def audit(net: CrowdNetwork, panel: Panel, *, to_the_end: bool) -> None:
    """Newcomers answer a few labelled rows, in case the leaders are a gang."""
    while panel.bought and not panel.is_backed:
        newcomers = panel.meet(AUDITORS_A_PASS)
        bought = panel.buy(newcomers, net.rng.choice(np.unique(panel.rows), len(newcomers)))
        panel.judge()
        if not (bought and to_the_end):
            return


def in_doubt(panel: Panel, rows: Indices) -> Indices:
    answered, beliefs = panel.beliefs()
    votes = np.bincount(panel.rows)[answered]
    settled = answered[(beliefs.max(axis=1) >= SURE) | (votes >= MOST_VOTES)]
    return rows[~np.isin(rows, settled)]


def _ask_once_more(net: CrowdNetwork, panel: Panel, rows: Indices) -> int:
    """Each row goes to a leader who has not seen it, or else to the next best worker."""
    team = leaders(panel, net.setting, len(rows))
    short_of_workers = (panel.spare > 0).sum() < len(team) + MOST_VOTES
    short_of_labels = panel.spare.clip(0).sum() < 2 * len(rows)
    if short_of_workers or short_of_labels:
        panel.meet(MOST_VOTES)
    ranking = np.argsort(-panel.accuracy, kind="stable")
    ranking = ranking[(panel.spare > 0)[ranking] & ~np.isin(ranking, team)][: 2 * MOST_VOTES]
    shifts = net.rng.permutation(len(rows))[:, None] + np.arange(min(len(team), MOST_VOTES))
    choices = np.hstack([team[shifts % max(len(team), 1)], np.tile(ranking, (len(rows), 1))])
    if not choices.size:
        return 0
    free = ~panel.has_answered(choices, rows[:, None])
    chosen = choices[np.arange(len(rows)), free.argmax(axis=1)]
    return panel.buy(chosen, rows)
