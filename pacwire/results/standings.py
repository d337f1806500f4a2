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
        values = [value for r in counted(self.results) if (value := of(r)) is not None]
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
        gap = self.mean(lambda r: _less(r.test_error, r.reference_error))
        return math.inf if gap is None else 100 * gap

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
        f"{name.capitalize()} errs on {reference:.1%} (± {noise:.1f}) of {rows:,} test rows, "
        f"and always giving the commonest label on {commonest:.1%}."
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
        f"The closest is {best.protocol}, which ends {_gap(best)} with {best.cost:,.0f} "
        f"{THINGS[best.unit]}{_some_seeds(best)}."
    )


def _some_seeds(standing: Standing) -> str:
    count = len(standing.reached)
    return f", and got there on {count} of {len(standing.results)} seeds" if count else ""


def _gap(standing: Standing) -> str:
    return f"{abs(standing.excess):.1f} points {'above' if standing.excess > 0 else 'below'}"


def cheapest(among: Iterable[Standing]) -> Standing | None:
    arrived = [each for each in among if each.to_target is not None and not each.took_gold]
    return min(arrived, key=lambda each: each.to_target or 0, default=None)


def hindsight(winner: Standing) -> str:
    """Only the referee sees where the curve crosses."""
    return (
        f"That crossing is seen in hindsight. Left to itself, {winner.protocol} stops at "
        f"{winner.cost:,.0f} {THINGS[winner.unit]}, {_gap(winner)} {REFERENCES[winner.unit]}."
    )


def times(own: float, theirs: float) -> str:
    if own > theirs:
        return f"{own / theirs:,.1f}× as many as"
    return f"{theirs / own:,.1f}× fewer than" if own < theirs else "as many as"


def sites_verdicts(run: Results) -> list[str]:
    everybody = standings(run)
    sentences = list(references(run))
    aim = f"within {tolerance(run)} of pooled"
    if not (winner := cheapest(everybody)):
        sentences.append(f"No protocol came {aim} on every seed. {closest(everybody)}")
    elif not winner.to_target:
        sentences.append(f"{winner.protocol} is {aim} without sending anything.")
    else:
        against = f", {times(winner.to_target, run.baseline['cost'])} send-all"
        rival = "" if winner.protocol == "send-all" else against
        sentences.append(
            f"Cheapest {aim}: {winner.protocol}, at {winner.to_target:,.0f} bits{rival}."
        )
        if len(winner.results[0].curve) > 1:
            sentences.append(hindsight(winner))
    private = [each for each in everybody if not each.moves_rows]
    if private and len(private) < len(everybody):
        if best := cheapest(private):
            found = f"the cheapest is {best.protocol}, at {best.to_target:,.0f} bits."
        else:
            found = f"none came {aim} on every seed. {closest(private)}"
        sentences.append(
            f"Posted rows are not private. Of the protocols that move no rows, {found}"
        )
    elif winner and winner.moves_rows:
        sentences.append("Posted rows are not private. To move none, try fedavg or one-shot.")
    for each in everybody:
        if each.protocol != "send-all" and each.cost > run.baseline["cost"]:
            spent = times(each.cost, run.baseline["cost"])
            sentences.append(
                f"{each.protocol} loses to send-all: its bits were {spent} all the rows'."
            )
    return sentences


def _number(value: float | None, style: str = ",.0f") -> str:
    return "–" if value is None else format(value, style)


def _to_target(standing: Standing) -> str:
    if standing.to_target is not None or not standing.reached:
        return "never" if standing.to_target is None else _number(standing.to_target)
    return f"on {len(standing.reached)} of {len(standing.results)} seeds"


def _error(standing: Standing) -> str:
    unfinished = sorted({result.status for result in standing.results} - {"ok"})
    return _number(standing.error, ".1%") + (f" ({', '.join(unfinished)})" if unfinished else "")


def _rows_sent(standing: Standing) -> str:
    if standing.moves_rows:
        return _number(standing.mean(lambda result: result.cost.examples_sent)) + " rows"
    return "models" if standing.cost else "nothing"


def standing_table(run: Results) -> list[dict[str, str]]:
    unit = run.baseline["unit"]
    columns: dict[str, Callable[[Standing], str]] = {
        "protocol": lambda s: s.protocol,
        f"{THINGS[unit]} to within {tolerance(run)}": _to_target,
        "stopped at": lambda s: _number(s.cost),
        "with error": _error,
    }
    if unit == "total_bits":
        columns["uplink"] = lambda s: _number(s.mean(lambda r: r.uplink_bits))
        columns["downlink"] = lambda s: _number(s.mean(lambda r: r.downlink_bits))
        columns["it sent"] = _rows_sent
    if price := run.scenario["world"].get("price"):
        columns["costing"] = lambda s: _number(price * s.cost, ",.2f")
    if unit == "labels":
        columns["busiest worker"] = lambda s: _number(
            s.mean(lambda r: max(r.load.values(), default=0))
        )
    columns["rounds"] = lambda s: _number(s.mean(lambda r: r.cost.rounds))
    return [{title: cell(each) for title, cell in columns.items()} for each in standings(run)]
