"""Labelling points by the votes of distinct random workers, each right with probability a > ½.

There are three rules. Each gets all of T points right with probability at least 1 − δ.

- Fixed: the majority of 2 ln(T/δ)/(2a − 1)² workers, by Hoeffding.
- Lead: stop when one side leads by ln(T/δ)/ln(a/(1 − a)), by the gambler's ruin.
- Unknown a: stop when the mean vote is too far from 0 for chance, looking after 16, 32, ... votes.

A worker who is asked again gives the same answer, so a noisy crowd can be too small for a vote. If
the honest workers are perfect, the majority of the whole crowd is right, and any size will do.
"""

import math
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from pacwire.center.crowd.steps.worker_pool import Vote
from pacwire.center.printed import AsPrinted, is_printed
from pacwire.learning import Hypothesis, Sample
from pacwire.learning.sample import Indices, Labels, Weights
from pacwire.protocol import CrowdNetwork, CrowdSetting, Halt
from pacwire.protocol.options import Sizing

FIRST_CHECKPOINT = 16


class VotingOptions(Sizing, AsPrinted):
    votes: Literal["fixed", "lead", "unknown"] = Field(
        default="fixed",
        description="ask a fixed number of workers, or until a label leads, or until it is clear",
    )
    known_rates: bool = Field(
        default=True, description="if false, the protocol is told no noise rates"
    )

    @model_validator(mode="before")
    @classmethod
    def _choose_votes(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The papers use known rates and fixed votes. Without rates, vote until it is clear."""
        if given.get("as_printed") is True:
            return given | {"votes": "fixed", "known_rates": True}
        return {"votes": "unknown"} | given if given.get("known_rates") is False else given


def vote(ballot: Vote, delta: float, a: float, total: int | None = None, done: int = 0) -> Labels:
    """Label the ballot's points by the rule that `options.votes` names, and return the labels.

    δ covers all of `total` points. These may be only some of them, and follow `done` others.
    """
    rows: Indices = np.arange(len(ballot))
    total = max(total or len(ballot), 1)
    setting = ballot.pool.net.setting
    match VotingOptions.of(setting).votes:
        case "fixed":
            size = _fixed_votes(setting, total, delta, a)
            _require_workers(ballot, rows, size)
            ballot.ask(rows, size)
        case "lead":
            needed = lead_size(total, delta, a)
            while (rows := rows[ballot.lead(rows) < needed]).size:
                # Ask the fewest who could settle it. That costs no more than asking one at a time.
                rows = _ask_while_any_left(ballot, rows, needed - ballot.lead(rows))
        case "unknown":
            j = done + rows + 1.0  # the j-th point gets δ/(j(j + 1)), and these sum to δ
            _vote_until_clear(ballot, delta / (j * (j + 1)))
    return ballot.majority


def vote_size(points: int, delta: float, a: float) -> int:
    """Return k, the size of a fixed vote. It is odd, so that two classes cannot tie."""
    return round_up_to_odd(2 * math.log(points / delta) / margin(a) ** 2)


def round_up_to_odd(number: float) -> int:
    return math.ceil(number) | 1


def _fixed_votes(setting: CrowdSetting, points: int, delta: float, a: float) -> int:
    """Lemma 9 of the thesis prints a two-sided bound, which has a needless factor of 2."""
    return vote_size(2 * points if is_printed(setting) else points, delta, a)


def lead_size(points: int, delta: float, a: float) -> int:
    """Return L, the lead at which a vote stops."""
    require_majority(a)
    return 1 if a == 1 else math.ceil(math.log(points / delta) / math.log(a / (1 - a)))


def expected_votes(setting: CrowdSetting, points: int, delta: float, a: float) -> float:
    """Return the forecast number of votes on one point."""
    match VotingOptions.of(setting).votes:
        case "fixed":
            votes: float = _fixed_votes(setting, points, delta, a)
            if votes > setting.workers and setting.mean_noise:
                raise _too_small(setting, int(votes))
        case "lead":
            votes = lead_size(points, delta, a) / margin(a)
        case "unknown":
            checkpoints = len(_checkpoints(setting.workers))
            clear = 2 * math.log(2 * checkpoints * (points / 2 + 1) ** 2 / delta) / margin(a) ** 2
            votes = max(FIRST_CHECKPOINT, math.sqrt(2) * clear)
    return min(votes, setting.workers)


def margin(a: float) -> float:
    """Return g = 2a − 1, by which a right vote is likelier than a wrong one."""
    require_majority(a)
    return 2 * a - 1


def require_majority(a: float) -> None:
    if a <= 0.5:
        raise Halt(
            "infeasible",
            f"A random worker is right with probability {a:.3g}, and this protocol needs more "
            "than 0.5. If some workers are perfect, interleaving can prune the rest.",
        )


def fit_voted(net: CrowdNetwork, sample: Sample) -> Hypothesis:
    """Return the ERM of labels that should all be right, with a note if they cannot be."""
    h = net.setting.hypotheses.fit(sample)
    if net.setting.hypotheses.exact and sample.mistakes_of(h).any():
        net.note("Some vote was wrong: no hypothesis fits every voted label, so ERM was used.")
    return h


def _vote_until_clear(ballot: Vote, deltas: Weights) -> None:
    rows = np.arange(len(ballot))
    checkpoints = _checkpoints(len(ballot.pool))
    for size in checkpoints:
        ballot.ask(rows, size - ballot.asked[rows])
        by_chance = np.sqrt(2 * ballot.asked[rows] * np.log(2 * len(checkpoints) / deltas[rows]))
        rows = rows[ballot.lead(rows) <= by_chance]
    _require_workers(ballot, rows, 1)


def _checkpoints(workers: int) -> list[int]:
    """Return the sizes at which a vote is inspected: 16, 32, ..., and the whole crowd."""
    doublings = ((workers - 1) // FIRST_CHECKPOINT).bit_length()
    return [*(FIRST_CHECKPOINT << i for i in range(doublings)), workers]


def _ask_while_any_left(ballot: Vote, rows: Indices, counts: Indices) -> Indices:
    _require_workers(ballot, rows, counts)
    ballot.ask(rows, counts)
    return rows if ballot.pool.net.setting.mean_noise else rows[ballot.workers_left(rows) > 0]


def _require_workers(ballot: Vote, rows: Indices, counts: int | Indices) -> None:
    setting = ballot.pool.net.setting
    short = (counts - ballot.workers_left(rows)).max(initial=0)
    if short > 0 and setting.mean_noise:
        raise _too_small(setting, setting.workers + int(short))


def _too_small(setting: CrowdSetting, needed: int) -> Halt:
    return Halt(
        "crowd-too-small",
        f"A vote needs at least {needed:,} different workers, and the crowd has "
        f"{setting.workers:,}. Asking again adds nothing; self-keyed needs no votes.",
    )
