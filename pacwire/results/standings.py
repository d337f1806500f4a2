"""Protocols that trade cost against error: where each one stands over its seeds, in words too."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, geometric_mean, median

from pacwire.results.header import Results
from pacwire.results.result import Result, counted

REFERENCES = {"total_bits": "the pooled model", "labels": "the true-label model"}
THINGS = {"total_bits": "bits", "labels": "labels"}
# Bits vary by a factor between seeds, and labels have a few outliers.
TYPICAL: dict[str, Callable[[list[float]], float]] = {
    "total_bits": lambda costs: geometric_mean(costs) if all(costs) else 0,
    "labels": median,
}


@dataclass(frozen=True)
class Standing:
    """`to_target` is its typical cost of coming within ε, on the seeds that `reached` it."""

    protocol: str
    results: list[Result]
    unit: str

    @property
    def scored(self) -> list[Result]:
        """A trial that ends at its budget has still made a model."""
        return [result for result in self.results if result.test_error is not None]

    @property
    def reached(self) -> list[float]:
        return [result.to_target for result in self.results if result.to_target is not None]

    @property
    def to_target(self) -> float | None:
        """None unless every seed got there."""
        every = len(self.reached) == len(self.results)
        return TYPICAL[self.unit](self.reached) if every else None

    def mean(self, of: Callable[[Result], float | None]) -> float | None:
        trials = self.scored or counted(self.results)
        values = [value for r in trials if (value := of(r)) is not None]
        return fmean(values) if values else None

    @property
    def cost(self) -> float:
        return self.mean(lambda result: getattr(result.cost, self.unit)) or 0

    @property
    def error(self) -> float | None:
        return self.mean(lambda result: result.test_error)

    @property
    def excess(self) -> float:
        """In points."""
        above = self.mean(lambda r: _less(r.test_error, r.reference_error))
        return math.inf if above is None else 100 * above

    @property
    def moves_rows(self) -> bool:
        return any(result.cost.examples_sent for result in self.results)

    @property
    def took_gold(self) -> bool:
        return any(result.cost.golden_queries for result in self.results)


def _less(a: float | None, b: float | None) -> float | None:
    return None if a is None or b is None else a - b


def standings(run: Results) -> list[Standing]:
    names = dict.fromkeys(result.protocol for result in run.results)
    return [Standing(name, run.of(name), run.baseline["unit"]) for name in names]


def mean_over_seeds(run: Results, of: Callable[[Result], float | None]) -> float | None:
    """Of something that is the same for every protocol on a seed."""
    by_seed = {r.seed: value for r in run.results if (value := of(r)) is not None}
    return fmean(by_seed.values()) if by_seed else None


def tolerance(run: Results) -> str:
    points = 100 * run.scenario["epsilon"]
    return f"{points:.3g} point{'' if points == 1 else 's'}"


def references(run: Results) -> Iterator[str]:
    reference = mean_over_seeds(run, lambda result: result.reference_error)
    commonest = mean_over_seeds(run, lambda result: result.commonest_error)
    if reference is None or commonest is None:
        return
    name = REFERENCES[run.baseline["unit"]]
    rows = int(mean_over_seeds(run, lambda result: result.details.get("test_rows")) or 1)
    noise = 100 * math.sqrt(max(reference, 1 / rows) * (1 - reference) / rows)
    yield (
        f"{name.capitalize()} errs on {reference:.1%} of {rows:,} test rows (standard error "
        f"{noise:.1f} points), and always giving the commonest label on {commonest:.1%}."
    )
    if (
        clean := mean_over_seeds(run, lambda result: result.details.get("clean_error"))
    ) is not None:
        yield f"It learns the wrong labels too. With none of them it would err on {clean:.1%}."
    if commonest <= reference + run.scenario["epsilon"]:
        yield f"So the commonest label is within {tolerance(run)} at no cost: little is shown."


def closest(among: Sequence[Standing]) -> str:
    best = min(among, key=lambda standing: standing.excess)
    if best.error is None:
        return "None of them made a model."
    return (
        f"The closest is {best.protocol}, which ends {gap(best)} with {best.cost:,.0f} "
        f"{THINGS[best.unit]}{_some_seeds(best)}."
    )


def _some_seeds(standing: Standing) -> str:
    count = len(standing.reached)
    return f", and got there on {count} of {len(standing.results)} seeds" if count else ""


def gap(standing: Standing) -> str:
    direction = "worse" if standing.excess > 0 else "better"
    return f"{abs(standing.excess):.1f} points {direction} than {REFERENCES[standing.unit]}"


def cheapest_to_stop(among: Iterable[Standing], epsilon: float) -> Standing | None:
    """Of those that end within ε by themselves, since nobody can see the crossing."""
    modelled = [each for each in among if len(each.scored) == len(each.results)]
    arrived = [each for each in modelled if each.excess <= 100 * epsilon and not each.took_gold]
    return min(arrived, key=lambda each: each.cost, default=None)


def cheapest(among: Iterable[Standing]) -> Standing | None:
    arrived = [each for each in among if each.to_target is not None and not each.took_gold]
    return min(arrived, key=lambda each: each.to_target or 0, default=None)


def hindsight(winner: Standing) -> str:
    """Only the referee sees where the curve crosses."""
    spent = any(result.status == "budget-spent" for result in winner.results)
    how = "Within the budget" if spent else "Left to itself"
    return (
        f"That crossing is seen in hindsight. {how}, {winner.protocol} stops at "
        f"{winner.cost:,.0f} {THINGS[winner.unit]}, {gap(winner)}."
    )


def ratio(own: float, theirs: float) -> str:
    if own > theirs:
        return f"{own / theirs:,.1f}× as many"
    return f"{theirs / own:,.1f}× fewer" if own < theirs else "as many"


def times(own: float, theirs: float) -> str:
    return f"{ratio(own, theirs)} {'than' if own < theirs else 'as'}"
