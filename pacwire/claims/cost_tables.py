"""The rows of Heinecke's (2020) Tables I and II: how costs grow in k, d, 1/ε and the noise.

The tables give orders of growth, and leave logarithms out. So each cost is divided by its entry,
and what is left may grow as the swept quantity to the power `HIDDEN`, and no faster.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple

from pacwire.claims.charts import chart
from pacwire.claims.evidence import Check, Evidence, exact, exponent, meet_delta
from pacwire.claims.lab import DELTA, Lab, Question, ask
from pacwire.protocol import Cost
from pacwire.results.result import Result

HIDDEN = 1 / 3  # about how fast one logarithm grows, over the ranges that are swept


@dataclass(frozen=True)
class Point:
    k: int = 8
    d: int = 80
    epsilon: float = 0.02
    eta: float = 0.0

    @property
    def g(self) -> float:
        return 1 - 2 * self.eta

    @property
    def passes(self) -> float:
        return max(1, math.log2(self.k))

    @property
    def one_learner(self) -> float:
        return self.d / (self.epsilon * self.g**2)

    @property
    def rounds(self) -> float:
        return math.log(1 / (self.epsilon * self.g))


class Entry(NamedTuple):
    """A cell of a table. No `shape` means that the cost is zero."""

    formula: str
    shape: Callable[[Point], float] | None


class Axis(NamedTuple):
    name: str
    value: Callable[[Point], float]
    points: list[Point]


MEASURES: dict[str, Callable[[Cost], float]] = {
    "drawn": attrgetter("examples_drawn"),
    "sent": attrgetter("examples_sent"),
    "other bits": attrgetter("other_bits"),
    "drawn to learn": lambda cost: cost.examples_drawn - cost.test_draws,
    "drawn to test": attrgetter("test_draws"),
}
NOTHING = Entry("0", None)
ALONE = Entry("kd/(εg²)", lambda p: p.k * p.one_learner)
TOGETHER = Entry("ℓd/(εg²)", lambda p: p.passes * p.one_learner)
BOOSTED = Entry("ℓd·ln(1/(εg))", lambda p: p.passes * p.d * p.rounds)
TESTS = Entry(
    "ℓk(η + ε)/(εg)²", lambda p: p.passes * p.k * (p.eta + p.epsilon) / (p.epsilon * p.g) ** 2
)
LOCAL = {"drawn": ALONE, "sent": NOTHING, "other bits": NOTHING}
PLAIN = {"drawn": TOGETHER, "sent": TOGETHER, "other bits": Entry("k", lambda p: p.k)}
SEVEN = {
    "drawn": TOGETHER,
    "sent": BOOSTED,
    "other bits": Entry("k·ln d·ln(1/ε)", lambda p: p.k * math.log(p.d) * p.rounds),
}
EIGHT = SEVEN | {"other bits": Entry("kd·ln³(1/(εg))", lambda p: p.k * p.d * p.rounds**3)}
CORRECTION = "Tests must see through the noise, so they add ℓk(η + ε)/(εg)² draws."


def _axes(base: Point, noise: Axis | None) -> Iterator[Axis]:
    """Each keeps k·ln k ≤ d, as the tables assume."""
    yield Axis("k", attrgetter("k"), [replace(base, k=k, d=280) for k in (8, 16, 32, 64)])
    yield Axis("d", attrgetter("d"), [replace(base, d=d) for d in (20, 40, 80, 160)])
    epsilons = [base.epsilon * factor for factor in (2, 1, 1 / 2, 1 / 4)]
    yield Axis("1/ε", lambda p: 1 / p.epsilon, [replace(base, epsilon=e) for e in epsilons])
    if noise:
        yield noise


def _measure(lab: Lab, protocol: str, point: Point) -> list[Result]:
    world = {"world.players": point.k, "world.intervals": point.d // 2, "world.noise": point.eta}
    return lab.run("intervals", protocol, lab.for_a_mean, {"epsilon": point.epsilon, **world})


def _left_over(
    axis: Axis, runs: list[list[Result]], measure: str, entry: Entry
) -> list[list[float]]:
    """The cost over its entry, scaled to 1 at the first point."""
    ratios = [
        [
            MEASURES[measure](result.cost) / (entry.shape(point) if entry.shape else 1)
            for result in run
        ]
        for point, run in zip(axis.points, runs, strict=True)
    ]
    return [[ratio / (fmean(ratios[0]) or 1) for ratio in trials] for trials in ratios]


def _row(lab: Lab, protocol: str, row: Mapping[str, Entry], axes: list[Axis]) -> Evidence:
    runs = [[_measure(lab, protocol, point) for point in axis.points] for axis in axes]
    results = [result for along in runs for run in along for result in run]

    def checks(entries: Mapping[str, Entry]) -> Iterator[Check]:
        yield from meet_delta([run for along in runs for run in along], DELTA)
        for measure, entry in entries.items():
            if entry.shape is None:
                most = max(MEASURES[measure](result.cost) for result in results)
                yield Check(f"most {measure}", *exact(most), at_most=0)
                continue
            for axis, along in zip(axes, runs, strict=True):
                xs = [*map(axis.value, axis.points)]
                ys = _left_over(axis, along, measure, entry)
                what = f"{measure} ÷ {entry.formula}: exponent in {axis.name}"
                yield Check(what, *exponent(xs, ys), at_most=HIDDEN)

    figures = [
        chart(
            axis.name,
            "cost ÷ table entry",
            [*map(axis.value, axis.points)],
            {name: _left_over(axis, along, name, e) for name, e in row.items() if e.shape},
        )
        for axis, along in zip(axes, runs, strict=True)
    ]
    swept = ", ".join(axis.name for axis in axes)
    text = f"{protocol} on intervals, sweeping {swept} in turn, {lab.for_a_mean} trials a point."
    if protocol == "local" or not axes[0].points[0].eta:
        return Evidence(text, [*checks(row)], figures=figures)
    split = {"drawn to learn": row["drawn"], "drawn to test": TESTS}
    split |= {measure: entry for measure, entry in row.items() if measure != "drawn"}
    return Evidence(text, [*checks(row)], CORRECTION, [*checks(split)], figures)


def _claim_row(
    table: str, name: str, protocol: str, row: Mapping[str, Entry], base: Point, noise: Axis | None
) -> None:
    costs = "; ".join(f"{measure} {entry.formula}" for measure, entry in row.items())
    question = Question(
        f"table-{len(table)}-{name.lower().replace(' ', '-')}",
        f"Heinecke 2020, Table {table}",
        f"{name} meets (ε, δ) at a cost of order: {costs}. Here g = 1 − 2η and ℓ = log₂ k.",
        lambda lab: _row(lab, protocol, row, [*_axes(base, noise)]),
    )
    ask(question)


CLEAN = Point()
NOISY = Point(eta=0.1)
# Algorithm 8 assumes η ≤ ε, where g is all but 1, so its noise axis is η itself.
LIGHT = Point(eta=0.004)
TO_HEAVY = Axis("1/g", lambda p: 1 / p.g, [Point(eta=eta) for eta in (0.1, 0.2, 0.25, 0.3)])
TO_EPSILON = Axis("η", attrgetter("eta"), [Point(eta=0.02 / part) for part in (8, 4, 2, 1)])

_claim_row("I", "Local learning", "local", LOCAL, CLEAN, None)
_claim_row("I", "Algorithm 2", "personalized", PLAIN, CLEAN, None)
_claim_row("I", "Algorithm 7", "personalized-boosting", SEVEN, CLEAN, None)
_claim_row("II", "Local learning", "local", LOCAL, NOISY, TO_HEAVY)
_claim_row("II", "Algorithm 4", "personalized", PLAIN, NOISY, TO_HEAVY)
_claim_row("II", "Algorithm 8", "personalized-agnostic", EIGHT, LIGHT, TO_EPSILON)
