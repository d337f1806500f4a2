"""Heinecke's (2020, chapter 4) claims about collaborative learning, besides its tables."""

import math
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from pacwire.claims import probes
from pacwire.claims.charts import line_chart
from pacwire.claims.evidence import (
    Check,
    ClaimEvidence,
    exact,
    fit_exponent,
    meets_delta,
    rate,
    share_of,
)
from pacwire.claims.runner import DELTA, ClaimRunner, claim
from pacwire.learning import Grid, Thresholds
from pacwire.learning.line import StepFunction
from pacwire.players.distributions import Uniform
from pacwire.results.intervals import mean_interval


def _halving_groups(k: int) -> list[int]:
    """Groups of k/2, k/4, ..., 1, 1 players: the smaller a group, the later its pass comes."""
    return [k >> i for i in range(1, k.bit_length())] + [1]


@claim("Heinecke 2020, Theorem 26, from Blum et al. 2017")
def logarithmic_overhead(runner: ClaimRunner) -> ClaimEvidence:
    """Personalized learning draws O(log k) times one learner's sample; learning alone, k times."""
    ks = [4, 16, 64, 256]
    settings = [{"world.groups": _halving_groups(k), "world.points": 3600} for k in ks]
    overheads = {
        name: [
            [r.overhead for r in runner.run("blocks", name, runner.trials_for_mean, s)]
            for s in settings
        ]
        for name in ("local", "personalized")
    }
    per_log_k = [
        [o / math.log2(k) for o in own]
        for k, own in zip(ks, overheads["personalized"], strict=True)
    ]
    return ClaimEvidence(
        "Blocks of 3,600 points, with groups of k/2, k/4, ..., 1 players, at proved sizes.",
        [
            Check("overhead ÷ log k: exponent in k", *fit_exponent(ks, per_log_k), at_most=0.1),
            Check("local: exponent in k", *fit_exponent(ks, overheads["local"]), at_least=0.9),
        ],
        figures=[line_chart("k", "overhead", ks, overheads)],
    )


@claim("Heinecke 2020, Lemma 27")
def players_halve(runner: ClaimRunner) -> ClaimEvidence:
    """With probability 1 − δ, every pass of personalized learning removes half of the players."""
    settings = {"world.groups": _halving_groups(64), "world.points": 1400}
    results = runner.run("blocks", "personalized", runner.trials_for_rate, settings)
    counts = [[*result.details["active_players"], 0] for result in results]
    slow = [any(2 * after > before for before, after in pairwise(own)) for own in counts]
    return ClaimEvidence(
        "Blocks with groups of 32, 16, ..., 1 players, at proved sizes. The mean number of passes "
        f"was {fmean(len(own) - 1 for own in counts):.2f}.",
        [Check("share of trials with a pass that fails to halve", *share_of(slow), at_most=DELTA)],
    )


@claim("This project, on Heinecke 2020, Theorem 32")
def log_k_passes(runner: ClaimRunner) -> ClaimEvidence:
    """The bound of log k passes is tight up to a constant: some worlds need that order of them."""
    ks = [4, 16, 64, 256, 1024]
    runs = [
        runner.run("nested", "personalized", runner.trials_for_mean, {"world.players": k})
        for k in ks
    ]
    passes = [[float(result.details["passes"]) for result in run] for run in runs]
    log_ks = [math.log2(k) for k in ks]
    most = max(max(own) / log_k for own, log_k in zip(passes, log_ks, strict=True))
    return ClaimEvidence(
        "The nested world at practical sizes, with 4 to 1,024 players.",
        [
            Check("passes: exponent in log k", *fit_exponent(log_ks, passes), 2 / 3, 4 / 3),
            Check("most passes ÷ log₂ k", *exact(most), at_most=1),
        ],
        figures=[line_chart("log₂ k", "passes", log_ks, {"personalized": passes})],
    )


