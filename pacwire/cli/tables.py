"""A comparison as the terminal shows it."""

from collections.abc import Collection, Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from pacwire.cli.options import View
from pacwire.cli.terminal import print_json, print_table, say, warn
from pacwire.errors import count_of
from pacwire.results.comparison import Comparison
from pacwire.results.objectives.base import number
from pacwire.results.objectives.lookup import objective_of
from pacwire.results.site_table import site_table
from pacwire.results.summary import summarise

if TYPE_CHECKING:
    from pacwire.results.topology import NetworkCost

NetworkCosts = Sequence[Sequence["NetworkCost"]]
MOST_SITES_SHOWN = 30
_COUNTED = {
    "players": ("player", "players"),
    "workers": ("worker", "workers"),
    "tasks": ("task", "tasks"),
    "offers": ("label", "labels"),
    "total_rows": ("row to learn from", "rows to learn from"),
    "columns": ("column", "columns"),
    "classes": ("class", "classes"),
}
_UNIT_TITLES = {
    "examples_drawn": "drawn",
    "examples_sent": "sent",
    "labels": "labels",
    "golden_queries": "golden",
    "other_bits": "other bits",
    "total_bits": "total bits",
    "link_bits": "link bits",
    "wire_bytes": "wire bytes",
    "messages": "messages",
    "rounds": "rounds",
    "money": "money, millionths",
}


def print_comparison(
    comparison: Comparison, priced: NetworkCosts, view: View, said: Collection[str] = ()
) -> None:
    """`priced` has each result's cost on each network. Notes already `said` are not repeated."""
    trials = [*comparison.results, *(r for r in comparison.rivals if r.status == "failed")]
    own_notes = (f"{result.protocol}: {note}" for result in trials for note in result.notes)
    for note in dict.fromkeys([*comparison.notes, *own_notes]):
        if note not in said:
            warn(f"Note: {note}")
    if view.as_json:
        document = comparison.to_dict()
        for row, costs in zip(document["results"], priced, strict=True):
            row["networks"] = list(map(vars, costs))
        print_json(document)
        return
    objective = objective_of(comparison)
    if comparison.read:
        say(comparison.read)
    say(_heading(comparison) + "\n")
    _print_rows(objective.table(comparison))
    for footnote in objective.footnotes(comparison):
        say(footnote)
    if view.phases:
        _print_phases(comparison)
        _print_forecasts(comparison)
    if view.networks:
        _print_networks(comparison, priced)
    if 0 < len(sites := site_table(comparison)) <= MOST_SITES_SHOWN:
        say()
        _print_rows(sites)
        if any(cell.endswith("*") for row in sites for cell in list(row.values())[1:]):
            say("* The site had accepted no classifier by the end. This is its last one's score.")
    if sentences := objective.verdicts(comparison):
        say("\n" + "\n".join(sentences))


def print_columns(columns: Sequence[dict[str, object]]) -> None:
    """How each column of a table was read."""
    _print_rows([{title: _cell(value) for title, value in each.items()} for each in columns], 3)
    say()


def _cell(value: object) -> str:
    return f"{value:,}" if isinstance(value, int) else str(value)


def _print_rows(rows: Sequence[dict[str, str]], left: int = 1) -> None:
    print_table(list(rows[0]), (list(row.values()) for row in rows), left)


def _heading(comparison: Comparison) -> str:
    scenario = comparison.scenario
    known = dict(comparison.known)
    first = comparison.results[0]
    if "noise" in known:
        known["players"] = len(known["noise"])
    facts = [count_of(known[key], *nouns) for key, nouns in _COUNTED.items() if known.get(key)]
    if objective_of(comparison).has_epsilon_and_delta:
        facts += [f"ε={scenario['epsilon']:g}", f"δ={scenario['delta']:g}"]
        facts += [f"{first.sizes} sizes", f"{first.erm} ERM"]
    trials = len(comparison.of(first.protocol))
    facts.append(f"{trials:,} trials" if trials > 1 else f"seed {first.seed}")
    source = scenario["world"].get("path") or scenario["world"]["kind"]
    return f"{source if isinstance(source, str) else ', '.join(source)}: {', '.join(facts)}"


def _print_phases(comparison: Comparison) -> None:
    units = [u for u in _UNIT_TITLES if any(getattr(r.cost, u) for r in comparison.results)]

    def rows() -> Iterator[list[str]]:
        for summary in summarise(comparison):
            results = summary.averaged
            for phase in dict.fromkeys(phase for result in results for phase in result.phases):
                costs = [result.phases[phase] for result in results if phase in result.phases]
                means = (sum(getattr(c, unit) for c in costs) / len(results) for unit in units)
                yield [summary.protocol, phase, *map(number, means)]

    say()
    print_table(["protocol", "phase", *map(_UNIT_TITLES.__getitem__, units)], rows(), left=2)


def _print_forecasts(comparison: Comparison) -> None:
    rows = []
    for summary in summarise(comparison):
        overhead = number(summary.mean(lambda result: result.overhead), ",.1f") + "×"
        for unit, forecast in (summary.results[0].predicted or {}).items():
            if forecast or summary.cost(unit):
                costs = number(summary.cost(unit)), number(forecast)
                is_main = unit == comparison.baseline["unit"]
                rows.append([summary.protocol, _UNIT_TITLES[unit], *costs, overhead * is_main])
    say()
    print_table(["protocol", "unit", "measured", "predicted", "overhead"], rows, left=2)


def _print_networks(comparison: Comparison, priced: NetworkCosts) -> None:
    groups: dict[tuple[str, str], list[NetworkCost]] = {}
    averaged = {id(result) for summary in summarise(comparison) for result in summary.averaged}
    for result, costs in zip(comparison.results, priced, strict=True):
        for cost in costs if id(result) in averaged else ():
            groups.setdefault((result.protocol, cost.network), []).append(cost)
    rows = (
        [
            *names,
            max(costs, key=lambda cost: cost.busiest_link_bits).busiest_link,
            f"{fmean(cost.busiest_link_bits for cost in costs):,.0f}",
            f"{fmean(cost.bit_hops for cost in costs):,.0f}",
            f"{fmean(cost.seconds for cost in costs):,.3f}",
        ]
        for names, costs in groups.items()
    )
    header = ["protocol", "network", "busiest link", "its bits", "bit-hops", "seconds on the wire"]
    say()
    print_table(header, rows, left=3)
