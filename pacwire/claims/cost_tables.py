"""The rows of Heinecke's (2020) Tables I and II: how costs grow with k, d, 1/ε and the noise.

The tables give orders of growth, and leave out logarithms. So we divide each measured cost by its
entry in the table, and allow the ratio to grow about as fast as a logarithm, but no faster.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from pacwire.claims.charts import line_chart
from pacwire.claims.evidence import Check, ClaimEvidence, all_meet_delta, exact, fit_exponent
from pacwire.claims.runner import DELTA, ClaimRunner, ClaimSpec, register_claim
from pacwire.protocol import Cost
from pacwire.results.result import Result
from pacwire.studies.theory import BOUNDS, Bound, ProblemSize

LOG_EXPONENT = 1 / 3  # about the log-log slope of one logarithm, over the ranges that are swept

TableRow = Mapping[str, Bound | None]
"""The table's entry for each cost. None means that the cost is zero."""

COSTS: dict[str, Callable[[Cost], float]] = {
    "examples drawn": attrgetter("examples_drawn"),
    "examples sent": attrgetter("examples_sent"),
    "other bits": attrgetter("other_bits"),
    "examples drawn to learn": lambda cost: cost.examples_drawn - cost.test_draws,
    "examples drawn to test": attrgetter("test_draws"),
}
TEST_DRAWS = Bound(
    "(log k)·k(η + ε)/(ε(1 − 2η))²",
    lambda p: p.log_k * p.k * (p.eta + p.epsilon) / (p.epsilon * p.signal) ** 2,
    "our correction",
)
CORRECTION = f"Table II leaves out CN-TEST's examples, which add {TEST_DRAWS.formula} to the draws."


class SweptQuantity(NamedTuple):
    """A quantity such as k, how to read it from a problem, and problems in which only it varies."""

    name: str
    value: Callable[[ProblemSize], float]
    problems: list[ProblemSize]

    @property
    def values(self) -> list[float]:
        return [self.value(problem) for problem in self.problems]


def _quantities(base: ProblemSize, noise: SweptQuantity | None) -> list[SweptQuantity]:
    """Every problem has k·ln k ≤ d, as the tables assume."""
    ks = [replace(base, k=k, d=280) for k in (8, 16, 32, 64)]
    ds = [replace(base, d=d) for d in (20, 40, 80, 160)]
    epsilons = [replace(base, epsilon=base.epsilon * factor) for factor in (2, 1, 1 / 2, 1 / 4)]
    return [
        SweptQuantity("k", attrgetter("k"), ks),
        SweptQuantity("d", attrgetter("d"), ds),
        SweptQuantity("1/ε", lambda p: 1 / p.epsilon, epsilons),
        *([noise] if noise else []),
    ]


def _run(runner: ClaimRunner, protocol: str, problem: ProblemSize) -> list[Result]:
    settings = {
        "epsilon": problem.epsilon,
        "world.players": problem.k,
        "world.intervals": problem.d // 2,
        "world.noise": problem.eta,
    }
    return runner.run("intervals", protocol, runner.trials_for_mean, settings)


def _ratios_to_bound(
    swept: SweptQuantity, runs: list[list[Result]], cost: str, bound: Bound
) -> list[list[float]]:
    """Each trial's cost divided by the bound, scaled so that the first problem's mean is 1."""
    ratios = [
        [COSTS[cost](result.cost) / bound.value(problem) for result in run]
        for problem, run in zip(swept.problems, runs, strict=True)
    ]
    return [[ratio / (fmean(ratios[0]) or 1) for ratio in trials] for trials in ratios]


def _test_row(
    runner: ClaimRunner, protocol: str, row: TableRow, quantities: list[SweptQuantity]
) -> ClaimEvidence:
    sweeps = [(swept, [_run(runner, protocol, p) for p in swept.problems]) for swept in quantities]
    all_runs = [run for _, runs in sweeps for run in runs]

    def checks(entries: TableRow) -> Iterator[Check]:
        yield from all_meet_delta(all_runs, DELTA)
        for cost, bound in entries.items():
            if bound is None:
                most = max(COSTS[cost](result.cost) for run in all_runs for result in run)
                yield Check(f"most {cost}", *exact(most), at_most=0)
                continue
            for swept, runs in sweeps:
                growth = fit_exponent(swept.values, _ratios_to_bound(swept, runs, cost, bound))
                what = f"{cost} ÷ {bound.formula}: exponent in {swept.name}"
                yield Check(what, *growth, at_most=LOG_EXPONENT)

    figures = [
        line_chart(
            swept.name,
            "cost ÷ table entry",
            swept.values,
            {cost: _ratios_to_bound(swept, runs, cost, b) for cost, b in row.items() if b},
        )
        for swept, runs in sweeps
    ]
    experiment = (
        f"{protocol} on intervals, varying {', '.join(swept.name for swept in quantities)} in "
        f"turn, with {runner.trials_for_mean} trials at each value."
    )
    tests_noisy_labels = protocol != "local" and quantities[0].problems[0].eta > 0
    if not tests_noisy_labels:
        return ClaimEvidence(experiment, [*checks(row)], figures=figures)
    corrected = {
        "examples drawn to learn": row["examples drawn"],
        "examples drawn to test": TEST_DRAWS,
        **{cost: bound for cost, bound in row.items() if cost != "examples drawn"},
    }
    return ClaimEvidence(experiment, [*checks(row)], CORRECTION, [*checks(corrected)], figures)


def _register_row(table: int, name: str, protocol: str, quantities: list[SweptQuantity]) -> None:
    units = "examples_drawn", "examples_sent", "other_bits"
    row = {unit.replace("_", " "): BOUNDS[protocol].get(unit) for unit in units}
    costs = "; ".join(f"{cost}, {bound.formula if bound else 0}" for cost, bound in row.items())
    spec = ClaimSpec(
        f"table-{table}-{name.lower().replace(' ', '-')}",
        f"Heinecke 2020, Table {'I' * table}",
        f"{name} meets (ε, δ), and its costs are of these orders: {costs}.",
        lambda runner: _test_row(runner, protocol, row, quantities),
    )
    register_claim(spec)


_BASE = ProblemSize(k=8, d=80, epsilon=0.02)
_NO_NOISE = _quantities(_BASE, None)
_HEAVY_NOISE = _quantities(
    replace(_BASE, eta=0.1),
    SweptQuantity(
        "1/(1 − 2η)",
        lambda p: 1 / p.signal,
        [replace(_BASE, eta=eta) for eta in (0.1, 0.2, 0.25, 0.3)],
    ),
)
# Algorithm 8 assumes η ≤ ε, where 1 − 2η hardly changes. So we vary η itself, up to ε.
_LIGHT_NOISE = _quantities(
    replace(_BASE, eta=0.004),
    SweptQuantity(
        "η", attrgetter("eta"), [replace(_BASE, eta=_BASE.epsilon / part) for part in (8, 4, 2, 1)]
    ),
)

_register_row(1, "Local learning", "local", _NO_NOISE)
_register_row(1, "Algorithm 2", "personalized", _NO_NOISE)
_register_row(1, "Algorithm 7", "personalized-boosting", _NO_NOISE)
_register_row(2, "Local learning", "local", _HEAVY_NOISE)
_register_row(2, "Algorithm 4", "personalized", _HEAVY_NOISE)
_register_row(2, "Algorithm 8", "personalized-agnostic", _LIGHT_NOISE)