@claim("Heinecke 2020, Theorem 37")
def centralized_guarantee(runner: ClaimRunner) -> ClaimEvidence:
    """With probability 1 − δ, one majority classifier has error at most ε for every player."""
    world = {"world.groups": [2, 1], "world.points": 6, "world.noise": [0, 0.02]}
    printed = world | {"epsilon": 0.24, "delta": 0.45, "options.constants": "printed"}
    practical = {"world.groups": [6, 1, 1], "world.points": 300, "world.noise": [0, 0.1]}
    few = runner.trials_for_rate // 6
    many = runner.trials_for_rate
    return ClaimEvidence(
        "Blocks with unequal noise. The printed constants are expensive, so they run with three "
        "players, six points and δ = 0.45. The practical variant has eight players and 300 points.",
        [
            meets_delta(
                runner.run("blocks", "centralized", few, printed), 0.45, "printed constants"
            ),
            meets_delta(runner.run("blocks", "centralized", many, practical), DELTA, "practical"),
        ],
    )


@claim("Heinecke 2020, CN-TEST and Lemmas 29–31")
def cn_test(runner: ClaimRunner) -> ClaimEvidence:
    """On 32 ln(1/δ)/(ε(1 − 2η)) noisy examples, CN-TEST accepts a classifier of error ε, or
    rejects one of error ε/2, with probability at most δ."""
    tests = 2 * runner.trials_for_rate
    cells = 200
    world: dict[str, Any] = {"kind": "custom", "noise": 0.1, "space": Grid(cells)}
    world |= {"distributions": [Uniform(0, cells)] * tests, "hypotheses": Thresholds(cells)}
    scenario = {"epsilon": 0.01, "world": world | {"target": StepFunction(np.array([0]))}}

    def checks(size: str) -> list[Check]:
        [result] = runner.run(scenario, probes.test_known_errors, 1, {"options.test": size})
        bad = result.details["accepted_at_epsilon"]
        good = result.details["accepted_at_half"]
        return [
            Check("share accepted at error ε", *rate(bad, tests), at_most=DELTA),
            Check("share rejected at error ε/2", *rate(tests - good, tests), at_most=DELTA),
        ]

    return ClaimEvidence(
        f"{tests:,} players each test two classifiers of known error, at ε = 0.01 and η = 0.1.",
        checks("printed"),
        "The noise adds variance, so the test needs 32(η + (1 − 2η)ε)·ln(1/δ)/(ε(1 − 2η))² "
        "examples.",
        checks("safe"),
    )


@claim("Heinecke 2020, Lemmas 27 and 34")
def sizing_by_mean_noise(runner: ClaimRunner) -> ClaimEvidence:
    """A mixture of players with unequal noise can be learned on the sample for their mean rate."""
    epsilon = 0.24
    noise = [0, 0.49, 0.49, 0.49]
    settings = {
        "epsilon": epsilon,
        "world.groups": [1, 3],
        "world.points": 100,
        "world.noise": noise,
    }

    def check(protocol: Any) -> list[Check]:
        results = runner.run("blocks", protocol, runner.trials_for_rate, settings)
        errors = [fmean(player.error or 0 for player in r.players) for r in results]
        missed = share_of([error > epsilon for error in errors])
        return [Check("share of trials with mixture error above ε", *missed, at_most=DELTA)]

    return ClaimEvidence(
        "Blocks at proved sizes: one clean player, and three at η = 0.49 on another block.",
        check(probes.mixture_at_mean_noise),
        "Size each player's sample by its own noise rate, and weight its mistakes by that rate.",
        check(probes.mixture_by_quota),
    )


@claim("Heinecke 2020, Algorithm 8; Long and Servedio 2010")
def agnostic_boosting_under_noise(runner: ClaimRunner) -> ClaimEvidence:
    """Label noise that defeats AdaBoost does not defeat boosting with capped weights."""
    adaboost, capped = (
        mean_interval(
            [r.worst_error or 0 for r in runner.run("long-servedio", name, runner.trials_for_mean)]
        )
        for name in ("boosting", "agnostic-boosting")
    )
    return ClaimEvidence(
        "Long and Servedio's distribution over 16 players, with 1% of labels flipped.",
        [
            Check("AdaBoost's mean error", *adaboost, at_least=0.1),
            Check("the agnostic booster's mean error", *capped, at_most=0.02),
        ],
    )
