"""The objective of `replay`: keep the accuracy of a recorded crowd's labels, and buy fewer."""

from typing import ClassVar

from pacwire.protocol.crowds.prices import ANSWERS_PER_TRUE_LABEL, MILLIONTHS, format_money
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns, Objective, number
from pacwire.results.objectives.pac import cost_columns
from pacwire.results.summary import ProtocolSummary, summarise

ACCURACY_ALLOWED = 0.01  # the loss within which a report calls a saving safe
CHEAP_SOURCES = "cheap-sources"
COLUMN_TITLES = {"golden": "true labels"}
NO_TRUTH = "Give true labels to see what each saving costs in accuracy."


class LabelAccuracyObjective(Objective):
    question: ClassVar[str] = "how few of these labels would have been enough?"

    def columns(self, run: Results) -> Columns:
        summaries = summarise(run)
        columns = cost_columns(run)
        if _has_prices(run):
            # A ratio of answers would hide that they have different prices.
            kept: Columns = {
                title: columns[title] for title in ("labels", "golden") if title in columns
            }
            money: Columns = {"money": lambda each: format_money(_money(each))}
            columns = {
                "protocol": columns["protocol"],
                **money,
                **kept,
                "rounds": columns["rounds"],
            }
        if any(map(_is_certified, summaries)):
            # A ratio of answers would leave out the true labels, which are most of the cost.
            columns.pop(f"vs {run.baseline['protocol']}", None)
        columns = {COLUMN_TITLES.get(title, title): cell for title, cell in columns.items()}
        if any(_agreement(each) is not None for each in summaries):
            columns["agrees with all labels"] = lambda each: number(_agreement(each), ".1%")
        else:
            columns["label accuracy"] = lambda each: number(_accuracy(each), ".1%")
        if any(result.classifier_accuracy is not None for result in run.results):
            columns["classifier, held out"] = lambda each: number(
                each.mean(lambda result: result.classifier_accuracy), ".1%"
            )
        return columns

    def verdicts(self, run: Results, unit: str | None = None) -> list[str]:
        """A recorded crowd has no ε to meet, so each saving is given with the accuracy it cost."""
        sentences = [_describe_saving(run, each) for each in _savers(run)]
        sentences += _compare_with_cheap_sources(run)
        has_truth = any(result.accuracy is not None for result in run.results)
        return sentences if has_truth else [*sentences, NO_TRUTH]

    def opening(self, run: Results, unit: str | None = None) -> list[str]:
        replayed = (
            f"Each protocol bought some of the {run.baseline['cost']:,.0f} recorded answers, and "
            "decided every task from those."
        )
        if (full := _full_accuracy(run)) is None:
            if certified := [each for each in _savers(run) if _is_certified(each)]:
                return [*(_describe_certified(run, each) for each in certified), replayed]
            needed = f"That needs true labels, and the protocol {run.baseline['protocol']}."
            return ["This run cannot say how few labels would be enough.", needed, replayed]
        safe = [each for each in _savers(run) if (_accuracy(each) or 0) >= full - ACCURACY_ALLOWED]
        with_all = f"With every answer, {full:.1%} of the tasks get the right label."
        if not safe:
            return ["No protocol stayed within 1 point of buying every answer.", with_all, replayed]
        best = min(safe, key=lambda each: (_money(each), _cost_in_labels(each)))
        choice = f"{best.protocol} was the cheapest to stay within 1 point of buying every answer."
        return [choice, _describe_saving(run, best), with_all, *_compare_with_cheap_sources(run)]


def _savers(run: Results) -> list[ProtocolSummary]:
    return [each for each in summarise(run) if each.protocol != run.baseline["protocol"]]


def _is_certified(summary: ProtocolSummary) -> bool:
    return bool(summary.results) and all("certificate" in each.details for each in summary.results)


