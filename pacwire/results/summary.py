"""Means over trials, and plain sentences on who beat the baseline and who lost to it."""

import math
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from pacwire.center.registry import every_bundled
from pacwire.protocol.ledger import UNITS
from pacwire.results.header import Results
from pacwire.results.pool_advice import pool_verdicts
from pacwire.results.result import COMPLETE, Result, counted
from pacwire.results.sites_advice import sites_verdicts

BASELINES = {entry.name for entry in every_bundled() if entry.baseline}
CURVE_VERDICTS = {"total_bits": sites_verdicts, "labels": pool_verdicts}
_WORDS = {"examples_drawn": ("drew", "examples"), "labels": ("bought", "labels")}


@dataclass(frozen=True)
class Summary:
    protocol: str
    trials: int
    successes: int
    worst_error: float | None
    statuses: list[str]
    cost: dict[str, float]
    accuracy: float | None
    classifier_accuracy: float | None
    agreement: float | None
    most_load: int

    @property
    def unfinished(self) -> list[str]:
        return [status for status in self.statuses if status != "ok"]


def summarise(comparison: Results) -> list[Summary]:
    names = dict.fromkeys(result.protocol for result in comparison.results)
    return [_summary(name, comparison.of(name)) for name in names]


def _summary(protocol: str, results: list[Result]) -> Summary:
    averaged = counted(results) or results
    return Summary(
        protocol,
        trials=len(results),
        successes=sum(result.success for result in results),
        worst_error=max(
            (r.worst_error for r in results if r.worst_error is not None), default=None
        ),
        statuses=sorted({result.status for result in results}),
        cost={unit: fmean(getattr(r.cost, unit) for r in averaged) for unit in UNITS},
        accuracy=_mean([result.accuracy for result in averaged]),
        classifier_accuracy=_mean([result.classifier_accuracy for result in averaged]),
        agreement=_mean([r.details.get("agreement") for r in averaged if r.aim == "labels"]),
        most_load=max(max(result.load.values(), default=0) for result in results),
    )


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def baselines(comparison: Results, unit: str | None = None) -> dict[str, float]:
    """Each baseline that ran to its end, with its mean cost. Failing that, one by formula."""
    unit = unit or comparison.baseline["unit"]
    ran = {
        summary.protocol: summary.cost[unit]
        for summary in summarise(comparison)
        if summary.protocol in BASELINES and set(summary.statuses) <= set(COMPLETE)
    }
    name = comparison.baseline["protocol"]
    cost = comparison.baseline["cost"]
    return ran or ({name: cost} if cost and unit == comparison.baseline["unit"] else {})


def verdicts(comparison: Results, unit: str | None = None) -> list[str]:
    """A sentence for each protocol that missed ε or is not a baseline. A miss never wins."""
    summaries = summarise(comparison)
    against = baselines(comparison, unit)
    ran = {summary.protocol: summary for summary in summaries}
    if comparison.results[0].aim == "labels":
        return _savings(ran, comparison.baseline)
    if comparison.results[0].aim == "excess":
        return CURVE_VERDICTS[comparison.baseline["unit"]](comparison)
    # A table's tests reuse its rows, so there the draws say little, and the errors decide.
    alone = [name for name in against if name in ran and not unit and comparison.known.get("rows")]
    unit = unit or comparison.baseline["unit"]
    delta = comparison.scenario["delta"]
    verb, things = _WORDS.get(unit, ("used", unit.replace("_", " ")))

    def missed(summary: Summary) -> bool:
        return summary.trials - summary.successes > float(delta) * summary.trials + 1e-9

    sentences = []
    for summary in summaries:
        if missed(summary):
            sentences.append(_miss(summary, comparison.scenario["epsilon"]))
        elif comparison.of(summary.protocol)[0].aim == "workers":
            sentences.append(f"{summary.protocol} found exactly the workers who err at most ε.")
        elif summary.protocol not in against and not alone:
            for name, cost in against.items():
                own = summary.cost[unit]
                rival = name if name in ran else f"{name} (by formula; not run)"
                outcome = "beats" if own < cost else "ties with" if own == cost else "loses to"
                if name in ran and missed(ran[name]):
                    outcome = "beats"
                    rival = f"{name}, which missed ε"
                comparing = f"it {verb} {_times(own, cost, things)}"
                golden = summary.cost["golden_queries"] if unit != "golden_queries" else 0
                if golden and outcome != "loses to":
                    outcome = "is not ranked against"
                    comparing = (
                        f"besides {own:,.0f} {things} it took {golden:,.0f} golden queries, and "
                        "true labels are not free"
                    )
                sentences.append(f"{summary.protocol} {outcome} {rival}: {comparing}.")
    for summary in summaries:
        if alone and summary.protocol not in against:
            sentences += _pays(comparison, summary, alone[-1])
    return sentences + aims(comparison)


