"""Heinecke's (2020, chapter 4) claims about collaborative learning, besides its tables."""

import math
from itertools import pairwise
from statistics import fmean
from typing import Any

import numpy as np

from pacwire.claims import probes
from pacwire.claims.charts import chart
from pacwire.claims.evidence import Check, Evidence, exponent, meets_delta, rate, share
from pacwire.claims.lab import DELTA, Lab, claim
from pacwire.learning import Grid, Thresholds
from pacwire.learning.line import Steps
from pacwire.players.distributions import Uniform
from pacwire.results.intervals import mean_interval


def _halves(k: int) -> list[int]:
    """Groups of k/2, k/4, ..., 1, 1 players: the rarer a group, the later it is served."""
    return [k >> i for i in range(1, k.bit_length())] + [1]


@claim("Heinecke 2020, Theorem 26, from Blum et al. 2017")
def logarithmic_overhead(lab: Lab) -> Evidence:
    """Personalized learning draws O(log k) times one learner's sample; learning alone, k times."""
    ks = [4, 16, 64, 256]
    settings = [{"world.groups": _halves(k), "world.points": 3600} for k in ks]
    overheads = {
        name: [[r.overhead for r in lab.run("blocks", name, lab.for_a_mean, s)] for s in settings]
        for name in ("local", "personalized")
    }
    left = [
        [o / math.log2(k) for o in own]
        for k, own in zip(ks, overheads["personalized"], strict=True)
    ]
    return Evidence(
        "Blocks of 3,600 points, with groups of k/2, k/4, ..., 1 players, at proved sizes.",
        [
            Check("overhead ÷ log k: exponent in k", *exponent(ks, left), at_most=0.1),
            Check("local: exponent in k", *exponent(ks, overheads["local"]), at_least=0.9),
        ],
        figures=[chart("k", "overhead", ks, overheads)],
    )


@claim("Heinecke 2020, Lemma 27")
def players_halve(lab: Lab) -> Evidence:
    """With probability 1 − δ, every pass of personalized learning retires half the players left."""
    settings = {"world.groups": _halves(64), "world.points": 1400}
    results = lab.run("blocks", "personalized", lab.for_a_rate, settings)
    counts = [[*result.details["active_players"], 0] for result in results]
    slow = [any(2 * after > before for before, after in pairwise(own)) for own in counts]
    return Evidence(
        "Blocks with groups of 32, 16, ..., 1 players, at proved sizes. The mean number of passes "
        f"was {fmean(len(own) - 1 for own in counts):.2f}.",
        [Check("share of trials with a pass that fails to halve", *share(slow), at_most=DELTA)],
    )


@claim("Heinecke 2020, Theorem 37")
def centralized_guarantee(lab: Lab) -> Evidence:
    """With probability 1 − δ, one majority classifier has error at most ε for every player."""
    world = {"world.groups": [2, 1], "world.points": 6, "world.noise": [0, 0.02]}
    printed = world | {"epsilon": 0.24, "delta": 0.45, "options.constants": "printed"}
    practical = {"world.groups": [6, 1, 1], "world.points": 300, "world.noise": [0, 0.1]}
    few = lab.for_a_rate // 6
    many = lab.for_a_rate
    return Evidence(
        "Blocks with unequal noise. The printed constants cost too much for more than three "
        "players, six points and δ = 0.45; the practical variant has eight players and 300 points.",
        [
            meets_delta(lab.run("blocks", "centralized", few, printed), 0.45, "printed constants"),
            meets_delta(lab.run("blocks", "centralized", many, practical), DELTA, "practical"),
        ],
    )


@claim("Heinecke 2020, CN-TEST and Lemmas 29–31")
def cn_test(lab: Lab) -> Evidence:
    """On 32 ln(1/δ)/(ε(1 − 2η)) noisy examples, CN-TEST accepts a classifier of error ε, or
    rejects one of error ε/2, with probability at most δ."""
    tests = 2 * lab.for_a_rate
    cells = 200
    world: dict[str, Any] = {"kind": "custom", "noise": 0.1, "space": Grid(cells)}
    world |= {"distributions": [Uniform(0, cells)] * tests, "hypotheses": Thresholds(cells)}
    scenario = {"epsilon": 0.01, "world": world | {"target": Steps(np.array([0]))}}

    def checks(size: str) -> list[Check]:
        [result] = lab.run(scenario, probes.test_known_errors, 1, {"options.test": size})
        bad = result.details["accepted_at_epsilon"]
        good = result.details["accepted_at_half"]
        return [
            Check("share accepted at error ε", *rate(bad, tests), at_most=DELTA),
            Check("share rejected at error ε/2", *rate(tests - good, tests), at_most=DELTA),
        ]

    return Evidence(
        f"{tests:,} players each test two classifiers of known error, at ε = 0.01 and η = 0.1.",
        checks("printed"),
        "Chernoff's bound must count the noise's variance: 32 p ln(1/δ)/(ε(1 − 2η))² examples, "
        "where p = η + (1 − 2η)ε.",
        checks("safe"),
    )


@claim("Heinecke 2020, Lemmas 27 and 34")
def sizing_by_mean_noise(lab: Lab) -> Evidence:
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
        results = lab.run("blocks", protocol, lab.for_a_rate, settings)
        errors = [fmean(player.error or 0 for player in r.players) for r in results]
        missed = share([error > epsilon for error in errors])
        return [Check("share of trials with mixture error above ε", *missed, at_most=DELTA)]

    return Evidence(
        "Blocks at proved sizes: one clean player, and three at η = 0.49 on another block.",
        check(probes.mixture_at_mean_noise),
        "Each player is sized by its own rate, and ERM weighs its mistakes by that rate.",
        check(probes.mixture_by_quota),
    )


@claim("Heinecke 2020, Algorithm 8; Long and Servedio 2010")
def agnostic_boosting_under_noise(lab: Lab) -> Evidence:
    """Label noise that defeats AdaBoost does not defeat boosting with capped weights."""
    ada, capped = (
        mean_interval([r.worst_error or 0 for r in lab.run("long-servedio", name, lab.for_a_mean)])
        for name in ("boosting", "agnostic-boosting")
    )
    return Evidence(
        "Long and Servedio's distribution over 16 players, with 1% of labels flipped.",
        [
            Check("AdaBoost's mean error", *ada, at_least=0.1),
            Check("the agnostic booster's mean error", *capped, at_most=0.02),
        ],
    )
