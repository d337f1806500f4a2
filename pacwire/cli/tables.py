"""A comparison as the user sees it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import fmean
from typing import TYPE_CHECKING

from pacwire.cli.options import View
from pacwire.cli.terminal import print_json, print_table, say, warn
from pacwire.results.comparison import Comparison
from pacwire.results.result import Result, counted
from pacwire.results.standing_table import standing_table
from pacwire.results.standings import mean_over_seeds
from pacwire.results.summary import Summary, baselines, summarise, verdicts

if TYPE_CHECKING:
    from pacwire.results.topology import NetworkCost

Priced = Sequence[Sequence["NetworkCost"]]
MOST_PLAYERS_SHOWN = 30
_COUNTED = {
    "players": "players",
    "workers": "workers",
    "tasks": "tasks",
    "offers": "labels",
    "total_rows": "rows to learn from",
    "columns": "columns",
    "classes": "classes",
}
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
    if comparison.read:
        say(comparison.read)
    say(_heading(comparison) + "\n")
    if comparison.results[0].aim == "excess":
        _print_standings(comparison)
    else:
        _print_costs(comparison)
        if (commonest := mean_over_seeds(comparison, lambda r: r.commonest_error)) is not None:
            say(f"Always giving the commonest label has a worst error of {commonest:.3g}.")
    if len(comparison.of(comparison.results[0].protocol)) > 1:
        say(_how_summarised(comparison))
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
    scenario = comparison.scenario
    known = dict(comparison.known)
    first = comparison.results[0]
    if "noise" in known:
        known["players"] = len(known["noise"])
    parameters = [f"{known[key]:,} {word}" for key, word in _COUNTED.items() if known.get(key)]
    if first.aim not in ("labels", "excess"):
        parameters += [f"ε={scenario['epsilon']:g}", f"δ={scenario['delta']:g}"]
        parameters += [f"{first.sizes} sizes", f"{first.erm} ERM"]
    trials = len(comparison.of(first.protocol))
    parameters.append(f"{trials} trials" if trials > 1 else f"seed {first.seed}")
    source = scenario["world"].get("path") or scenario["world"]["kind"]
    return f"{source if isinstance(source, str) else ', '.join(source)}: {', '.join(parameters)}"


def _print_standings(comparison: Comparison) -> None:
    rows = standing_table(comparison)
    print_table(list(rows[0]), (list(row.values()) for row in rows))


def _how_summarised(comparison: Comparison) -> str:
    sentence = "Costs are averaged over the trials. Worst and busiest are the most in any trial."
    if comparison.results[0].aim == "excess":
        typical = "median" if comparison.baseline["unit"] == "labels" else "geometric mean"
        sentence = f"The first cost is a {typical} over the trials, and the rest are means."
    for summary in summarise(comparison):
        if left_out := summary.trials - len(counted(comparison.of(summary.protocol))):
            sentence += f"\n{summary.protocol}'s costs leave out {left_out} trial(s) cut short."
    return sentence


def _print_costs(comparison: Comparison) -> None:
    main = comparison.baseline["unit"]
    summaries = summarise(comparison)
    columns: dict[str, Callable[[Summary], str]] = {"protocol": lambda s: s.protocol}

    def add(*units: str) -> None:
        for unit in units:
            columns[_TITLES[unit]] = partial(lambda unit, s: f"{s.cost[unit]:,.0f}", unit)

    add(main)
    if comparison.known.get("rows"):
        columns["for tests"] = lambda s: f"{s.cost['test_draws']:,.0f}"
    if against := baselines(comparison):
        name, cost = next(iter(against.items()))
        columns[f"vs {name}"] = lambda s: _ratio(s.cost[main] / cost) if s.cost[main] else "–"
    if main == "labels":
        if any(s.cost["golden_queries"] for s in summaries):
            add("golden_queries")
        columns["busiest worker"] = lambda s: f"{s.most_load:,}"
    else:
        add("examples_sent")
    add("total_bits", "rounds")
    if comparison.results[0].aim == "labels":
        if any(s.agreement is not None for s in summaries):
            columns["agrees with all labels"] = lambda s: _shown(s.agreement, ".1%")
        else:
            columns["label accuracy"] = lambda s: _shown(s.accuracy, ".1%")
        if any(s.classifier_accuracy is not None for s in summaries):
            columns["classifier, held out"] = lambda s: _shown(s.classifier_accuracy, ".1%")
    else:
        columns |= {"worst error": lambda s: _shown(s.worst_error, ".3g"), "met ε": _met}
    print_table(list(columns), ([cell(s) for cell in columns.values()] for s in summaries))


def _shown(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)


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
            results = counted(comparison.of(summary.protocol))
            for phase in dict.fromkeys(phase for result in results for phase in result.phases):
                costs = [result.phases[phase] for result in results if phase in result.phases]
                means = (sum(getattr(c, unit) for c in costs) / len(results) for unit in units)
                yield [summary.protocol, phase, *(f"{mean:,.0f}" for mean in means)]

    print_table(["protocol", "phase", *map(_TITLES.__getitem__, units)], rows(), left=2)


def _print_theory(comparison: Comparison) -> None:
    rows = []
    for summary in summarise(comparison):
        results = comparison.of(summary.protocol)
        overhead = f"{fmean(result.overhead for result in counted(results)):,.1f}×"
        for unit, predicted in (results[0].predicted or {}).items():
            if predicted or summary.cost[unit]:
                row = [
                    summary.protocol,
                    _TITLES[unit],
                    f"{summary.cost[unit]:,.0f}",
                    f"{predicted:,}",
                ]
                rows.append([*row, overhead if unit == comparison.baseline["unit"] else ""])
    print_table(["protocol", "unit", "measured", "predicted", "overhead"], rows, left=2)


def _print_networks(comparison: Comparison, priced: Priced) -> None:
    groups: dict[tuple[str, str], list[NetworkCost]] = {}
    averaged = {id(r) for s in summarise(comparison) for r in counted(comparison.of(s.protocol))}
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
        say("* unassigned: it had accepted no classifier by the end; any error is its last one's.")


def _error(results: list[Result], player: int) -> str:
    outcomes = [result.players[player] for result in results]
    errors = [outcome.error for outcome in outcomes if outcome.error is not None]
    mark = " " if all(outcome.assigned for outcome in outcomes) else "*"
    return (f"{fmean(errors):.3f}" if errors else "–") + mark
