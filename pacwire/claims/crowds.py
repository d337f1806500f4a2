"""The claims of Heinecke (2020, chapter 3) and Awasthi et al. (2017) about crowds."""

import math
from collections.abc import Sequence
from typing import Any

from pacwire.center.crowd.interleaving import filter_length
from pacwire.claims import probes
from pacwire.claims.charts import line_chart
from pacwire.claims.cost_tables import LOG_EXPONENT
from pacwire.claims.evidence import (
    Check,
    ClaimEvidence,
    Measurement,
    all_meet_delta,
    exact,
    fit_exponent,
    meets_delta,
    rate,
    share_of,
)
from pacwire.claims.runner import DELTA, ClaimRunner, claim
from pacwire.results.intervals import mean_interval
from pacwire.results.result import Result

Costs = list[list[float]]  # a list of trials for each value of a setting


def _labels_bought(
    runner: ClaimRunner, scenario: str, protocol: str, epsilons: Sequence[float]
) -> Costs:
    runs = (
        runner.run(scenario, protocol, runner.trials_for_mean, {"epsilon": e}) for e in epsilons
    )
    return [[result.cost.labels for result in run] for run in runs]


def _ratio(ours: Sequence[float], theirs: Sequence[float]) -> Measurement:
    return mean_interval([a / b for a, b in zip(ours, theirs, strict=True)])


def _where_cheaper(epsilons: Sequence[float], ours: Costs, theirs: Costs) -> str:
    """In words, the values of ε at which `ours` costs less. `epsilons` must be decreasing."""
    cheaper = [sum(a) < sum(b) for a, b in zip(ours, theirs, strict=False)]
    if not cheaper[-1] or all(cheaper):
        return "at every ε tried" if cheaper[-1] else "at no ε tried"
    costlier = max(place for place, wins in enumerate(cheaper) if not wins)
    return f"at ε = {epsilons[costlier + 1]:g} and below, but not at {epsilons[costlier]:g}"


@claim("Heinecke 2020, Lemma 9 and Theorem 10")
def majority_vote(runner: ClaimRunner) -> ClaimEvidence:
    """With probability 1 − δ, votes of 2 ln(T/δ)/(1 − 2η̄)² workers get all of T points right."""
    results = runner.run("experts", probes.vote_and_compare, runner.trials_for_rate)
    wrong = share_of([result.details["wrong"] > 0 for result in results])
    return ClaimEvidence(
        f"The experts crowd votes on {probes.POINTS_VOTED_ON} points, and we look up their labels.",
        [Check("share of trials with a wrong vote", *wrong, at_most=DELTA)],
    )


@claim("Heinecke 2020, Theorem 17 and section 3.3.5")
def three_step(runner: ClaimRunner) -> ClaimEvidence:
    """The three-step algorithm meets (ε, δ), and for small ε beats both a vote on every point and
    a random worker, if the crowd has experts."""
    epsilons = [1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5]
    ours, single = (
        _labels_bought(runner, "experts", p, epsilons) for p in ("three-step", "random-worker")
    )
    voted = _labels_bought(runner, "experts", "vote-all", epsilons[:3])
    lines = {"three-step": ours, "random-worker": single, "vote-all": voted}
    return ClaimEvidence(
        f"On experts, it is cheaper than vote-all {_where_cheaper(epsilons, ours, voted)}. It is "
        f"cheaper than random-worker {_where_cheaper(epsilons, ours, single)}.",
        [
            meets_delta(runner.run("experts", "three-step", runner.trials_for_rate), DELTA),
            Check("labels ÷ vote-all's, ε = 0.001", *_ratio(ours[2], voted[2]), at_most=1),
            Check("labels ÷ random-worker's, ε = 0.00003", *_ratio(ours[5], single[5]), at_most=1),
        ],
        figures=[line_chart("ε", "labels", epsilons, lines)],
    )


