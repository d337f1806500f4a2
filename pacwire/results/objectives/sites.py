"""The objective of `tradeoff`: come close to the pooled model on the fewest link bits."""

from collections.abc import Iterator
from typing import ClassVar

from pacwire.results.candidates import Candidate
from pacwire.results.header import Results
from pacwire.results.objectives.base import Columns, compare_costs, cost_column, number
from pacwire.results.objectives.reference import ReferenceObjective
from pacwire.results.objectives.table_run import LOCAL, TableRun
from pacwire.results.summary import ProtocolSummary

SEND_ALL = "send-all"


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

    def describe_use(self, table: TableRun, candidate: Candidate) -> str:
        return describe_sending(candidate)

    def describe_cost(self, table: TableRun, candidate: Candidate) -> str:
        return describe_link_bits(table, candidate)

    def describe_loss(self, table: TableRun, candidate: Candidate) -> str:
        return describe_loss_to_send_all(table, candidate)

    def remarks(self, table: TableRun) -> Iterator[str]:
        yield from super().remarks(table)
        yield from if_rows_must_stay(table)


def link_columns(table: TableRun) -> Columns:
    """What a protocol sent over a star, and how that compares with compressing and sending."""
    columns: Columns = {"link bits": cost_column("link_bits")}
    if any(result.cost.link_bits is None for result in table.run.results):
        columns["total bits"] = cost_column("total_bits")
    columns[f"vs {SEND_ALL}"] = lambda summary: _ratio_cell(table, summary)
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


def if_rows_must_stay(table: TableRun) -> Iterator[str]:
    advised = table.decision.advised
    if advised is None or not advised.sends_rows:
        return
    warning = f"{advised.name} sends rows, and rows that are sent are not private."
    tried = [each for each in table.candidates.values() if each.cost and not each.sends_rows]
    if eligible := [each for each in tried if each in table.decision.eligible]:
        cheapest = min(eligible, key=lambda each: each.cost)
        yield f"{warning} If rows may not leave their sites, use {cheapest.name}."
    elif tried:
        best = min(tried, key=lambda each: each.loss)
        yield (
            f"{warning} No protocol that sends no rows can be advised here: the best of them, "
            f"{best.name}, has {table.a_score_of(best)}."
        )
    else:
        yield warning


def _ratio_cell(table: TableRun, summary: ProtocolSummary) -> str:
    own, rival = table.candidates.get(summary.protocol), table.candidates.get(SEND_ALL)
    if not own or not rival or own.cost == rival.cost:
        return "–"
    if own.cost > rival.cost:
        return f"{own.cost / rival.cost:,.1f}× as many"
    return f"{rival.cost / own.cost:,.1f}× fewer" if own in table.decision.eligible else "–"