def _describe_saving(run: Results, summary: ProtocolSummary) -> str:
    if _is_certified(summary):
        return _describe_certified(run, summary)
    if summary.results and all(result.status == "infeasible" for result in summary.results):
        return f"{summary.protocol} could not run."
    share = (summary.cost("labels") or 0) / run.baseline["cost"]
    sentence = f"{summary.protocol} bought {share:.0%} of the labels"
    if _has_prices(run):
        sentence += f" for {format_money(_money(summary))}"
    if golden := summary.cost("golden_queries"):
        sentence += f", was given {golden:,.0f} true ones besides,"
    if (full := _full_accuracy(run)) is not None and (own := _accuracy(summary)) is not None:
        points = round(100 * (own - full), 1)
        change = f"{'gained' if points > 0 else 'lost'} {abs(points):.1f} points of"
        sentence += f" and {change if points else 'kept the'} accuracy"
    elif (agreement := _agreement(summary)) is not None:
        sentence += f" and decided {1 - agreement:.1%} of the tasks differently"
    if summary.other_statuses:
        sentence += f" ({', '.join(summary.other_statuses)})"
    return sentence.removesuffix(",") + "."


def _describe_certified(run: Results, summary: ProtocolSummary) -> str:
    """Its rival is the expert, who can give the same certificate by skipping εN items."""
    details = summary.results[0].details
    items, allowed = details["certificate"]["items"], details["certificate"]["at_most_wrong"]
    answer_price = 0 if _has_prices(run) else 1 / ANSWERS_PER_TRUE_LABEL
    checks, labels = summary.cost("golden_queries") or 0, summary.cost("labels") or 0
    cost = summary.cost("money") if _has_prices(run) else checks + answer_price * labels
    expert_alone = (items - allowed) * (details["expert_price"] if _has_prices(run) else 1)
    sentence = (
        f"{summary.protocol} bought {labels:,.0f} labels and {checks:,.0f} true ones, to certify "
        f"that at most {allowed:,} of {items:,} are wrong."
    )
    if not expert_alone:
        return sentence
    priced = "" if _has_prices(run) else f", at {ANSWERS_PER_TRUE_LABEL} labels to a true one"
    share = (cost or 0) / expert_alone
    return f"{sentence} That costs {share:.0%} as much as the expert alone{priced}."


def _compare_with_cheap_sources(run: Results) -> list[str]:
    """A saving over buying everything is no saving if the cheap sources alone would have done."""
    cheap = ProtocolSummary(CHEAP_SOURCES, run.of(CHEAP_SOURCES))
    if not cheap.results or (alone := _accuracy(cheap)) is None:
        return []
    dearer = [each for each in summarise(run) if _money(each) > _money(cheap)]
    if not dearer:
        return []
    reached = f"The cheap sources alone reach {alone:.1%} for {format_money(_money(cheap))}."
    gains = {each.protocol: (_accuracy(each) or 0) - alone for each in dearer}
    if not (better := [each for each in dearer if round(100 * gains[each.protocol], 1) > 0]):
        return [reached, "No protocol that costs more is more accurate."]
    best = min(better, key=lambda each: (_money(each) - _money(cheap)) / gains[each.protocol])
    extra = format_money(_money(best) - _money(cheap))
    return [
        reached,
        f"The best value beyond that is {best.protocol}, which pays {extra} more to gain "
        f"{100 * gains[best.protocol]:.1f} points.",
    ]


def _has_prices(run: Results) -> bool:
    return run.scenario["world"].get("sources") is not None


def _cost_in_labels(summary: ProtocolSummary) -> float:
    true_labels = summary.cost("golden_queries") or 0
    return (summary.cost("labels") or 0) + ANSWERS_PER_TRUE_LABEL * true_labels


def _money(summary: ProtocolSummary) -> float:
    return (summary.cost("money") or 0) / MILLIONTHS


def _full_accuracy(run: Results) -> float | None:
    name = run.baseline["protocol"]
    return _accuracy(ProtocolSummary(name, run.of(name)))


def _accuracy(summary: ProtocolSummary) -> float | None:
    return summary.mean(lambda result: result.accuracy)


def _agreement(summary: ProtocolSummary) -> float | None:
    return summary.mean(lambda result: result.details.get("agreement"))