def _pays(comparison: Results, summary: Summary, alone: str) -> list[str]:
    """A difference counts from two standard errors, for the rows held out in one trial."""
    errors = [
        _mean([player.error for result in comparison.of(name) for player in result.players])
        for name in (summary.protocol, alone)
    ]
    if (own := errors[0]) is None or (theirs := errors[1]) is None:
        return []
    variance = (own * (1 - own) + theirs * (1 - theirs)) / len(rows := comparison.known["rows"])
    if abs(own - theirs) <= 2 * math.sqrt(variance * fmean(2 / learning for learning in rows)):
        outcome = f"is not clearly better or worse than {alone}"
    else:
        outcome = f"beats {alone}, so collaborating pays" if own < theirs else f"loses to {alone}"
    return [
        f"{summary.protocol} {outcome}: the mean held-out error is {own:.3f} against "
        f"{theirs:.3f}, for {_sent(summary.cost)} sent."
    ]


def _sent(cost: dict[str, float]) -> str:
    """Bits beside the rows are named once they are more than verdicts and quotas."""
    rows = f"{cost['examples_sent']:,.0f} rows"
    if cost["other_bits"] <= cost["total_bits"] / 10:
        return rows
    bits = f"{cost['other_bits']:,.0f} bits"
    return f"{rows} and {bits} more" if cost["examples_sent"] else bits


def _savings(ran: dict[str, Summary], baseline: dict[str, Any]) -> list[str]:
    """A recorded crowd has no ε to meet, so each saving is given with the accuracy it cost."""
    full = getattr(ran.get(baseline["protocol"]), "accuracy", None)
    sentences = []
    for name, summary in ran.items():
        sentence = f"{name} bought {summary.cost['labels'] / baseline['cost']:.0%} of the labels"
        if golden := summary.cost["golden_queries"]:
            sentence += f", was given {golden:,.0f} true ones besides,"
        if full is not None and summary.accuracy is not None:
            change = 100 * (summary.accuracy - full)
            outcome = f"{'gained' if change > 0 else 'lost'} {abs(change):.1f} points of"
            sentence += f" and {outcome if round(change, 1) else 'kept the'} accuracy"
        elif summary.agreement is not None:
            sentence += f" and decided {1 - summary.agreement:.1%} of the tasks differently"
        if summary.unfinished:
            sentence += f" ({', '.join(summary.unfinished)})"
        if name != baseline["protocol"]:
            sentences.append(sentence.removesuffix(",") + ".")
    if all(summary.accuracy is None for summary in ran.values()):
        sentences.append("Give true labels to see what each saving costs in accuracy.")
    return sentences


def aims(comparison: Results) -> list[str]:
    """Who is held to something other than ε for every player."""
    epsilon = comparison.scenario["epsilon"]
    results = comparison.results
    mixture = ", ".join(dict.fromkeys(r.protocol for r in results if r.aim == "mixture"))
    raised = ", ".join(
        dict.fromkeys(r.protocol for r in results if r.target not in (epsilon, None))
    )
    sentences = []
    if mixture:
        sentences.append(f"Scored on the players' mixture, and not on the worst player: {mixture}.")
    if raised:
        sentences.append(f"Allowed ε more than the worst error of the best hypothesis: {raised}.")
    return sentences


def _miss(summary: Summary, epsilon: float) -> str:
    sentence = f"{summary.protocol} did not meet ε"
    if summary.trials > 1:
        sentence += f" in {summary.trials - summary.successes} of {summary.trials} trials"
    if summary.unfinished:
        sentence += f" ({', '.join(summary.unfinished)})"
    unassigned = "unassigned" in summary.statuses
    if unassigned and summary.worst_error is not None and summary.worst_error <= epsilon:
        sentence += ": some player was left with no accepted classifier, though the worst error "
        sentence += f"was only {summary.worst_error:.3g}"
    elif summary.worst_error is not None:
        sentence += f": its worst error was {summary.worst_error:.3g}"
    return sentence + "."


def _times(own: float, theirs: float, things: str) -> str:
    if own == theirs:
        return f"as many {things}"
    if max(own, theirs) < 1.1 * min(own, theirs) or not min(own, theirs):
        return f"{abs(own - theirs):,.0f} {'fewer' if own < theirs else 'more'} {things}"
    if own < theirs:
        return f"{theirs / own:,.1f}× fewer {things}"
    return f"{own / theirs:,.1f}× as many {things}"