@claim("This project")
def self_keyed(runner: ClaimRunner) -> ClaimEvidence:
    """Knowing no rates, self-keyed meets (ε, δ) and beats a random worker if there are experts."""
    epsilons = [1e-2, 3e-3, 1e-3, 3e-4, 1e-4]
    ours, single = (
        _labels_bought(runner, "experts", p, epsilons) for p in ("self-keyed", "random-worker")
    )
    return ClaimEvidence(
        f"On experts, it is cheaper than random-worker {_where_cheaper(epsilons, ours, single)}.",
        [
            meets_delta(runner.run("experts", "self-keyed", 2 * runner.trials_for_rate), DELTA),
            Check("labels ÷ random-worker's, ε = 0.001", *_ratio(ours[2], single[2]), at_most=1),
        ],
        figures=[
            line_chart("ε", "labels", epsilons, {"self-keyed": ours, "random-worker": single})
        ],
    )


@claim("Heinecke 2020, Lemma 12 and Theorem 18")
def one_perfect_worker(runner: ClaimRunner) -> ClaimEvidence:
    """If one of n workers is perfect, O(n log(n/δ)) tests find one who meets (ε, δ)."""
    sizes = [250, 1000, 4000]
    runs = [
        runner.run("perfect-worker", "three-step", runner.trials_for_rate // 3, settings)
        for settings in ({"epsilon": 0.01, "world.workers": n} for n in sizes)
    ]
    tests = [[float(r.phases["select"].labels) for r in run] for run in runs]
    per_bound = [
        [t / (n * math.log(n / DELTA)) for t in own] for n, own in zip(sizes, tests, strict=True)
    ]
    return ClaimEvidence(
        "One perfect worker among n − 1 at η = 0.35.",
        [
            *all_meet_delta(runs, DELTA),
            Check(
                "tests ÷ n ln(n/δ): exponent in n",
                *fit_exponent(sizes, per_bound),
                at_most=LOG_EXPONENT,
            ),
        ],
        figures=[line_chart("workers", "labels spent on selection", sizes, {"three-step": tests})],
    )


@claim("Heinecke 2020, Theorems 14 and 19")
def top_k_and_load(runner: ClaimRunner) -> ClaimEvidence:
    """Selecting the best K workers still meets (ε, δ), and divides the heaviest load by K."""
    tops = [1, 2, 4, 8]
    runs = [
        runner.run("top-k", "three-step", runner.trials_for_rate // 4, {"options.top": k})
        for k in tops
    ]
    loads = [[float(max(result.load.values())) for result in run] for run in runs]
    return ClaimEvidence(
        "OptMAI picks K of the 1,000 workers of experts, at ε = 0.0001.",
        [
            *all_meet_delta(runs, DELTA),
            Check(
                "heaviest load: exponent in K", *fit_exponent(tops, loads), at_most=LOG_EXPONENT - 1
            ),
        ],
        figures=[line_chart("K", "labels from the busiest worker", tops, {"three-step": loads})],
    )


@claim("Heinecke 2020, Lemmas 23 and 24")
def task_limit(runner: ClaimRunner) -> ClaimEvidence:
    """With enough good workers, (ε, δ) can be met with nobody giving more than B labels."""
    results = runner.run(
        "task-limit", "three-step", runner.trials_for_rate, {"options.task_limit": 2000}
    )
    heaviest = max(max(result.load.values(), default=0) for result in results)
    return ClaimEvidence(
        "500 workers, 50 of them experts, with B = 2,000 and ε = 0.0002. Answers on gold points "
        "count towards B.",
        [meets_delta(results, DELTA), Check("heaviest load", *exact(heaviest), at_most=2000)],
    )


@claim("Heinecke 2020, Corollary 21 and Theorem 22")
def asymmetric_noise(runner: ClaimRunner) -> ClaimEvidence:
    """The three-step algorithm meets (ε, δ) when noise depends on the true label."""

    def check(flip: bool, what: str) -> Check:
        settings = {"epsilon": 0.002, "world.workers": 300, "options.flip": flip}
        return meets_delta(
            runner.run("asymmetric", "three-step", runner.trials_for_rate, settings), DELTA, what
        )

    return ClaimEvidence(
        "Most workers flip 38% of positives and 20% of negatives. Workers are ranked by their "
        "worse class; ranking by overall error, as printed, is not run.",
        [check(False, "plain ERM"), check(True, "with the flip reduction")],
    )


@claim("Awasthi et al. 2017, as presented by Zhang 2017")
def filter_lemma(runner: ClaimRunner) -> ClaimEvidence:
    """With ln(1/ε) workers, FILTER keeps a point that h gets right with probability below √ε, and
    a mistake with probability ½ or more."""
    epsilon = 1e-4
    a = 0.7

    def checks(length: int) -> list[Check]:
        custom = {"length": length, "points": 1000 * runner.trials_for_rate}
        settings = {"epsilon": epsilon, "world.alpha": a, "options.custom": custom}
        [result] = runner.run("adversaries", probes.filter_and_compare, 1, settings)
        right, wrong = (rate(*result.details[kind]) for kind in ("right", "wrong"))
        return [
            Check(f"{length} workers: right points kept", *right, at_most=math.sqrt(epsilon)),
            Check(f"{length} workers: mistakes kept", *wrong, at_least=0.5),
        ]

    return ClaimEvidence(
        "70% of workers are perfect and the rest always wrong, at ε = 0.0001.",
        checks(math.ceil(math.log(1 / epsilon)) | 1),
        "FILTER needs ln(ε)/ln(4a(1 − a)) workers of accuracy a, and not ln(1/ε).",
        checks(filter_length(a, epsilon)),
    )


@claim("Awasthi et al. 2017")
def constant_cost_per_example(runner: ClaimRunner) -> ClaimEvidence:
    """Interleaving meets (ε, δ) on O(1) labels for each example that one perfect labeler needs."""
    epsilons = [1e-2, 1e-3, 1e-4]
    inverse = [1e2, 1e3, 1e4]
    perfect = [(1 + math.log(1 / DELTA)) / epsilon for epsilon in epsilons]

    def per_example(protocol: str) -> Costs:
        costs = zip(_labels_bought(runner, "adversaries", protocol, epsilons), perfect, strict=True)
        return [[labels / size for labels in run] for run, size in costs]

    lines = {protocol: per_example(protocol) for protocol in ("interleaving", "vote-all")}
    growth = fit_exponent(inverse, lines["interleaving"])
    return ClaimEvidence(
        "70% of workers are perfect and the rest always wrong.",
        [
            meets_delta(runner.run("adversaries", "interleaving", runner.trials_for_rate), DELTA),
            Check("labels for each example: exponent in 1/ε", *growth, at_most=0),
        ],
        figures=[line_chart("ε", "labels for each example", epsilons, lines)],
    )


@claim("Awasthi et al. 2017")
def golden_queries(runner: ClaimRunner) -> ClaimEvidence:
    """For any share α of perfect workers, O(1/α) golden queries suffice to meet (ε, δ)."""
    checks = list[Check]()
    runs = list[list[Result]]()
    for alpha, gang in (0.2, "decoy"), (0.3, "region"), (0.45, "always-wrong"):
        settings: dict[str, Any] = {"epsilon": 0.05, "world.alpha": alpha, "world.gang": gang}
        runs.append(
            run := runner.run("pruning", "interleaving", runner.trials_for_rate // 3, settings)
        )
        most = exact(max(result.cost.golden_queries for result in run))
        bound = math.ceil(8 * (1 / alpha - 4 / 3))
        checks.append(Check(f"most golden queries, α = {alpha}, {gang}", *most, at_most=bound))
    banned = exact(sum(r.details.get("perfect_banned", 0) for run in runs for r in run))
    return ClaimEvidence(
        "Three kinds of colluders are pruned. With our constants, the bound is 8(1/α − 4/3).",
        [
            *all_meet_delta(runs, DELTA),
            *checks,
            Check("perfect workers banned", *banned, at_most=0),
        ],
    )


@claim("Awasthi et al. 2017")
def good_labelers(runner: ClaimRunner) -> ClaimEvidence:
    """If most workers err at most ε and the rest at least 4ε, the good ones can be found."""
    return ClaimEvidence(
        "12 workers at 0.04 and 8 at 0.22, with ε = 0.05, are grouped by their disagreements.",
        [meets_delta(runner.run("labelers", "good-labelers", runner.trials_for_rate), DELTA)],
    )
