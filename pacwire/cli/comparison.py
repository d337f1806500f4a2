"""A comparison as the user sees it."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from pacwire.cli.options import View
from pacwire.cli.terminal import print_json, print_table, say, warn
from pacwire.experiments.results import Comparison, Result
from pacwire.experiments.summary import Summary, baselines, summarise, verdicts

if TYPE_CHECKING:
    from pacwire.experiments.topology import NetworkCost

Priced = Sequence[Sequence["NetworkCost"]]
MOST_PLAYERS_SHOWN = 30
_TITLES = {
    "examples_drawn": "drawn",
    "examples_sent": "sent",
    "labels": "labels",
    "golden_queries": "golden",
    "other_bits": "other bits",
    "total_bits": "total bits",
    "wire_bytes": "wire bytes",
    "messages": "messages",
    "rounds": "rounds",
}


def print_comparison(comparison: Comparison, priced: Priced, view: View) -> None:
    own = (f"{result.protocol}: {note}" for result in comparison.results for note in result.notes)
    for note in dict.fromkeys([*comparison.notes, *own]):
        warn(f"Note: {note}")
    if view.as_json:
        document = comparison.to_dict()
        for row, costs in zip(document["results"], priced, strict=True):
            row["networks"] = list(map(vars, costs))
        print_json(document)
        return
    say(_heading(comparison) + "\n")
    _print_costs(comparison)
    if view.phases:
        say()
        _print_phases(comparison)
        say()
        _print_theory(comparison)
    if view.networks:
        say()
        _print_networks(comparison, priced)
    if 0 < len(comparison.known.get("rows", ())) <= MOST_PLAYERS_SHOWN:
        say()
        _print_players(comparison)
    if sentences := verdicts(comparison):
        say("\n" + "\n".join(sentences))


def _heading(comparison: Comparison) -> str:
    scenario, known, first = comparison.scenario, comparison.known, comparison.results[0]
    parties = (
        f"{known['workers']:,} workers"
        if "workers" in known
        else f"{len(known['noise']):,} players"
    )
    trials = len(comparison.of(first.protocol))
    return (
        f"{scenario['world'].get('path') or scenario['world']['kind']}: {parties}, "
        f"ε={scenario['epsilon']:g}, δ={scenario['delta']:g}, {first.sizes} sizes, "
        f"{first.erm} ERM, " + (f"mean of {trials} trials" if trials > 1 else f"seed {first.seed}")
    )


def _print_costs(comparison: Comparison) -> None:
    main, summaries = comparison.baseline["unit"], summarise(comparison)
    baseline, baseline_cost = next(iter(baselines(comparison).items()))
    optional = ["golden_queries"] if any(s.cost["golden_queries"] for s in summaries) else []
    others = [*(optional if main == "labels" else ["examples_sent"]), "total_bits", "rounds"]
    header = ["protocol", _TITLES[main], f"vs {baseline}", *map(_TITLES.__getitem__, others)]
    rows = (
        [
            summary.protocol,
            f"{summary.cost[main]:,.0f}",
            _ratio(summary.cost[main] / baseline_cost),
            *(f"{summary.cost[unit]:,.0f}" for unit in others),
            "–" if summary.worst_error is None else f"{summary.worst_error:.3g}",
            _met(summary),
        ]
        for summary in summaries
    )
    print_table([*header, "worst error", "met ε"], rows)


def _ratio(ratio: float) -> str:
    return f"{ratio:#.2g}×" if 0 < ratio < 0.1 else f"{ratio:,.2f}×"


def _met(summary: Summary) -> str:
    if summary.trials > 1:
        return f"{summary.successes}/{summary.trials}"
    return "yes" if summary.successes else ": ".join(["no", *summary.unfinished])


def _print_phases(comparison: Comparison) -> None:
    units = [u for u in _TITLES if any(getattr(r.cost, u) for r in comparison.results)]

    def rows() -> Iterator[list[str]]:
        for summary in summarise(comparison):
            results = comparison.of(summary.protocol)
            for phase in dict.fromkeys(phase for result in results for phase in result.phases):
                costs = [result.phases[phase] for result in results if phase in result.phases]
                means = (sum(getattr(c, unit) for c in costs) / len(results) for unit in units)
                yield [summary.protocol, phase, *(f"{mean:,.0f}" for mean in means)]

    print_table(["protocol", "phase", *map(_TITLES.__getitem__, units)], rows(), left=2)


def _print_theory(comparison: Comparison) -> None:
    rows = []
    for summary in summarise(comparison):
        results = comparison.of(summary.protocol)
        overhead = f"{fmean(result.overhead for result in results):,.1f}×"
        for unit, predicted in (results[0].predicted or {}).items():
            if predicted or summary.cost[unit]:
                row = [
                    summary.protocol,
                    _TITLES[unit],
                    f"{summary.cost[unit]:,.0f}",
                    f"{predicted:,}",
                ]
                rows.append([*row, overhead * (unit == comparison.baseline["unit"])])
    print_table(["protocol", "unit", "measured", "predicted", "overhead"], rows, left=2)


def _print_networks(comparison: Comparison, priced: Priced) -> None:
    groups: dict[tuple[str, str], list[NetworkCost]] = {}
    for result, costs in zip(comparison.results, priced, strict=True):
        for cost in costs:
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
    print_table(header, rows, left=3)


def _print_players(comparison: Comparison) -> None:
    names = [summary.protocol for summary in summarise(comparison)]
    rows = [
        [player.name, f"{held:,}", *(_error(comparison.of(name), i) for name in names)]
        for i, (player, held) in enumerate(
            zip(comparison.results[0].players, comparison.known["rows"], strict=True)
        )
    ]
    print_table(["held-out error of", "learning rows", *names], rows)
    if any(not player.assigned for result in comparison.results for player in result.players):
        say("* unassigned: the player's own test accepted no classifier; this is its last one.")


def _error(results: list[Result], player: int) -> str:
    outcomes = [result.players[player] for result in results]
    errors = [outcome.error for outcome in outcomes if outcome.error is not None]
    mark = " " if all(outcome.assigned for outcome in outcomes) else "*"
    return (f"{fmean(errors):.3f}" if errors else "–") + mark
