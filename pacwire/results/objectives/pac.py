"""The papers' objective: an error of at most ε with probability 1 − δ, at the least cost."""

from collections.abc import Iterator
from typing import ClassVar

from pacwire.center.registry import every_bundled
from pacwire.errors import count_of
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns, Objective, compare_costs, cost_column, number
from pacwire.results.summary import ProtocolSummary, summarise
from pacwire.results.units import unit_title

BASELINES = {spec.name for spec in every_bundled() if spec.baseline}
_VERB_AND_NOUN = {"examples_drawn": ("drew", "examples"), "labels": ("bought", "labels")}


class PacObjective(Objective):
    question: ClassVar[str] = "which protocol meets the error target at the least cost?"
    has_epsilon_and_delta: ClassVar[bool] = True

    def columns(self, run: Results) -> Columns:
        columns = cost_columns(run)
        columns["worst error"] = lambda summary: number(summary.worst_error, ".3g")
        columns["met ε"] = met_epsilon
        return columns

    def verdicts(self, run: Results, unit: str | None = None) -> list[str]:
        """A sentence for each protocol that missed ε or is not a baseline. A miss never wins."""
        unit = unit or run.baseline["unit"]
        baselines = baseline_costs(run, unit)
        sentences = []
        for summary in summarise(run):
            if summary.misses_epsilon(run.scenario["delta"]):
                sentences.append(describe_miss(summary, run.scenario["epsilon"]))
            elif summary.results[0].aim == "workers":
                sentences.append(f"{summary.protocol} found exactly the workers who err at most ε.")
            elif summary.protocol not in baselines and summary.cost(unit) is not None:
                sentences += (_against(run, summary, *each, unit) for each in baselines.items())
        return [*sentences, *other_aims(run)]

    def opening(self, run: Results, unit: str | None = None) -> list[str]:
        unit = unit or run.baseline["unit"]
        _, things = _words_for(unit)
        summaries = summarise(run)
        passed = [each for each in summaries if not each.misses_epsilon(run.scenario["delta"])]
        ranked = [each for each in passed if self.is_comparable(run, each, unit)]
        ranked.sort(key=lambda each: each.cost(unit) or 0)
        target = (
            f"The target was an error of at most {run.scenario['epsilon']:g}, and {len(passed):,} "
            f"of {count_of(len(summaries), 'protocol')} met it."
        )
        if not ranked:
            return ["No protocol can be named the cheapest.", target, "The findings say why."]
        best, *others = ranked
        cost = best.cost(unit) or 0
        rival = "No other protocol could be compared with it."
        if others:
            saving = compare_costs(others[0].cost(unit) or 0, cost, things)
            rival = f"The next cheapest, {others[0].protocol}, needed {saving}."
        return [f"{best.protocol} was the cheapest, with {cost:,.0f} {things}.", target, rival]

    def is_comparable(self, run: Results, summary: ProtocolSummary, unit: str) -> bool:
        took_gold = summary.cost("golden_queries") and unit != "golden_queries"
        is_counted = summary.cost(unit) is not None
        return super().is_comparable(run, summary, unit) and is_counted and not took_gold


def cost_columns(run: Results) -> Columns:
    """The protocol, its main cost and that over the baseline's, and its other costs."""
    unit = run.baseline["unit"]
    buys_labels = unit == "labels"
    columns: Columns = {"protocol": lambda summary: summary.protocol}
    columns["labels" if buys_labels else "drawn"] = cost_column(unit)
    if baselines := baseline_costs(run, unit):
        name, cost = next(iter(baselines.items()))
        columns[f"vs {name}"] = lambda summary: _ratio(summary.cost(unit), cost)
    if not buys_labels:
        columns["sent"] = cost_column("examples_sent")
    elif any(result.cost.golden_queries for result in run.results):
        columns["golden"] = cost_column("golden_queries")
    if buys_labels:
        columns["busiest worker"] = lambda summary: f"{summary.most_load:,}"
    columns["total bits"] = cost_column("total_bits")
    if not buys_labels:  # a crowd's are the same as its total bits
        columns["link bits"] = cost_column("link_bits")
    columns["rounds"] = cost_column("rounds")
    return columns


def baseline_costs(run: Results, unit: str) -> dict[str, float]:
    """The mean cost of each baseline that ran to its end. Failing that, one cost by formula."""
    measured = {
        summary.protocol: cost
        for summary in summarise(run)
        if summary.protocol in BASELINES and summary.ran_to_the_end
        if (cost := summary.cost(unit)) is not None
    }
    has_formula = run.baseline["cost"] and unit == run.baseline["unit"]
    return measured or ({run.baseline["protocol"]: run.baseline["cost"]} if has_formula else {})


def met_epsilon(summary: ProtocolSummary) -> str:
    if summary.trials > 1:
        return f"{summary.successes} of {summary.trials}"
    return "yes" if summary.successes else ": ".join(["no", *summary.other_statuses])


def describe_miss(summary: ProtocolSummary, epsilon: float, style: str = ".3g") -> str:
    sentence = f"{summary.protocol} did not meet ε"
    if summary.trials > 1:
        sentence += f" in {summary.trials - summary.successes} of {summary.trials} trials"
    if summary.other_statuses:
        sentence += f" ({', '.join(summary.other_statuses)})"
    if (error := summary.worst_error) is None:
        return f"{sentence}."
    if "unassigned" in summary.other_statuses and error <= epsilon:
        return (
            f"{sentence}: some player was left with no accepted classifier, though the worst error "
            f"was only {error:{style}}."
        )
    return f"{sentence}: its worst error was {error:{style}}."


def other_aims(run: Results) -> Iterator[str]:
    """Names the protocols that are held to something other than ε for every player."""
    usual_targets = run.scenario["epsilon"], None
    if names := dict.fromkeys(r.protocol for r in run.results if r.aim == "mixture"):
        yield f"Scored on the players' mixture, and not on the worst player: {', '.join(names)}."
    if names := dict.fromkeys(r.protocol for r in run.results if r.target not in usual_targets):
        yield f"Allowed ε more than the worst error of the best hypothesis: {', '.join(names)}."


def _against(run: Results, summary: ProtocolSummary, baseline: str, cost: float, unit: str) -> str:
    own = summary.cost(unit) or 0
    verb, things = _words_for(unit)
    outcome = "beats" if own < cost else "ties with" if own == cost else "loses to"
    detail = f"it {verb} {compare_costs(own, cost, things)}"
    if not (trials := run.of(baseline)):
        baseline += " (by formula; not run)"
    elif ProtocolSummary(baseline, trials).misses_epsilon(run.scenario["delta"]):
        outcome = "beats"
        baseline += ", which missed ε"
    golden = summary.cost("golden_queries") if unit != "golden_queries" else 0
    if golden and outcome != "loses to":
        outcome = "is not ranked against"
        detail = (
            f"besides {own:,.0f} {things} it took {golden:,.0f} golden queries, and true labels "
            "are not free"
        )
    return f"{summary.protocol} {outcome} {baseline}: {detail}."


def _words_for(unit: str) -> tuple[str, str]:
    return _VERB_AND_NOUN.get(unit, ("used", unit_title(unit)))


def _ratio(own: float | None, theirs: float) -> str:
    if not own or not theirs:
        return "–"
    return f"{own / theirs:#.2g}×" if own < theirs / 10 else f"{own / theirs:,.2f}×"
