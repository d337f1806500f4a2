"""The objective of `tradeoff`: come close to the pooled model on the fewest link bits."""

from collections.abc import Iterator
from typing import Any, ClassVar

from pacwire.results.candidates import Candidate, Kind
from pacwire.results.decision import Outcome
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns, compare_costs, cost_column, number
from pacwire.results.objectives.reference import ReferenceObjective
from pacwire.results.objectives.table_run import LOCAL, TableRun
from pacwire.results.summary import ProtocolSummary

SEND_ALL = "send-all"
KIND_TITLES: dict[Kind, str] = {
    "sends_rows": "sends rows",
    "no_rows": "sends no rows",
    "private": "is differentially private",
}


class SitesObjective(ReferenceObjective):
    question: ClassVar[str] = "what should the sites send to learn a good model?"
    rivals: ClassVar[tuple[str, ...]] = (LOCAL, SEND_ALL)
    abstain: ClassVar[str] = "Send nothing"
    reference: ClassVar[str] = "the pooled model"

    def cost_of(self, run: Results, summary: ProtocolSummary) -> float | None:
        return summary.cost("link_bits")

    def columns(self, run: Results) -> Columns:
        table = self.table_run(run)
        return {
            "protocol": lambda summary: summary.protocol,
            **self.score_columns(table),
            "meets target": lambda summary: self.met_target_cell(table, summary),
            **link_columns(table),
        }

    def advice(self, run: Results) -> dict[str, Any]:
        table = self.table_run(run)
        best = {
            kind: {
                "protocol": candidate.name,
                "score": table.metric.loss(candidate.loss),
                "link_bits": candidate.cost,
                "meets_target": candidate.met_target,
            }
            for kind, candidate in table.best_of_each_kind().items()
        }
        return super().advice(run) | {"best_of_each_kind": best}

    def describe_use(self, table: TableRun, candidate: Candidate) -> str:
        return describe_sending(candidate)

    def describe_cost(self, table: TableRun, candidate: Candidate) -> str:
        return describe_link_bits(table, candidate)

    def describe_loss(self, table: TableRun, candidate: Candidate) -> str:
        return describe_loss_to_send_all(table, candidate)

    def remarks(self, table: TableRun) -> Iterator[str]:
        yield from super().remarks(table)
        yield from describe_kinds(table)


def link_columns(table: TableRun) -> Columns:
    """What a protocol sent over a star, and how that compares with compressing and sending."""
    columns: Columns = {"link bits": cost_column("link_bits")}
    if any(result.cost.link_bits is None for result in table.run.results):
        columns["total bits"] = cost_column("total_bits")
    if SEND_ALL in table.candidates:
        columns[f"vs {SEND_ALL}"] = lambda summary: _ratio_cell(table, summary)
    if any(result.privacy for result in table.run.results):
        columns["privacy ε"] = _privacy_cell
    columns["uplink"] = lambda summary: number(summary.mean(lambda result: result.uplink_bits))
    columns["rows sent"] = cost_column("examples_sent")
    columns["rounds"] = cost_column("rounds")
    return columns


def describe_sending(candidate: Candidate) -> str:
    if candidate.name == SEND_ALL:
        return f"Use {SEND_ALL}: compress every row and send it to the center."
    return f"Use {candidate.name}."


def describe_link_bits(table: TableRun, candidate: Candidate) -> str:
    """A saving is named only for a protocol that is worth using."""
    cost = f"sends {candidate.cost:,.0f} link bits"
    rival = table.candidates.get(SEND_ALL)
    if rival and candidate in table.decision.eligible and candidate.cost < rival.cost:
        return f"{cost} ({compare_costs(candidate.cost, rival.cost, f'than {SEND_ALL}')})"
    return cost


def describe_loss_to_send_all(table: TableRun, candidate: Candidate) -> str:
    rival = table.candidates.get(SEND_ALL)
    if not rival or candidate.cost <= rival.cost or (candidate.met_target and not rival.met_target):
        return ""
    more = compare_costs(candidate.cost, rival.cost, "link bits")
    return f"{candidate.name} loses to {SEND_ALL}: it sends {more}."


def describe_kinds(table: TableRun) -> Iterator[str]:
    """The best protocol of each kind, for sites that must keep their rows to themselves."""
    if table.decision.outcome in (Outcome.NOTHING_BEATS_GUESSING, Outcome.NO_MODEL):
        return
    best = table.best_of_each_kind()
    for kind, title in KIND_TITLES.items() if len(best) > 1 else ():
        if candidate := best.get(kind):
            verdict = "" if candidate.met_target else ", which misses the target"
            yield (
                f"The best protocol that {title} is {candidate.name}, with "
                f"{candidate.cost:,.0f} link bits and {table.a_score_of(candidate)}{verdict}."
            )
    if (advised := table.decision.advised) and advised.kind == "sends_rows":
        yield f"{advised.name} sends rows, and rows that are sent are not private."
    if "no_rows" in best:
        yield "Sending no rows is not the same as privacy: sums and models can reveal rows too."


def _privacy_cell(summary: ProtocolSummary) -> str:
    spent = [result.privacy["epsilon"] for result in summary.results if result.privacy]
    return f"{max(spent):.3g}" if spent else "not private"


def _ratio_cell(table: TableRun, summary: ProtocolSummary) -> str:
    own, rival = table.candidates.get(summary.protocol), table.candidates.get(SEND_ALL)
    if not own or not rival or own.cost == rival.cost:
        return "–"
    if own.cost > rival.cost:
        return f"{own.cost / rival.cost:,.1f}× as many"
    return f"{rival.cost / own.cost:,.1f}× fewer" if own in table.decision.eligible else "–"
