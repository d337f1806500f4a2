"""Labelling points by the votes of distinct random workers, each right with probability a > ½.

Each rule gets all of T points right with probability 1 − δ.

- Fixed: the majority of 2 ln(T/δ)/(2a − 1)² workers, by Hoeffding.
- Lead: stop when one side leads by ln(T/δ)/ln(a/(1 − a)), by the gambler's ruin.
- Unknown a: stop when the mean vote is too far from 0 for chance, looking after 16, 32, ... votes.

Answers persist, so a noisy crowd that runs out of workers is too small. Where the honest workers
are perfect, the majority of the whole crowd is right, so no crowd is too small.
"""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from pacwire.center.crowd.steps.poll import Poll
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Indices, Labels
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt
from pacwire.protocol.options import Sizing

FIRST_LOOK = 16


class Voting(Sizing):
    votes: Literal["fixed", "lead", "unknown"] = Field(
        default="fixed", description="a fixed number, until a lead, or until the vote is clear"
    )
    known_rates: bool = Field(default=True, description="if false, no noise rate is used")

    @model_validator(mode="before")
    @classmethod
    def _without_rates_vote_until_clear(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"votes": "unknown"} | given if given.get("known_rates") is False else given


def vote(poll: Poll, delta: float, a: float, total: int | None = None, done: int = 0) -> Labels:
    """Label the poll's points. They may be a part, after `done` others, of `total` points."""
    rows: Indices = np.arange(len(poll))
    total = max(total or len(poll), 1)
    match Voting.of(poll.pool.net.setting).votes:
        case "fixed":
            _require_workers(poll, rows, size := vote_size(total, delta, a))
            poll.more(rows, size)
        case "lead":
            needed = lead_size(total, delta, a)
            while (rows := rows[poll.lead(rows) < needed]).size:
                # The fewest who could settle it: the cost of asking one by one, in fewer rounds.
                rows = _ask_while_any_left(poll, rows, needed - poll.lead(rows))
        case "unknown":
            _vote_until_clear(poll, delta / ((done + rows + 1.0) * (done + rows + 2)))
    return poll.majority


def vote_size(points: int, delta: float, a: float) -> int:
    return math.ceil(2 * math.log(points / delta) / margin(a) ** 2) | 1


def lead_size(points: int, delta: float, a: float) -> int:
    margin(a)
    return 1 if a == 1 else math.ceil(math.log(points / delta) / math.log(a / (1 - a)))


def mean_votes(setting: CrowdSetting, points: int, delta: float, a: float) -> float:
    """The forecast cost of one point."""
    match Voting.of(setting).votes:
        case "fixed":
            votes: float = vote_size(points, delta, a)
            if votes > setting.workers and setting.mean_noise:
                raise _too_small(setting, int(votes))
        case "lead":
            votes = lead_size(points, delta, a) / margin(a)
        case "unknown":
            looks = len(_looks(setting.workers))
            clear = 2 * math.log(2 * looks * (points / 2 + 1) ** 2 / delta) / margin(a) ** 2
            votes = max(FIRST_LOOK, math.sqrt(2) * clear)
    return min(votes, setting.workers)


def margin(a: float) -> float:
    """g = 2a − 1."""
    if a <= 0.5:
        raise Halt(
            "infeasible",
            f"A random worker is right with probability {a:.3g}, and this protocol needs more "
            "than 0.5. If some workers are perfect, interleaving can prune the rest.",
        )
    return 2 * a - 1


def fit_voted(net: CrowdNetwork, sample: Sample) -> Hypothesis:
    """ERM on labels that should all be right."""
    h = net.setting.hypotheses.fit(sample)
    if net.setting.hypotheses.exact and sample.mistakes_of(h).any():
        net.note("Some vote was wrong: no hypothesis fits every voted label, so ERM was used.")
    return h


def _vote_until_clear(poll: Poll, deltas: np.typing.NDArray[np.float64]) -> None:
    rows = np.arange(len(poll))
    looks = _looks(len(poll.pool.order))
    for size in looks:
        poll.more(rows, size - poll.asked[rows])
        by_chance = np.sqrt(2 * poll.asked[rows] * np.log(2 * len(looks) / deltas[rows]))
        rows = rows[poll.lead(rows) <= by_chance]
    _require_workers(poll, rows, 1)


def _looks(workers: int) -> list[int]:
    doublings = ((workers - 1) // FIRST_LOOK).bit_length()
    return [*(FIRST_LOOK << i for i in range(doublings)), workers]


def _ask_while_any_left(poll: Poll, rows: Indices, counts: Indices) -> Indices:
    _require_workers(poll, rows, counts)
    poll.more(rows, counts)
    return rows if poll.pool.net.setting.mean_noise else rows[poll.left(rows) > 0]


def _require_workers(poll: Poll, rows: Indices, counts: int | Indices) -> None:
    setting = poll.pool.net.setting
    short = (counts - poll.left(rows)).max(initial=0)
    if short > 0 and setting.mean_noise:
        raise _too_small(setting, setting.workers + int(short))


def _too_small(setting: CrowdSetting, needed: int) -> Halt:
    return Halt(
        "crowd-too-small",
        f"A vote needs at least {needed:,} different workers, and the crowd has "
        f"{setting.workers:,}. Asking again adds nothing; self-keyed needs no votes.",
    )
